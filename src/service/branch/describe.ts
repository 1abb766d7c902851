import * as z from "zod";
import { type Branch, findBranch, type ListedBranch, listOpenBranches } from "../../store/branches.ts";
import { findRun } from "../../store/checks.ts";
import type { Caller } from "../caller.ts";
import { type BranchName, branchNotFound } from "../changeset/branch-writes.ts";
import { cursorOf, encodeCursor } from "../cursors.ts";
import { storableText } from "../names.ts";
import type { Failure } from "../replies.ts";
import { leadingItems, roomFor } from "../reply-size.ts";
import { type CommentFields, commentFields } from "../review/comments.ts";
import { changesSince, deltasSince } from "../review/since.ts";
import { latestRuns, outputEnds, runFields } from "../run-results.ts";
import { diffPage, FILES_PER_PAGE, type PatchesPage, type PatchPlace, patchesPage } from "../tree/patch.ts";
import { unknownProject } from "../tree/projects.ts";
import { openView, unknownPosition } from "../tree/view.ts";
import type { ConflictList } from "./conflicts.ts";
import { type MergeWarning, type Outlook, outlookOf } from "./outlook.ts";
import { advanceQueueFor } from "./queue.ts";

const BRANCHES_PER_PAGE = 100;
const PAGE_BYTES = 24 * 1024;
/** These share a reply with a page of the diff. */
const WARNING_BYTES = 4 * 1024;
const REVIEW_OUTPUT_CHARS = 3000;

const count = z.int32().nonnegative();
/** `name` pages the list. The rest pages a diff, which stays that of the `position` at its first page. */
const place = z.object({ name: storableText, position: count, since: count, file: count, offset: count }).partial();
export type BranchCursor = z.infer<typeof place>;
export const branchCursor = cursorOf(place);

/** Only a queued branch has a `place`. */
type Summary = { branch: string; behind: number; place?: number; url?: string } & Pick<
  ListedBranch,
  "state" | "key_name" | "position" | "base_position" | "files_changed" | "updated_at"
>;

export interface BranchList {
  status: "ok";
  position: number | undefined;
  branches: Summary[];
  next_cursor: string | null;
}

/** Only its first page has the optional fields. */
export interface BranchDiff extends Summary, Partial<ConflictList & CommentFields> {
  status: "ok";
  advice?: string;
  note?: string;
  message?: string | null;
  changeset_id?: string;
  review?: object | null;
  warnings?: MergeWarning[];
  warnings_omitted?: number;
  checks?: object[];
  diff: string;
  next_cursor: string | null;
}

function summaryOf(listed: ListedBranch): Summary {
  const { name, state, key_name, position, base_position, files_changed, updated_at } = listed;
  const behind = listed.closed ? 0 : listed.main_position - base_position;
  return {
    branch: name,
    state,
    url: listed.url ?? undefined,
    key_name,
    position,
    base_position,
    behind,
    files_changed,
    updated_at,
    place: listed.place ?? undefined,
  };
}

export async function listBranches(
  caller: Caller,
  project: string,
  cursor: BranchCursor = {},
): Promise<BranchList | Failure> {
  const found = await listOpenBranches(caller.db, project, cursor.name ?? "", BRANCHES_PER_PAGE + 1);
  const branches = leadingItems(found.slice(0, BRANCHES_PER_PAGE).map(summaryOf), roomFor(caller, PAGE_BYTES));
  const unlisted = found[branches.length];
  const reply: BranchList = {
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

export async function diffBranch(
  caller: Caller,
  name: BranchName,
  cursor?: BranchCursor,
  sincePosition?: number,
): Promise<BranchDiff | Failure> {
  const branch = await afterQueue(caller, () => findBranch(caller.db, name.project, name.branch));
  if (!branch) return branchNotFound(name);
  const position = cursor?.position ?? branch.position;
  const since = cursor ? cursor.since : sincePosition;
  if (since !== undefined && since > position) return unknownPosition(since, position);
  const { diff, next } = await (since === undefined
    ? diffPage(caller, { to: { source: branch.store, position } }, cursor ?? {})
    : pageSince(caller, branch, since, position, cursor ?? {}));
  const next_cursor = next ? encodeCursor({ ...next, position, since }) : null;
  if (cursor) return { status: "ok", ...summaryOf(branch), position, diff, next_cursor };
  const outlook = branch.closed ? undefined : await outlookOf(caller, branch);
  return {
    status: "ok",
    ...summaryOf(branch),
    advice: outlook && nextStep(branch, outlook),
    note: outlook?.whyApproval,
    message: branch.message,
    ...(branch.merge_changeset_id && { changeset_id: branch.merge_changeset_id }),
    review: await reviewOf(caller, branch),
    ...(await commentFields(caller, branch, position)),
    conflicts: outlook?.conflicts.map(({ sides: _sides, keepable: _keepable, ...conflict }) => conflict) ?? [],
    ...warningFields(caller, outlook?.warnings ?? []),
    checks: (await latestRuns(caller.db, branch.store)).map(runFields),
    diff,
    next_cursor,
  };
}

async function pageSince(
  caller: Caller,
  branch: Branch,
  since: number,
  position: number,
  place: PatchPlace,
): Promise<PatchesPage> {
  const changes = await changesSince(caller, branch, since, position);
  const { file: first = 0 } = place;
  return patchesPage(caller, deltasSince(caller, changes.slice(first, first + FILES_PER_PAGE)), place, changes.length);
}

function warningFields(caller: Caller, all: MergeWarning[]): { warnings: MergeWarning[]; warnings_omitted?: number } {
  const warnings = leadingItems(all, roomFor(caller, WARNING_BYTES, 1 / 6));
  return { warnings, ...(warnings.length < all.length && { warnings_omitted: all.length - warnings.length }) };
}

function nextStep({ state, review }: Branch, { conflicts }: Outlook): string | undefined {
  if (conflicts.length > 0) return "Use the action update, settle the conflicts by commit, and then use merge.";
  if (state !== "open")
    return "It waits to land, and the action wait tells when it has. After a further commit, use the action merge again.";
  return review ? "Mend what review names, if you have yet to, and then use the action merge." : undefined;
}

/** Whoever looks at a queued branch also moves the queue on. With no runner, only the hourly cron would. */
export async function afterQueue<Found extends Branch | undefined>(
  caller: Caller,
  find: () => Promise<Found>,
): Promise<Found> {
  const branch = await find();
  if (branch?.state !== "queued") return branch;
  await advanceQueueFor(caller, branch.project);
  return find();
}

/** A failed check's output stays with its run, where erasure and a key's scope apply to it. */
export async function reviewOf(caller: Caller, { review }: Branch): Promise<object | null> {
  if (review?.run_id === undefined) return review;
  const { run_id, ...rest } = review;
  const [run, { output }] = await Promise.all([
    findRun(caller.db, run_id),
    outputEnds(caller.db, run_id, roomFor(caller, REVIEW_OUTPUT_CHARS, 1 / 5)),
  ]);
  return run ? { ...rest, exit_code: run.exit_code, ...(run.cause && { cause: run.cause }), output } : rest;
}
