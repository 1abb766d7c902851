import { z } from "zod";
import { entrySchema } from "../../core/edit/entry.ts";
import { LIMITS } from "../../core/limits.ts";
import { codePointLength } from "../../core/text/offsets.ts";
import { MAIN } from "../../core/tree/branch-names.ts";
import { commitIdSchema } from "../../core/wire/git.ts";
import { branchAction } from "../branch/actions.ts";
import type { Caller } from "../caller.ts";
import { branchName } from "../names.ts";
import { commit } from "../project/write/commit.ts";
import type { Reply } from "../replies.ts";

const position = z.int32().nonnegative();

export const pushRequest = z
  .strictObject({
    branch: branchName,
    commit: commitIdSchema,
    part: z.boolean(),
    expected_position: position.optional(),
    opens_at: position.optional(),
    update_to: position.optional(),
    intent: z
      .string()
      .refine(
        (text) => text !== "" && codePointLength(text) <= LIMITS.intentChars,
        `must have 1 to ${LIMITS.intentChars} characters`,
      ),
    files: entrySchema.array().default([]),
    client_request_id: z.uuid(),
  })
  .refine(
    ({ expected_position, opens_at, branch }) =>
      opens_at === undefined ? expected_position !== undefined : expected_position === undefined && branch !== MAIN,
    "Send expected_position or, for a new branch, opens_at",
  )
  .refine(
    ({ update_to, part, files, opens_at }) =>
      update_to === undefined || (part && files.length === 0 && opens_at === undefined),
    "update_to goes with part and expected_position, and without files",
  );

/** One changeset of a git push. Unlike a tool's, it may be empty, and is always guarded by a position. */
export function pushChangeset(caller: Caller, project: string, request: z.infer<typeof pushRequest>): Promise<Reply> {
  const { branch, expected_position, client_request_id, intent, files, opens_at, update_to } = request;
  const common = { project, branch, expected_position, client_request_id };
  const pushed = { git_commit: request.commit, git_part: request.part };
  if (update_to !== undefined) return branchAction(caller, { ...common, action: "update", pushed, update_to });
  return commit(caller, { ...common, intent, files, strict: true, pushed, opens_at });
}
