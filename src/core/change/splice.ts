// The one type for a change to a text, and all arithmetic on its offsets: apply, invert, compose and map.
import * as z from "zod";
import type { Range } from "../text/offsets.ts";

/** One reversible replacement. `at` counts UTF-16 units. */
export const spliceSchema = z.strictObject({ at: z.int().nonnegative(), removed: z.string(), inserted: z.string() });
export type Splice = z.infer<typeof spliceSchema>;

/** Splices in ascending order that do not overlap, each placed in the text before any of them. Those that abut stay apart. */
export type Change = readonly Splice[];

export function rangeOf({ at, removed }: Splice): Range {
  return { start: at, end: at + removed.length };
}

/** Overlapping, or a point strictly inside the other. Abutting is no touch. */
export function touches(a: Range, b: Range): boolean {
  return a.start < b.end && b.start < a.end;
}

/** The same splices, in a text that has `by` more units before them. */
export function shiftSplices(splices: Change, by: number): Splice[] {
  return splices.map(({ at, removed, inserted }) => ({ at: at + by, removed, inserted }));
}

export function applySplices(text: string, splices: Change): string {
  const parts: string[] = [];
  let kept = 0;
  for (const { at, removed, inserted } of splices) {
    parts.push(text.slice(kept, at), inserted);
    kept = at + removed.length;
  }
  parts.push(text.slice(kept));
  return parts.join("");
}

/** What `applySplices` gives. If that is a text which the caller has `held` anyway, no second copy is built. */
export function resultOf(before: string, splices: Change, held: string | undefined): string {
  return held !== undefined && leadsTo(before, splices, held) ? held : applySplices(before, splices);
}

/** Whether the splices are in order, fit `before`, and make `after` of it. It builds no text. */
export function leadsTo(before: string, splices: Change, after: string): boolean {
  let [kept, made] = [0, 0];
  for (const { splice, from, to } of placesOf(splices)) {
    const fits = from.start >= kept && from.end <= before.length && before.startsWith(splice.removed, from.start);
    const gapStays = before.slice(kept, from.start) === after.slice(made, to.start);
    if (!fits || !gapStays || !after.startsWith(splice.inserted, to.start)) return false;
    [kept, made] = [from.end, to.end];
  }
  return before.slice(kept) === after.slice(made);
}

/** Where a splice lies in the text before its change, and in the text after it. */
interface Place {
  splice: Splice;
  from: Range;
  to: Range;
}

export function* placesOf(splices: Change): Generator<Place> {
  let shift = 0;
  for (const splice of splices) {
    const start = splice.at + shift;
    yield { splice, from: rangeOf(splice), to: { start, end: start + splice.inserted.length } };
    shift += splice.inserted.length - splice.removed.length;
  }
}

/** The splices that lead back from the changed text. */
export function invertSplices(splices: Change): Splice[] {
  return Array.from(placesOf(splices), ({ splice, to }) => ({
    at: to.start,
    removed: splice.inserted,
    inserted: splice.removed,
  }));
}

/**
 * The same splices, cut anew from the texts before and after them, which start at `origin`.
 * A slice keeps its whole string alive, so this frees whatever copies they were first cut from.
 */
export function slicedFrom(before: string, after: string, splices: Change, origin = 0): Splice[] {
  return Array.from(placesOf(splices), ({ from, to }) => ({
    at: from.start,
    removed: before.slice(from.start - origin, from.end - origin),
    inserted: after.slice(to.start - origin, to.end - origin),
  }));
}

/** A splice that starts from the text between two changes, and leads back or on. */
interface Piece extends Splice {
  leadsBack: boolean;
}

interface Cluster extends Range {
  pieces: Piece[];
}

/** The net splices of consecutive changes, oldest first. What one did and another undid drops out. */
export function composeSplices(changes: readonly Change[]): Splice[] {
  if (changes.length <= 1) return [...(changes[0] ?? [])];
  // Halving keeps a long history from being walked once per step.
  const half = changes.length >> 1;
  return composePair(composeSplices(changes.slice(0, half)), composeSplices(changes.slice(half)));
}

function composePair(first: Change, second: Change): Splice[] {
  const composed: Splice[] = [];
  let shift = 0;
  for (const cluster of clusters(invertSplices(first), second)) {
    const middle = middleText(cluster);
    const removed = sideText(cluster, middle, true);
    const inserted = sideText(cluster, middle, false);
    if (removed !== inserted) composed.push({ at: cluster.start + shift, removed, inserted });
    shift += removed.length - middle.length;
  }
  return composed;
}

/** Pieces that overlap join up, and so does a deletion with an insertion in its place. */
function clusters(back: Change, on: Change): Cluster[] {
  const tag = (splices: Change, leadsBack: boolean): Piece[] =>
    splices.map(({ at, removed, inserted }) => ({ at, removed, inserted, leadsBack }));
  const pieces = [...tag(back, true), ...tag(on, false)];
  pieces.sort((a, b) => a.at - b.at || a.removed.length - b.removed.length);
  const insertionPoints = new Set(on.filter(({ removed }) => removed === "").map(({ at }) => at));

  const found: Cluster[] = [];
  for (const piece of pieces) {
    const last = found.at(-1);
    const end = piece.at + piece.removed.length;
    const refills = last?.start === end && last.pieces[0]?.leadsBack && insertionPoints.has(end);
    if (last && (piece.at < last.end || refills)) {
      last.pieces.push(piece);
      last.end = Math.max(last.end, end);
    } else found.push({ start: piece.at, end, pieces: [piece] });
  }
  return found;
}

function middleText({ start, pieces }: Cluster): string {
  let text = "";
  for (const { at, removed } of pieces) text += removed.slice(start + text.length - at);
  return text;
}

function sideText({ start, pieces }: Cluster, middle: string, leadsBack: boolean): string {
  const side = pieces.filter((piece) => piece.leadsBack === leadsBack);
  return applySplices(middle, shiftSplices(side, -start));
}

/** Carries places in a text across one change to it. */
interface Mapping {
  touches(range: Range): boolean;
  /** The splices that touch the range. */
  within(range: Range): Splice[];
  /** The splices that touch or abut the range. */
  near(range: Range): Splice[];
  /** Where an offset goes. `side` puts it before or after text inserted at it, or in place of text around it. */
  offset(at: number, side: "before" | "after"): number;
  /** Where a range goes. It takes in the splices that touch it and leaves out those that abut it. */
  range(range: Range): Range;
}

export function mappingOf(splices: Change): Mapping {
  const ranges = splices.map(rangeOf);
  const shifts = [0];
  for (const { removed, inserted } of splices) shifts.push((shifts.at(-1) ?? 0) + inserted.length - removed.length);

  /** How many splices lie wholly before `at`. */
  function countBefore(at: number, side: "before" | "after"): number {
    let [low, high] = [0, ranges.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      const range = ranges[middle];
      if (range && range.end <= at && (side === "after" || range.start < at)) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  function offset(at: number, side: "before" | "after", sideIfReplaced: "before" | "after" = side): number {
    const index = countBefore(at, side);
    const next = ranges[index];
    if (next === undefined || next.start >= at) return at + (shifts[index] ?? 0);
    return sideIfReplaced === "before" ? next.start + (shifts[index] ?? 0) : next.end + (shifts[index + 1] ?? 0);
  }

  function near({ start, end }: Range): Splice[] {
    let last = countBefore(end, "after");
    if ((ranges[last]?.start ?? Infinity) <= end) last++;
    return splices.slice(countBefore(start - 1, "after"), last);
  }

  return {
    offset,
    near,
    within: (range) => near(range).filter((splice) => touches(range, rangeOf(splice))),
    touches(range: Range): boolean {
      const next = ranges[countBefore(range.start, "after")];
      return next !== undefined && touches(range, next);
    },
    range: ({ start, end }) => ({
      start: offset(start, "after", "before"),
      end: offset(end, start === end ? "after" : "before", "after"),
    }),
  };
}

/** One of a sequence: `range` lies in the text as those before it left it. It quotes nothing that it removes. */
export interface Overwrite {
  range: Range;
  inserted: string;
}

/** An overwritten stretch of the text, and how much longer it is than it was. */
interface Region extends Range {
  growth: number;
}

/**
 * A sequence that made `after` of `before`, as one change. Unlike the net change that `composeSplices` gives,
 * overwrites that do not overlap keep a splice each, by which a rebase knows an edit that was already made.
 */
export function changeOfSequence(before: string, after: string, sequence: readonly Overwrite[]): Splice[] {
  const regions: Region[] = [];
  for (const overwrite of sequence) addRegion(regions, overwrite);
  let shift = 0;
  return regions.map(({ start, end, growth }) => {
    const at = start - shift;
    shift += growth;
    return { at, removed: before.slice(at, end - shift), inserted: after.slice(start, end) };
  });
}

// Regions that only abut stay apart: merged, they would conflict with a rival's insertion between them.
// An insertion goes before a deletion at the same point, which is what spans in descending order mean.
function addRegion(regions: Region[], { range, inserted }: Overwrite): void {
  const growth = inserted.length - (range.end - range.start);
  const after = regions.findLastIndex((region) => region.start < range.end) + 1;
  let first = after;
  while (first > 0 && (regions[first - 1]?.end ?? 0) > range.start) first--;

  for (const region of regions.slice(after)) {
    region.start += growth;
    region.end += growth;
  }
  const overlapped = regions.slice(first, after);
  regions.splice(first, overlapped.length, {
    start: Math.min(range.start, overlapped[0]?.start ?? range.start),
    end: Math.max(range.end, overlapped.at(-1)?.end ?? range.end) + growth,
    growth: overlapped.reduce((sum, region) => sum + region.growth, growth),
  });
}

/** Where the text that is now at `range` began before a sequence, or undefined if that touched it. */
export function startBeforeSequence(sequence: readonly Overwrite[], range: Range): number | undefined {
  let { start } = range;
  for (const overwrite of sequence.toReversed()) {
    const writtenEnd = overwrite.range.start + overwrite.inserted.length;
    if (start >= writtenEnd) start += overwrite.range.end - writtenEnd;
    else if (start + range.end - range.start > overwrite.range.start) return undefined;
  }
  return start;
}
