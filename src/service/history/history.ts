import * as z from "zod";
import { parseRev } from "../../core/change/rev.ts";
import { pathProblem } from "../../core/tree/paths.ts";
import { mainOf } from "../../store/branches.ts";
import { type DetailedChangeset, findChangesets, findTargetAt, isFolder } from "../../store/changesets.ts";
import type { Caller } from "../caller.ts";
import { cursorOf, encodeCursor } from "../cursors.ts";
import { type Failure, failure, invalidArgument, isFailure, type Outcome } from "../replies.ts";
import { loadOne, type Target } from "../tree/load.ts";
import { explainMissing } from "../tree/missing-paths.ts";
import { diffPage } from "../tree/patch.ts";
import { unknownProject } from "../tree/projects.ts";
import { branchFields, openView, unknownPosition, type View, type ViewResult, viewNameOf } from "../tree/view.ts";
import { type HistoryPlace, listBesideDiff, showChangeset, showNetChange } from "./diffs.ts";
import type { HistoryPage, ListFilter } from "./list.ts";

/** More than a page of a changeset can list. */
const FILES_PER_PAGE = 200;

const count = z.int().nonnegative();
export const historyCursor = cursorOf<HistoryPlace>(
  z.object({ before: count, file: count, offset: count, version: count, position: z.int32() }).partial(),
);

export interface HistoryRequest {
  project?: string;
  branch?: string;
  path?: string;
  since_rev?: string;
  changeset_id?: string;
  key_name?: string;
  since?: string;
  since_position?: number;
  net_diff?: boolean;
  cursor?: HistoryPlace;
}

export type HistoryResult = ViewResult & HistoryPage;

export async function history(caller: Caller, request: HistoryRequest): Promise<HistoryResult | Failure> {
  const { since_rev, changeset_id, key_name, since, since_position, cursor } = request;
  const path = request.path?.replace(/\/$/, "");
  const problem = requestProblem({ ...request, path });
  if (problem) return invalidArgument(problem);
  const targets = since_rev === undefined || path === undefined ? [] : [{ path, since: parseRev(since_rev)?.version }];
  const opened = await openView(caller, viewNameOf(caller, request), { targets });
  if (!opened.ok) return opened.failure;
  const { view, state } = opened;
  if (since_position !== undefined && since_position > view.position)
    return unknownPosition(since_position, view.position);

  // Every page is of the first one's position, so a reader that goes on from it misses nothing.
  const position = Math.min(cursor?.position ?? view.position, view.position);
  const filter = {
    project: view.source,
    path,
    key_name,
    since,
    sincePosition: since_position,
    throughPosition: position,
  };
  let reply: HistoryPage | Failure;
  if (changeset_id !== undefined) reply = await oneChangeset(caller, view, changeset_id, path, cursor);
  else if (since_rev !== undefined && path !== undefined)
    reply = await oneFile(caller, view, state.targets[0], { ...filter, path }, since_rev, cursor);
  else reply = await changeList(caller, view, filter, request);
  return isFailure(reply) ? reply : { status: "ok", position, ...branchFields(view), ...reply };
}

function requestProblem(request: HistoryRequest): string | undefined {
  const { path, since_rev, changeset_id, key_name, since, net_diff } = request;
  const badPath = path === undefined ? undefined : pathProblem(path);
  if (badPath) return `path: ${badPath}`;
  if (since_rev !== undefined) {
    if (changeset_id !== undefined) return "Send changeset_id or since_rev, not both.";
    return path === undefined ? "since_rev is a rev of one file. Send its path too." : undefined;
  }
  if (!net_diff || changeset_id !== undefined || (key_name === undefined && since === undefined)) return undefined;
  return "net_diff is of all that changed after since_position. Leave out key_name and since.";
}

/** The changeset, if it changed files of this project, on main or on a branch. */
export function acceptedIn(
  project: string,
  changeset: DetailedChangeset | undefined,
): Outcome<{ changeset: DetailedChangeset }> {
  const missing = (detail: string): Outcome<never> => ({ ok: false, failure: changesetNotFound(detail) });
  if (!changeset?.project || changeset.status === "recorded")
    return missing("No changeset of this project has that id. List them with patchdiff_history.");
  if (mainOf(changeset.project) !== project)
    return missing(`That changeset is in the project ${JSON.stringify(mainOf(changeset.project))}. Send that project.`);
  if (changeset.status === "rejected")
    return missing(`That attempt was rejected (${changeset.code}), so it changed nothing.`);
  return { ok: true, changeset };
}

function changesetNotFound(detail: string): Failure {
  return failure("not_found", "changeset_not_found", detail);
}

async function oneChangeset(
  caller: Caller,
  view: View,
  id: string,
  path: string | undefined,
  cursor: HistoryPlace = {},
): Promise<HistoryPage | Failure> {
  const filter = { path, skip: cursor.file, limit: FILES_PER_PAGE };
  const found = acceptedIn(view.name.project, (await findChangesets(caller.db, [id], filter))[0]);
  if (!found.ok) return found.failure;
  const { changeset } = found;
  if (changeset.project === view.name.project) {
    if ((changeset.position ?? 0) > (view.branch?.base_position ?? Infinity)) {
      return changesetNotFound('That changeset is on main, after this branch\'s base. Send branch "main".');
    }
  } else if (changeset.branch !== view.name.branch) {
    return changesetNotFound(`That changeset is on the branch ${JSON.stringify(changeset.branch)}. Send that branch.`);
  }
  return showChangeset(caller, changeset, cursor);
}

async function oneFile(
  caller: Caller,
  view: View,
  live: Target | undefined,
  filter: ListFilter & { path: string },
  rev: string,
  cursor: HistoryPlace | undefined,
): Promise<HistoryPage | Failure> {
  const { project, path } = filter;
  const id = live ? undefined : await findTargetAt(caller.db, project, path);
  const target = id ? await loadOne(caller, { id, since: parseRev(rev)?.version }) : live;
  if (target) return showNetChange(caller, target, rev, filter, cursor);
  if (!(await isFolder(caller.db, view.name.project, path))) return unknownPath(caller, view, path);
  return invalidArgument(
    "since_rev needs a file, and this path is a folder. For a folder, send since_position with net_diff.",
  );
}

async function changeList(
  caller: Caller,
  view: View,
  filter: ListFilter,
  { net_diff, cursor }: HistoryRequest,
): Promise<HistoryPage | Failure> {
  const { project, path, sincePosition, throughPosition: position } = filter;
  const { changes, before } = await listBesideDiff(caller, filter, cursor);
  const span = { from: { source: project, position: sincePosition ?? 0 }, to: { source: project, position }, path };
  const patch =
    net_diff && (!cursor || cursor.file !== undefined) ? await diffPage(caller, span, cursor ?? {}) : undefined;
  const next_cursor = before !== undefined || patch?.next ? encodeCursor({ before, ...patch?.next, position }) : null;
  const reply = { changes, ...(net_diff && { diff: patch?.diff ?? "" }), next_cursor };
  if (changes.length > 0 || cursor) return reply;
  // Every file of main has a creation, so only another filter can leave a known path with no changes.
  const unfiltered =
    !view.branch && [filter.key_name, filter.since, sincePosition].every((value) => value === undefined);
  if (path !== undefined && unfiltered) return unknownPath(caller, view, path);
  return (await unknownProject(caller, project)) ?? reply;
}

async function unknownPath(caller: Caller, view: View, path: string): Promise<Failure> {
  const noProject = await unknownProject(caller, view.source);
  if (noProject) return noProject;
  const { code, failure_detail, ...fields } = (await explainMissing(caller, view, [path]))(path);
  return failure("not_found", code, failure_detail, fields);
}
