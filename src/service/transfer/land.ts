import * as z from "zod";
import { LIMITS } from "../../core/limits.ts";
import { isStorableText } from "../../core/text/encoding.ts";
import { codePointLength } from "../../core/text/offsets.ts";
import { MAIN } from "../../core/tree/branch-names.ts";
import { commitIdSchema } from "../../core/wire/git.ts";
import { hashSchema, type Landing } from "../../core/wire/staging.ts";
import type { BranchWrite, StoredConflict } from "../../store/branches.ts";
import { mayWriteMain } from "../../store/merge-queue.ts";
import type { References } from "../../store/references.ts";
import type { Caller } from "../caller.ts";
import { reachFailure } from "../changeset/branch-writes.ts";
import { guardFailure, refusalIn } from "../changeset/changeset.ts";
import { type ChangesetRequest, openWorkspace, type Workspace } from "../changeset/workspace.ts";
import { brokenBranchRule } from "../failures.ts";
import { writeFailure } from "../key-scope.ts";
import { branchName } from "../names.ts";
import { projectCall, storeOfNoBranch } from "../protocol/project-call.ts";
import { type Attempt, type Decision, type Recorded, transact } from "../protocol/transact.ts";
import { type Failure, invalidArgument } from "../replies.ts";
import { unknownPosition, viewNameOf } from "../tree/view.ts";
import { prepareReferences } from "./references.ts";

const MAX_LISTS = 2000;

const position = z.int32().nonnegative();

export const landRequest: z.ZodType<Landing> = z
  .strictObject({
    branch: branchName,
    lists: hashSchema.array().max(MAX_LISTS),
    intent: z
      .string()
      .refine(
        (text) => text !== "" && codePointLength(text) <= LIMITS.intentChars,
        `must have 1 to ${LIMITS.intentChars} characters`,
      ),
    client_request_id: z.string().regex(/^[ -~]{1,128}$/, "must be 1 to 128 printable ASCII characters"),
    dry_run: z.boolean().optional(),
    expected_position: position.optional(),
    opens_at: position.optional(),
    update_to: position.optional(),
    commit: commitIdSchema.optional(),
    conflicts: z
      .strictObject({ path: z.string().refine(isStorableText, "must be text"), legal_middles: position.optional() })
      .array()
      .max(LIMITS.branchFiles)
      .optional(),
    git_author: z
      .string()
      .max(LIMITS.authorChars)
      // Without the space, git would refuse this commit in every later fetch.
      .regex(/^[^<>\n]* <[^<>\n]*>$/, "must read Name <address>")
      .refine(isStorableText, "must be text")
      .optional(),
  })
  .refine(
    ({ branch, opens_at, update_to }) => branch !== MAIN || (opens_at ?? update_to) === undefined,
    "opens_at and update_to are for a branch",
  )
  .refine(
    ({ update_to, expected_position, opens_at }) =>
      update_to === undefined || (expected_position !== undefined && opens_at === undefined),
    "update_to goes with expected_position, and without opens_at",
  );

interface Landed {
  status: "accepted" | "preview";
}

type Request = ChangesetRequest & Pick<Landing, "lists" | "update_to" | "conflicts">;

/** Lands staged lists as one changeset. It is a push, so none of the checks on an agent's edit applies. */
export async function land(caller: Caller, project: string, landing: Landing): Promise<Recorded<Landed>> {
  const { commit: git_commit, git_author, expected_position, opens_at, ...rest } = landing;
  const guard = opens_at === undefined ? { expected_position } : { opens_at };
  const replaces = opens_at === undefined ? undefined : expected_position;
  const isPush = (git_commit ?? git_author ?? opens_at ?? rest.update_to) !== undefined;
  const pushed = isPush ? { git_commit, git_author, replaces } : undefined;
  const request = { ...rest, ...guard, project, pushed };
  const name = viewNameOf(caller, request);
  const refusal = writeFailure(caller, name, []);
  if (refusal) return refusal;
  if (caller.key.mirror && name.branch === undefined && git_commit === undefined) {
    return invalidArgument("A mirror's key writes main only with the origin's commits. Send commit.");
  }
  const wanted = { targets: [], no_guess: true as const };
  const call = projectCall(caller, { tool: "commit", request, intent: request.intent, name, wanted });
  return transact<Landed>(caller, call, (attempt) => decide(caller, request, attempt));
}

async function decide(caller: Caller, request: Request, attempt: Attempt): Promise<Decision<Landed | Failure>> {
  const { lists, expected_position, opens_at, update_to } = request;
  const { dryRun } = attempt;
  const opened = await openWorkspace(caller, request, { targets: [] }, attempt.state);
  if (!opened.ok) {
    // A name that is in the way may be free again when a delayed copy arrives, so this refusal is logged too.
    const contents = { project: storeOfNoBranch(viewNameOf(caller, request).project), files: [] };
    return { reply: opened.failure, contents: opened.failure.code === "conflict" ? contents : undefined };
  }
  const { view, onBranch } = opened.workspace;
  const refusal = guardFailure(request, opened.workspace) ?? updateFailure(update_to, opened.workspace);
  if (refusal) return refusalIn(opened.workspace, refusal);
  if (dryRun && !onBranch && !(await mayWriteMain(caller.db, view.source))) {
    return { reply: brokenBranchRule("branch_required") };
  }

  const source = onBranch?.guard.store ?? view.source;
  const base = onBranch && (update_to ?? view.branch?.base_position ?? view.position);
  const references: References = {
    lists,
    // So that the branch's merge does not refuse what its push was free to do.
    arrivals_allowed: onBranch && ["push"],
    replace_all: update_to === undefined ? undefined : true,
  };
  const guarded = (expected_position ?? opens_at) === undefined;
  // The commit meets every obstacle on main by itself. Only if it does is there a need to find out which.
  const hopeful = !dryRun && !onBranch && attempt.setbacks.length === 0;
  const prepared = await prepareReferences(caller, { source, base }, references, { dryRun, guarded, hopeful });
  if (!prepared.ok) return refusalIn(opened.workspace, prepared.failure);

  const branch: BranchWrite | undefined = onBranch && {
    ...onBranch.guard,
    conflicts: request.conflicts?.map((left) => toKeep(left, view.position + 1)),
    ...(update_to !== undefined && { set: { base_position: update_to } }),
  };
  return {
    reply: { status: dryRun ? "preview" : "accepted" },
    contents: { project: source, files: [], references, branch, seen_position: branch ? undefined : expected_position },
  };
}

/** As after an update, the branch cannot merge until the markers are gone, or a commit has named a file without any. */
function toKeep(
  { path, legal_middles }: NonNullable<Landing["conflicts"]>[number],
  position: number,
): { path: string; conflict: StoredConflict } {
  return {
    path,
    conflict: legal_middles === undefined ? { kind: "path", position } : { legal_markers: [0, legal_middles, 0] },
  };
}

function updateFailure(base: number | undefined, { view }: Workspace): Failure | undefined {
  const { branch, main_position } = view;
  if (base === undefined || !branch) return undefined;
  if (base > main_position) return unknownPosition(base, main_position);
  if (base >= branch.base_position) return reachFailure(branch);
  return invalidArgument(`update_to lies before the branch's base, which is ${branch.base_position}.`);
}
