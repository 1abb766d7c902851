import { LIMITS } from "../../../core/limits.ts";
import { type ChangedFile, type DetailedChangeset, findChangesets } from "../../../store/changesets.ts";
import type { WantedTarget } from "../../../store/load.ts";
import type { Caller } from "../../caller.ts";
import { erased } from "../../commit/request-keys.ts";
import type { State } from "../../commit/state.ts";
import { scopeFailure } from "../../key-scope.ts";
import { type Failure, failure, invalidArgument, isFailure, type Reply } from "../../replies.ts";
import { acceptedIn } from "../history.ts";
import { tooManyFiles } from "../open-files.ts";
import { projectOf } from "../projects.ts";
import { type ChangesetRequest, runChangeset } from "./changeset.ts";
import { DIFF_ONLY_BYTES } from "./file-change.ts";
import { planUndo } from "./plan-revert.ts";

export interface RevertRequest extends ChangesetRequest {
  changeset_ids: string[];
}

export async function revert(caller: Caller, request: RevertRequest): Promise<Reply> {
  const project = projectOf(caller, request.project);
  const outOfScope = scopeFailure(caller, project, []);
  if (outOfScope) return outOfScope;
  const ids = [...new Set(request.changeset_ids.map((id) => id.toLowerCase()))];
  // What a changeset did never changes, so it can be read ahead of the load that the decision rests on.
  const found = await findChangesets(caller.db, ids);
  const files = found.flatMap((changeset) => changeset.files);
  const byTarget = Map.groupBy(files, (file) => file.target_file_id);
  const refusal = checkChangesets(project, ids, found) ?? tooManyFiles(byTarget.size, LIMITS.filesPerCommit);
  if (refusal) {
    // Still through the protocol: a retry must get its recorded outcome, whatever has happened since.
    return runChangeset(caller, request, { tool: "revert", load: { project, targets: [] }, plan: async () => refusal });
  }

  const targets = [...byTarget].map(([id, changes]) => wantedTarget(id, changes));
  const destinations = [...new Set(files.flatMap(pathsToRestore))];
  return runChangeset(caller, request, {
    tool: "revert",
    load: { project, targets, destinations, reverts: ids },
    plan: async (state, changesetId) => {
      const present = state.targets.filter((target) => target !== undefined);
      // Only a race with an erasure or a move out of the key's reach can take a target away here.
      if (present.length < targets.length) return outsideScope();
      const undoings = present.map((target) => ({ target, appearedAt: appearedAt(byTarget.get(target.id) ?? []) }));
      return alreadyReverted(state, ids) ?? planUndo(undoings, state.occupants, new Set(ids), changesetId);
    },
  });
}

/** A deleted file is revived where it now lies, which a later revert of its move may have changed. */
function pathsToRestore({ before_path, current_path }: ChangedFile): string[] {
  return before_path === null ? [] : [before_path, current_path];
}

/** Undoing a move or a delete needs neither the file's text nor its edits. Undoing a create or revival needs its edits. */
function wantedTarget(id: string, changes: ChangedFile[]): WantedTarget {
  return {
    id,
    since: versionBefore(changes.filter(({ edited, appeared }) => edited || appeared)),
    max_text_bytes: changes.some(({ edited }) => edited) ? undefined : DIFF_ONLY_BYTES,
    with_events: true,
  };
}

function appearedAt(changes: ChangedFile[]): number | undefined {
  return versionBefore(changes.filter(({ appeared }) => appeared));
}

/** The version that the oldest of one file's changes started from. */
function versionBefore(changes: ChangedFile[]): number | undefined {
  const starts = changes.map(({ version, edited }) => (edited ? version - 1 : version));
  return starts.length > 0 ? Math.min(...starts) : undefined;
}

function checkChangesets(project: string, ids: string[], found: DetailedChangeset[]): Failure | undefined {
  for (const id of ids) {
    const changeset = acceptedIn(
      project,
      found.find((each) => each.changeset_id === id),
    );
    if (isFailure(changeset))
      return { ...changeset, failure_detail: `${JSON.stringify(id)}: ${changeset.failure_detail}` };
    if (changeset.erased) return erased();
    if (!changeset.whole) return outsideScope();
  }
  return undefined;
}

function outsideScope(): Failure {
  return invalidArgument(
    "That changeset reaches files outside this key's scope. Revert it with a wider key.",
    "outside_key_scope",
  );
}

/** A changeset may be named along with its own revert, as when all of one key's work is undone. */
function alreadyReverted({ reversions }: State, ids: string[]): Failure | undefined {
  const reversion = reversions.find(({ reverted_by }) => !ids.includes(reverted_by));
  if (!reversion) return undefined;
  const { changeset_id, reverted_by } = reversion;
  const detail = `${changeset_id} was already reverted by ${reverted_by}. Leave it out; to redo it, revert that one.`;
  return failure("rejected", "already_reverted", detail, { reverted_by, failures: [] });
}
