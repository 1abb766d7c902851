import { planRevert } from "../../../core/change/revert.ts";
import { applySplices } from "../../../core/change/splice.ts";
import { stepsSince } from "../../../core/change/timeline.ts";
import { sha256 } from "../../../core/text/hash.ts";
import { pathClaimer } from "../../../core/tree/path-clashes.ts";
import { changersOf, revertPlacement } from "../../../core/tree/revert-placement.ts";
import type { Occupant } from "../../../store/load.ts";
import type { Target } from "../../commit/state.ts";
import type { Failure } from "../../replies.ts";
import type { EntryFailure } from "../entry-failure.ts";
import { alteration, type FileChange } from "./file-change.ts";
import { rejectionOf } from "./rejections.ts";

export interface Undoing {
  target: Target;
  /** The version at which one of the changesets created or revived it, if any did. */
  appearedAt: number | undefined;
}

type Conflict = EntryFailure & { blocking_changeset_ids?: string[] };

const BLOCKERS_NAMED = 50;

/** What undoing those changesets does to their files, or the later work that is in the way. */
export function planUndo(
  undoings: Undoing[],
  occupants: Occupant[],
  undone: ReadonlySet<string>,
  changesetId: string,
): FileChange[] | Failure {
  const outcomes = undoings.map((undoing) => undoFile(undoing, undone, changesetId));
  const changes = outcomes.filter((outcome): outcome is FileChange => !("code" in outcome));
  const conflicts = [
    ...outcomes.filter((outcome): outcome is Conflict => "code" in outcome),
    ...takenPaths(occupants, changes),
  ];
  const [first, ...rest] = conflicts;
  if (!first) return changes;
  const blocking = new Set(conflicts.flatMap((conflict) => conflict.blocking_changeset_ids ?? []));
  return { ...rejectionOf([first, ...rest]), blocking_changeset_ids: [...blocking].slice(0, BLOCKERS_NAMED) };
}

function undoFile(
  { target, appearedAt }: Undoing,
  undone: ReadonlySet<string>,
  changesetId: string,
): FileChange | Conflict {
  const { path } = target.placement;
  const { events, steps } = target;
  const moved = revertPlacement(target.placement, events, undone);
  if (!moved.ok)
    return conflict(path, "It was moved, deleted or given other attributes since", moved.blocking_changeset_ids);
  const edited = steps.some((step) => undone.has(step.changesetId));
  const removes = appearedAt !== undefined && moved.placement.deleted;
  if (edited && moved.placement.deleted && !removes && target.placement.deleted) {
    return conflict(path, "It was deleted since", changersOf("deleted", events, undone).slice(-1));
  }

  const plan = planRevert(target, undone);
  if (!plan.ok) return conflict(path, "Later work touched the same text", plan.blocking_changeset_ids);
  const lost = removes ? lastingWorkSince(target, appearedAt, undone) : [];
  if (lost.length > 0) return conflict(path, "It has changed since it was created or revived", lost);
  const change = alteration(changesetId, target, moved.placement, edited ? plan.splices : undefined);
  const firstUndone = steps.findIndex((step) => undone.has(step.changesetId));
  const rebased = edited && steps.slice(firstUndone).some((step) => !undone.has(step.changesetId));
  return "code" in change ? change : { ...change, rebased };
}

/** The other changesets since `version`, unless together they left the text as it was. */
function lastingWorkSince(target: Target, version: number, undone: ReadonlySet<string>): string[] {
  const steps = stepsSince(target, version);
  const others = steps.map((step) => step.changesetId).filter((id) => !undone.has(id));
  if (others.length === 0) return [];
  const plan = planRevert({ ...target, steps }, undone);
  if (!plan.ok) return plan.blocking_changeset_ids;
  // With nothing to undo, the text may not have been loaded.
  const hash = plan.splices.length > 0 ? sha256(applySplices(target.text, plan.splices)) : target.hash;
  return hash === steps[0]?.beforeHash ? [] : others;
}

function takenPaths(occupants: Occupant[], changes: FileChange[]): Conflict[] {
  const placed = changes.flatMap(({ write }) => (write.placement ? [write] : []));
  const staying = occupants.filter((file) => !placed.some((write) => write.target_file_id === file.target_file_id));
  const claim = pathClaimer(staying.map(({ path }) => path));
  return placed.flatMap(({ path, placement }) => {
    const clash = placement?.deleted ? undefined : claim(path);
    if (!clash) return [];
    const blocking = staying.flatMap((file) => (file.path === clash.obstacle && file.changeset_id) || []);
    return [conflict(path, `The path to restore is taken by ${JSON.stringify(clash.obstacle)}`, blocking)];
  });
}

function conflict(path: string, cause: string, blocking: string[]): Conflict {
  const failure_detail = `${cause}. Revert blocking_changeset_ids along with it, or make the change by commit.`;
  return { path, code: "conflict", failure_detail, blocking_changeset_ids: blocking.slice(-BLOCKERS_NAMED) };
}
