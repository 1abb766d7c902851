import type { Context } from "hono";
import * as z from "zod";
import { branchAction, type Guard } from "../../service/branch/actions.ts";
import type { ListedBranch } from "../../service/console/branches.ts";
import { failure, isFailure } from "../../service/replies.ts";
import { readForm } from "../../web/body.ts";
import type { AppEnv } from "../../web/context.ts";
import { HttpFailure } from "../../web/errors.ts";
import { KEEP_FIELD } from "../components/prospects.tsx";
import { formRefusal, typedText, writingForm } from "../forms.ts";
import { branchLink } from "../links.ts";
import { requireBranch } from "../lookup.ts";
import { parseFields, queryCount } from "../query.ts";
import { mayActOn, mayReview, notAllowed } from "../rights.ts";
import { branchPage, reasonFor } from "./branch.tsx";
import { submitComment } from "./comment-action.ts";

const actionForm = writingForm.extend({
  action: z.enum(["merge", "decline", "update", "discard"]),
  message: typedText.optional(),
  expected_position: queryCount,
  /** A merge also relies on these. A decline changes the revision, and not the position. */
  revision: queryCount.optional(),
  leaves: z.enum(["proposed", "queued", "merged"]).optional(),
});
type ActionForm = z.infer<typeof actionForm>;

export async function submitBranchAction(c: Context<AppEnv>): Promise<Response> {
  const { caller } = c.var;
  const branch = await requireBranch(c);
  const fields = await readForm(c);
  if (fields.action === "comment" && mayReview(caller)) return submitComment(c, branch, fields);
  if (!mayActOn(caller, branch)) throw notAllowed("branch tool");
  const refusal = formRefusal(caller, fields, fields.message);
  if (refusal) return branchPage(c, refusal);

  const form = parseFields(actionForm, fields);
  const { revision: _revision, leaves: _leaves, ...sent } = form;
  const keep = Object.entries(fields).flatMap(([name, path]) => (name.startsWith(KEEP_FIELD) ? [path] : []));
  const request = { ...sent, keep, project: branch.project, branch: branch.name };
  const reply = await branchAction(caller, request, asShown(form));
  if (!isFailure(reply)) return c.redirect(branchLink(branch), 303);
  if (reply.status !== "rejected") throw new HttpFailure(reply);

  const now = await requireBranch(c);
  const why = whatChanged(form, now) ?? reply.code;
  if (now.closed || typeof reply.changeset_id !== "string") {
    return branchPage(c, { action: form.action, text: form.message, reason: reasonFor(why) });
  }
  // The state that it is now in is another review, and so has another address.
  return c.redirect(branchLink(now, { position: now.position, refused: reply.changeset_id, why }), 303);
}

function asShown(form: ActionForm): Guard {
  return ({ revision }, leaves) => {
    if (revision === (form.revision ?? revision) && leaves === (form.leaves ?? leaves)) return undefined;
    return failure("rejected", "review_outdated", "The merge would no longer do what its page showed.");
  };
}

function whatChanged(form: ActionForm, now: ListedBranch): string | undefined {
  if (now.closed) return "branch_closed";
  if (now.position !== form.expected_position) return "changed";
  if (now.revision === (form.revision ?? now.revision)) return undefined;
  return now.standing === "declined" ? "declined" : "restated";
}
