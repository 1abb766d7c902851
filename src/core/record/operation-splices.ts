import { narrowSplice } from "../change/narrow.ts";
import type { Splice } from "../change/splice.ts";
import type { AppliedOperation } from "./applied-operation.ts";
import { inTextOrder, type ScopeRun } from "./apply.ts";

/** A touched stretch of the buffer, and how much longer it is than it was. */
interface Region {
  start: number;
  end: number;
  growth: number;
}

/**
 * What the steps did, as splices of the original text. Unlike the net change that `composeSplices` gives,
 * steps that do not overlap keep a splice each, by which a rebase knows an edit that was already made.
 */
export function stepSplices(text: string, runs: ScopeRun[]): Splice[] {
  return inTextOrder(runs).flatMap(({ scope, original, buffer, steps }) => {
    const regions: Region[] = [];
    for (const step of steps) touch(regions, step);
    let shift = 0;
    return regions.flatMap(({ start, end, growth }) => {
      const at = start - shift;
      shift += growth;
      const removed = original.slice(at, end - shift);
      return narrowSplice(text, { at: scope.range.start + at, removed, inserted: buffer.text.slice(start, end) });
    });
  });
}

// Regions that only abut stay apart: merged, they would conflict with a rival's insertion between them.
// An insertion goes before a deletion at the same point, which is what spans in descending order mean.
function touch(regions: Region[], { range, change }: AppliedOperation): void {
  const growth = change.replace.length - (range.end - range.start);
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
