import { LIMITS } from "../limits.ts";
import type { Range } from "../text/offsets.ts";
import { coarsenSplices } from "./narrow.ts";
import { applySplices, composeSplices, invertSplices, mappingOf, rangeOf, type Splice } from "./splice.ts";
import type { Timeline, VersionStep } from "./timeline.ts";

export type RevertPlan = { ok: true; splices: Splice[] } | { ok: false; blocking_changeset_ids: string[] };

/**
 * The splices of the head text that undo those changesets and keep all other work. Only the net
 * effect of that work can block, so a change and its revert together block nothing.
 */
export function planRevert(timeline: Timeline, changesetIds: ReadonlySet<string>): RevertPlan {
  const { steps } = timeline;
  const undoings: Splice[][] = [];
  let text = timeline.text;
  // From the text just before step `reached` to `text`: the later work, as if the undone steps never were.
  let kept: Splice[] = [];
  let reached = steps.length;
  for (const [index, step] of [...steps.entries()].reverse()) {
    if (!changesetIds.has(step.changesetId)) continue;
    kept = composeSplices([...steps.slice(index + 1, reached).map((later) => later.splices), kept]);
    reached = index;

    const inverse = invertSplices(step.splices);
    const touched = inverse.map(rangeOf).filter(mappingOf(kept).touches);
    if (touched.length > 0) {
      return { ok: false, blocking_changeset_ids: blockers(touched, steps.slice(index + 1), changesetIds) };
    }
    const undoing = carry(inverse, kept, "before");
    const separator = lostSeparator(text, inverse, undoing, kept);
    kept = composeSplices([carry(kept, inverse, "after"), separator]);
    text = applySplices(applySplices(text, undoing), separator);
    undoings.push(undoing, separator);
  }
  return { ok: true, splices: coarsenSplices(timeline.text, composeSplices(undoings), LIMITS.operations) };
}

/** Moves splices across others that they do not touch. `side` settles two insertions at one point. */
function carry(splices: readonly Splice[], across: readonly Splice[], side: "before" | "after"): Splice[] {
  const mapping = mappingOf(across);
  return splices.map((splice) => ({ ...splice, at: mapping.offset(splice.at, splice.removed ? "after" : side) }));
}

/** The first append to a file with no final LF supplies one, which later appends still need. */
function lostSeparator(text: string, inverse: Splice[], undoing: Splice[], kept: Splice[]): Splice[] {
  const last = inverse.at(-1);
  const restored = invertSplices(undoing).at(-1);
  if (last === undefined || restored === undefined || !last.removed.endsWith("\n")) return [];
  const keptGrowth = kept.reduce((sum, { removed, inserted }) => sum + inserted.length - removed.length, 0);
  if (rangeOf(last).end !== text.length - keptGrowth) return [];
  const undone = applySplices(text, undoing);
  const at = rangeOf(restored).end;
  const joinsLines = at > 0 && at < undone.length && undone[at - 1] !== "\n";
  return joinsLines ? [{ at, removed: "", inserted: "\n" }] : [];
}

function blockers(touched: Range[], later: readonly VersionStep[], undone: ReadonlySet<string>): string[] {
  const blocking = new Set<string>();
  const abutting = new Set<string>();
  let ranges = touched;
  for (const { changesetId, splices } of later) {
    const mapping = mappingOf(splices);
    if (!undone.has(changesetId)) {
      if (ranges.some(mapping.touches)) blocking.add(changesetId);
      else if (ranges.some((range) => mapping.near(range).length > 0)) abutting.add(changesetId);
    }
    ranges = ranges.map(mapping.range);
  }
  // Steps on both sides of a point can close over it together though neither does alone.
  return [...(blocking.size > 0 ? blocking : abutting)];
}
