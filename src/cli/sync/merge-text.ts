import { narrowSplice } from "../../core/change/narrow.ts";
import { applySplices, mappingOf, rangeOf, type Splice } from "../../core/change/splice.ts";
import { headSplices, rebaseEdits } from "../../core/edit/rebase.ts";
import { lineCounter } from "../../core/text/lines.ts";

export function lineSplices(before: string, after: string): Splice[] {
  return narrowSplice(before, { at: 0, removed: before, inserted: after });
}

/**
 * Rebases the changes from `base` to `other` onto `head`, as a commit would. Those that clash
 * with the head's are left out, and `clashLine` is where the first of them starts in `other`.
 */
export function mergeTexts(base: string, head: string, other: string): { text: string; clashLine?: number } {
  const splices = lineSplices(base, head);
  const headChanges = mappingOf(splices);
  const hunks = lineSplices(base, other);
  const edits = rebaseEdits(
    hunks.map((hunk) => ({ index: null, footprints: [rangeOf(hunk)], splices: [hunk] })),
    base.length,
    [{ version: 1, beforeHash: "", changesetId: "head", splices }],
  ).filter(({ moving }) => moving[0]?.appliedBy === undefined);

  const { clashing = [], clean = [] } = Object.groupBy(edits, ({ touch, moving }) => {
    const hunk = moving[0]?.original;
    const repeats = hunk && headChanges.near(rangeOf(hunk)).some((rival) => addSameLine(hunk, rival));
    return touch || repeats ? "clashing" : "clean";
  });
  const text = applySplices(head, headSplices(clean, base, head));
  const first = clashing[0]?.moving[0]?.original;
  return first ? { text, clashLine: lineCounter(other)(mappingOf(hunks).offset(first.at, "before")) } : { text };
}

/** An insertion beside a change that adds the same line is likely that change, carried on. Both would double it. */
function addSameLine(a: Splice, b: Splice): boolean {
  if (a.removed !== "" && b.removed !== "") return false;
  const lines = new Set(a.inserted.split("\n"));
  return b.inserted.split("\n").some((line) => line.trim() !== "" && lines.has(line));
}
