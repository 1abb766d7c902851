import type { Context } from "hono";
import * as z from "zod";
import { requestKey } from "../../mcp/definition/fields.ts";
import type { ListedBranch } from "../../service/console/branches.ts";
import { storableText } from "../../service/names.ts";
import { isFailure } from "../../service/replies.ts";
import { comment } from "../../service/review/comments.ts";
import type { AppEnv } from "../../web/context.ts";
import { anchorOf, commentAction } from "../components/threads.tsx";
import { formRefusal, typedText } from "../forms.ts";
import { branchLink } from "../links.ts";
import { parseFields, queryCount } from "../query.ts";
import { branchPage, reasonFor } from "./branch.tsx";

const commentForm = z.object({
  client_request_id: requestKey,
  expected_position: queryCount,
  message: typedText.transform((text) => text || undefined).optional(),
  path: storableText.optional(),
  line: queryCount.min(1).optional(),
  comment_id: z.guid().optional(),
  resolve: z.stringbool().optional(),
});

/** A comment is on the lines that its page showed, so it stands also if the branch has moved on since. */
export async function submitComment(
  c: Context<AppEnv>,
  branch: ListedBranch,
  fields: Record<string, string>,
): Promise<Response> {
  const { caller } = c.var;
  const action = commentAction(fields.comment_id);
  const text = fields.resolve && !fields.message?.trim() ? undefined : (fields.message ?? "");
  const refusal = formRefusal(caller, { ...fields, action }, text);
  if (refusal) return branchPage(c, refusal);
  // Its name may be another branch's by now.
  if (branch.closed) return branchPage(c, { action, text, reason: reasonFor("branch_closed") });

  const form = parseFields(commentForm, fields);
  const reply = await comment(caller, { project: branch.project, branch: branch.name }, form);
  if (isFailure(reply)) return branchPage(c, { action, text, reason: reasonFor(reply.code, reply.failure_detail) });
  const thread = form.comment_id ?? reply.comment_id;
  return c.redirect(`${branchLink(branch, { ...c.req.query(), write: undefined, thread })}#${anchorOf(thread)}`, 303);
}
