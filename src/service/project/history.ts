import { z } from "zod";
import { parseRev } from "../../core/change/rev.ts";
import { isWithin, pathProblem } from "../../core/tree/paths.ts";
import { type DetailedChangeset, findChangesets, findTargetAt } from "../../store/changesets.ts";
import type { Caller } from "../caller.ts";
import { load } from "../commit/state.ts";
import { cursorOf, encodeCursor } from "../cursors.ts";
import { type Failure, failure, invalidArgument, isFailure, type Reply } from "../replies.ts";
import { type Position, showChangeset, showNetChange } from "./history-diffs.ts";
import { type ListFilter, listPage } from "./history-list.ts";
import { explainMissing } from "./missing-paths.ts";
import { projectOf, unknownProject } from "./projects.ts";

const count = z.int().nonnegative();
export const historyCursor = cursorOf<Position>(
  z.object({ before: count, file: count, offset: count, version: count }).partial(),
);

export interface HistoryRequest {
  project?: string;
  path?: string;
  since_rev?: string;
  changeset_id?: string;
  key_name?: string;
  since?: string;
  cursor?: Position;
}

export async function history(caller: Caller, request: HistoryRequest): Promise<Reply> {
  const { since_rev, changeset_id, key_name, since, cursor } = request;
  const project = projectOf(caller, request.project);
  const path = request.path?.replace(/\/$/, "");
  const problem = path === undefined ? undefined : pathProblem(path);
  if (problem) return invalidArgument(`path: ${problem}`);
  if (changeset_id !== undefined) {
    if (since_rev !== undefined) return invalidArgument("Send changeset_id or since_rev, not both.");
    return oneChangeset(caller, project, changeset_id, path, cursor);
  }
  const filter = { project, path, key_name, since };
  if (since_rev === undefined) return changeList(caller, filter, cursor);
  if (path === undefined) return invalidArgument("since_rev is a rev of one file. Send its path too.");

  const id = await findTargetAt(caller.db, project, path);
  const [target] = id ? (await load(caller, { targets: [{ id, since: parseRev(since_rev)?.version }] })).targets : [];
  return target ? showNetChange(caller, target, since_rev, filter, cursor) : unknownPath(caller, project, path);
}

/** The changeset, if it changed files of this project. */
export function acceptedIn(project: string, changeset: DetailedChangeset | undefined): DetailedChangeset | Failure {
  const missing = (detail: string): Failure => failure("not_found", "changeset_not_found", detail);
  if (!changeset?.project)
    return missing("No changeset of this project has that id. List them with patchdiff_history.");
  if (changeset.project !== project)
    return missing(`That changeset is in the project ${JSON.stringify(changeset.project)}. Send that project.`);
  if (changeset.status === "rejected")
    return missing(`That attempt was rejected (${changeset.code}), so it changed nothing.`);
  return changeset;
}

async function oneChangeset(
  caller: Caller,
  project: string,
  id: string,
  path: string = "",
  cursor: Position = {},
): Promise<Reply> {
  const changeset = acceptedIn(project, (await findChangesets(caller.db, [id]))[0]);
  if (isFailure(changeset)) return changeset;
  const files = changeset.files.filter((file) =>
    [file.path, file.before_path, file.current_path].some((name) => name !== null && isWithin(name, path)),
  );
  return showChangeset(caller, changeset, files, cursor);
}

async function changeList(caller: Caller, filter: ListFilter, cursor: Position | undefined): Promise<Reply> {
  const { project, path, key_name, since } = filter;
  const { changes, before } = await listPage(caller, filter, cursor?.before);
  const reply = { status: "ok", changes, next_cursor: before === undefined ? null : encodeCursor({ before }) };
  if (changes.length > 0 || cursor) return reply;
  // Every file has a creation, so only another filter can leave a known path with no changes.
  if (path !== undefined && key_name === undefined && since === undefined) return unknownPath(caller, project, path);
  return (await unknownProject(caller, project)) ?? reply;
}

async function unknownPath(caller: Caller, project: string, path: string): Promise<Failure> {
  const noProject = await unknownProject(caller, project);
  if (noProject) return noProject;
  const { code, failure_detail, ...fields } = (await explainMissing(caller, project, [path]))(path);
  return failure("not_found", code, failure_detail, fields);
}
