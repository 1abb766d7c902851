import { z } from "zod";
import { findBranch, type ListedBranch, listOpenBranches } from "../../store/branches.ts";
import type { Caller } from "../caller.ts";
import { cursorOf, encodeCursor } from "../cursors.ts";
import { storableText } from "../names.ts";
import { netDiffPage } from "../project/net-diff.ts";
import { unknownProject } from "../project/projects.ts";
import { openView } from "../project/view.ts";
import type { BranchName } from "../project/write/workspace.ts";
import { type Failure, failure, isFailure, type Reply } from "../replies.ts";
import { leadingItems } from "../reply-size.ts";
import { planMerge } from "./merge.ts";

const BRANCHES_PER_PAGE = 100;
const PAGE_BYTES = 24 * 1024;

const count = z.int32().nonnegative();
/** `name` pages the list. The rest pages a diff, which stays that of the `position` at its first page. */
const place = z.object({ name: storableText, position: count, file: count, offset: count }).partial();
export type BranchCursor = z.infer<typeof place>;
export const branchCursor = cursorOf(place);

export function branchNotFound({ branch }: BranchName): Failure {
  const detail = `No branch ${JSON.stringify(branch)} was ever opened. The first commit to a name opens it; the action list gives the open ones.`;
  return failure("not_found", "branch_not_found", detail);
}

export function summaryOf(listed: ListedBranch): object {
  const { name, state, key_name, position, base_position, files_changed, updated_at } = listed;
  const behind = listed.closed ? 0 : listed.main_position - base_position;
  return { branch: name, state, key_name, position, base_position, behind, files_changed, updated_at };
}

export async function listBranches(caller: Caller, project: string, cursor: BranchCursor = {}): Promise<Reply> {
  const found = await listOpenBranches(caller.db, project, cursor.name ?? "", BRANCHES_PER_PAGE + 1);
  const branches = leadingItems(found.slice(0, BRANCHES_PER_PAGE).map(summaryOf), PAGE_BYTES);
  const unlisted = found[branches.length];
  const reply = {
    status: "ok",
    position: found[0]?.main_position,
    branches,
    next_cursor: unlisted ? encodeCursor({ name: unlisted.name }) : null,
  };
  if (found.length > 0) return reply;
  const opened = await openView(caller, { project });
  if (!opened.ok) return opened.failure;
  return (await unknownProject(caller, project)) ?? { ...reply, position: opened.view.position };
}

export async function diffBranch(caller: Caller, name: BranchName, cursor?: BranchCursor): Promise<Reply> {
  const branch = await findBranch(caller.db, name.project, name.branch);
  if (!branch) return branchNotFound(name);
  const position = cursor?.position ?? branch.position;
  const span = { project: branch.store, from: 0, to: position, fromBase: true };
  const { diff, next } = await netDiffPage(caller, span, cursor ?? {});
  const next_cursor = next ? encodeCursor({ ...next, position }) : null;
  if (cursor) return { status: "ok", ...summaryOf(branch), position, diff, next_cursor };
  return {
    status: "ok",
    ...summaryOf(branch),
    message: branch.message,
    ...(branch.merge_changeset_id && { changeset_id: branch.merge_changeset_id }),
    review: branch.review,
    conflicts: await conflictsOf(caller, branch),
    checks: [],
    diff,
    next_cursor,
  };
}

/** What a merge would meet now, among the files that the caller sees. */
export async function conflictsOf(caller: Caller, branch: ListedBranch): Promise<unknown> {
  if (branch.closed) return [];
  const { reply } = await planMerge(caller, branch, branch.main_position, crypto.randomUUID(), {});
  return isFailure(reply) ? (reply.conflicts ?? []) : [];
}
