import { LIMITS } from "../../../core/limits.ts";
import { type ChangedFile, type DetailedChangeset, findChangesets } from "../../../store/changesets.ts";
import { isDatabaseError } from "../../../store/errors.ts";
import type { LoadRequest, WantedTarget } from "../../../store/load.ts";
import type { Rival } from "../../../store/rivals.ts";
import type { Caller } from "../../caller.ts";
import { stopsAround, traceBridges } from "../../commit/bridges.ts";
import { erased } from "../../commit/request-keys.ts";
import { load, type State } from "../../commit/state.ts";
import { TooMuchTextError } from "../../failures.ts";
import { scopeFailure } from "../../key-scope.ts";
import { type Failure, failure, invalidArgument, type Reply } from "../../replies.ts";
import { acceptedIn } from "../history.ts";
import { tooManyFiles } from "../open-files.ts";
import { viewNameOf } from "../view.ts";
import { type ChangesetRequest, runChangeset } from "./changeset.ts";
import { DIFF_ONLY_BYTES } from "./file-change.ts";
import { checkNames } from "./name-checks.ts";
import { planUndo, type UndoPlan } from "./plan-revert.ts";
import { rejectionOf } from "./rejections.ts";
import { nameRivals, type Obstructed, standingRivals, withAuthors } from "./rivals.ts";

export interface RevertRequest extends ChangesetRequest {
  changeset_ids: string[];
}

/** Each round of the search for blockers takes three round trips. */
const BLOCKER_ROUNDS = 10;
const BLOCKERS_PER_FILE = 20;

export async function revert(caller: Caller, request: RevertRequest): Promise<Reply> {
  const name = viewNameOf(caller, request);
  const { project } = name;
  const outOfScope = scopeFailure(caller, project, []);
  if (outOfScope) return outOfScope;
  const ids = [...new Set(request.changeset_ids.map((id) => id.toLowerCase()))];
  // What a changeset did never changes, so it can be read ahead of the load that the decision rests on.
  const found = await findChangesets(caller.db, ids);
  const refusal = checkChangesets(project, ids, found);
  // A refusal goes through the protocol too: a retry must get its recorded outcome, whatever has happened since.
  const reply = await runChangeset(caller, request, {
    tool: "revert",
    load: refusal ? { project, targets: [] } : loadFor(project, found),
    plan: async (state, source) => {
      const misplaced = refusal ?? checkView(found, source, name.branch);
      if (misplaced) return misplaced;
      // Only a race with an erasure or a move out of the key's reach can take a target away here.
      if (state.targets.includes(undefined)) return outsideScope();
      const reverted = alreadyReverted(state, ids);
      if (reverted) return reverted;
      const plan = await planOn(caller, state, found);
      if (plan.ok) await checkNames(caller, source, plan.changes, state);
      return plan.ok ? plan.changes : rejectWithBlockers(caller, project, found, plan.failures);
    },
  });
  return withAuthors(caller, reply);
}

function filesByTarget(changesets: DetailedChangeset[]): Map<string, ChangedFile[]> {
  return Map.groupBy(
    changesets.flatMap((changeset) => changeset.files),
    (file) => file.target_file_id,
  );
}

function loadFor(project: string, changesets: DetailedChangeset[]): LoadRequest & { project: string } {
  return {
    project,
    targets: [...filesByTarget(changesets)].map(([id, changes]) => wantedTarget(id, changes)),
    destinations: [...new Set(changesets.flatMap(({ files }) => files.flatMap(pathsToRestore)))],
    reverts: idsOf(changesets),
  };
}

async function planOn(caller: Caller, state: State, changesets: DetailedChangeset[]): Promise<UndoPlan> {
  const byTarget = filesByTarget(changesets);
  const undoings = state.targets.flatMap((target) =>
    target ? [{ target, appearedAt: appearedAt(byTarget.get(target.id) ?? []) }] : [],
  );
  const plan = (): UndoPlan => planUndo(undoings, state.occupants, new Set(idsOf(changesets)));
  const first = plan();
  return !first.ok && (await traceBridges(caller.db, state.targets)) ? plan() : first;
}

function idsOf(changesets: { changeset_id: string }[]): string[] {
  return changesets.map(({ changeset_id }) => changeset_id);
}

async function rejectWithBlockers(
  caller: Caller,
  project: string,
  named: DetailedChangeset[],
  failures: Obstructed[],
): Promise<Failure> {
  if (!failures.some(({ code }) => code === "conflict")) return rejectionOf(await nameRivals(caller, failures));
  const direct = await standingRivals(caller, failures, new Set(idsOf(named)));
  const { blockers, complete } = await withTheirBlockers(caller, project, named, direct.flat());
  const described = failures.map(({ rivals, ...failure }, index) => {
    const ids = idsOf(direct[index] ?? []).slice(0, BLOCKERS_PER_FILE);
    return rivals ? { ...failure, changeset_id: ids[0], blocking_changeset_ids: ids } : failure;
  });
  const newestFirst = blockers.toSorted((a, b) => b.changeset_sequence - a.changeset_sequence);
  return {
    ...rejectionOf(described),
    blocking_changeset_ids: idsOf(newestFirst).slice(0, LIMITS.changesetsPerRevert),
    ...(!complete && { blockers_incomplete: true }),
  };
}

/** A blocker has other files and other lines, with blockers of their own. This adds them until a trial revert of all succeeds. */
async function withTheirBlockers(
  caller: Caller,
  project: string,
  named: DetailedChangeset[],
  direct: Rival[],
): Promise<{ blockers: Rival[]; complete: boolean }> {
  const blockers = new Map<string, Rival>();
  const changesets = [...named];
  let added = direct;
  for (let round = 1; added.length > 0; round++) {
    for (const rival of added) blockers.set(rival.changeset_id, rival);
    const ids = [...idsOf(named), ...blockers.keys()];
    if (round > BLOCKER_ROUNDS || ids.length > LIMITS.changesetsPerRevert) break;
    changesets.push(...(await findChangesets(caller.db, idsOf(added))));
    const state = checkChangesets(project, ids, changesets)
      ? undefined
      : await loadIfAble(caller, loadFor(project, changesets));
    if (state === undefined) break;
    const plan = await planOn(caller, state, changesets);
    if (plan.ok) return { blockers: [...blockers.values()], complete: true };
    const next = await standingRivals(caller, plan.failures, new Set(ids));
    added = next.flat().filter(({ changeset_id }) => !ids.includes(changeset_id));
  }
  return { blockers: [...blockers.values()], complete: false };
}

async function loadIfAble(caller: Caller, request: LoadRequest): Promise<State | undefined> {
  try {
    return await load(caller, request);
  } catch (error) {
    if (error instanceof TooMuchTextError || isDatabaseError(error, "too_much_text")) return undefined;
    throw error;
  }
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
    stops: stopsAround(changes),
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
    const accepted = acceptedIn(
      project,
      found.find((each) => each.changeset_id === id),
    );
    if (!accepted.ok)
      return { ...accepted.failure, failure_detail: `${JSON.stringify(id)}: ${accepted.failure.failure_detail}` };
    const { changeset } = accepted;
    if (changeset.tool === "update")
      return invalidArgument(`${id} is an update, which cannot be reverted. Make the change by commit.`);
    if (changeset.erased) return erased();
    if (!changeset.whole) return outsideScope();
  }
  return tooManyFiles(filesByTarget(found).size, LIMITS.filesPerCommit);
}

/** `source` is main for a branch that is not open, which has no changesets of its own. */
function checkView(found: DetailedChangeset[], source: string, branch: string | undefined): Failure | undefined {
  const stray = found.find((changeset) => changeset.project !== source || (changeset.branch ?? undefined) !== branch);
  if (!stray) return undefined;
  const home = stray.branch === null ? "main" : `the branch ${JSON.stringify(stray.branch)}`;
  return invalidArgument(
    `${stray.changeset_id} is a changeset of ${home}. It can be reverted only there, and on a branch only while that is open.`,
  );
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
  return failure("rejected", "already_reverted", detail, {
    reverted_changeset_id: changeset_id,
    reverted_by,
    failures: [],
  });
}
