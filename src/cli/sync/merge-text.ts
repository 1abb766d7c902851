import { narrowSplice } from "../../core/change/narrow.ts";
import { applySplices, mappingOf, rangeOf, type Splice } from "../../core/change/splice.ts";
import { headSplices, rebaseEdits } from "../../core/edit/rebase.ts";
import { canonicalText, type LineEnding, withLineEnding } from "../../core/text/canonical.ts";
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

/** `text` for a file that now holds `raw`, with mixed endings: each line that stays keeps its own. */
export function keepingEndings(raw: string, text: string, ending: LineEnding): string {
  let [rawAt, textAt] = [0, 0];
  const toRaw = (offset: number): number => {
    for (; textAt < offset; textAt++) rawAt += raw.startsWith("\r\n", rawAt) ? 2 : 1;
    return rawAt;
  };
  const splices = lineSplices(canonicalText(raw), text).map(({ at, removed, inserted }) => {
    const start = toRaw(at);
    return {
      at: start,
      removed: raw.slice(start, toRaw(at + removed.length)),
      inserted: withLineEnding(inserted, ending),
    };
  });
  const kept = applySplices(raw, splices);
  // A lone CR that comes to stand before an LF would fuse with it.
  return canonicalText(kept) === text ? kept : withLineEnding(text, ending);
}
