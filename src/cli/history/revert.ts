import { randomUUID } from "node:crypto";
import * as z from "zod";
import { LIMITS } from "../../core/limits.ts";
import type { RemoteProject } from "../remote/project.ts";
import { type Failure, parseReply } from "../remote/request.ts";
import { showProgress } from "../terminal/output.ts";

const TOO_LARGE = ["too_many_files", "request_too_large"];

const receipt = z.object({
  changeset_id: z.string().nullable(),
  files: z.looseObject({ path: z.string(), diff: z.string(), diff_cut: z.boolean().optional() }).array(),
  files_omitted: z.int().default(0),
});

/** One changeset that undoes several. In a dry run it has no id. */
export type Revert = z.infer<typeof receipt> & { reverts: string[] };

export interface Undoing {
  reverts: Revert[];
  already_reverted: string[];
  /** In a dry run: those that can be tried only once the newer ones are really reverted. */
  untried: string[];
  /** What stopped it. The changesets from there on are left. */
  failure?: Failure;
}

/** Reverts changesets, given newest first, in as few changesets as the limits allow. */
export async function undo(
  project: RemoteProject,
  ids: string[],
  sent: { intent: string; allow?: string[] },
  dry_run: boolean,
): Promise<Undoing> {
  const undoing: Undoing = { reverts: [], already_reverted: [], untried: [] };
  const chosen = new Set(ids);
  let left = ids;
  let size: number = LIMITS.changesetsPerRevert;
  while (left.length > 0) {
    showProgress(`${dry_run ? "Trying" : "Reverting"}: ${ids.length - left.length} of ${ids.length} changesets`);
    const batch = left.slice(0, size);
    const reply = await project.call("revert", {
      changeset_ids: batch,
      ...sent,
      dry_run,
      client_request_id: randomUUID(),
    });
    if (!reply.ok && TOO_LARGE.includes(reply.code) && batch.length > 1) {
      size = batch.length >> 1;
      continue;
    }
    const undone = !reply.ok && batch.find((id) => id === reply.reverted_changeset_id);
    if (undone) {
      // Reverting its revert, in an earlier batch, will have brought it back.
      undoing[dry_run && chosen.has(String(reply.reverted_by)) ? "untried" : "already_reverted"].push(undone);
      left = left.filter((id) => id !== undone);
      continue;
    }
    if (reply.ok) undoing.reverts.push({ ...parseReply(receipt, reply.json), reverts: batch });
    else if (dry_run && isBlockedOnlyBy(reply, chosen)) undoing.untried.push(...batch);
    else return { ...undoing, failure: reply };
    left = left.slice(batch.length);
    size = Math.min(2 * size, LIMITS.changesetsPerRevert);
  }
  return undoing;
}

function isBlockedOnlyBy(failure: Failure, chosen: Set<string>): boolean {
  const blockers = z.string().array().default([]).parse(failure.blocking_changeset_ids);
  return blockers.length > 0 && blockers.every((id) => chosen.has(id));
}
