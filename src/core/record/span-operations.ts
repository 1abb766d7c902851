import { coarsenSplices } from "../change/narrow.ts";
import type { Splice } from "../change/splice.ts";
import { LIMITS } from "../limits.ts";
import { codePointCounter } from "../text/offsets.ts";

/** Splices that lie closer than this on average would outweigh their text, in memory and in the database. */
const MIN_UNITS_PER_SPLICE = 32;

/** The same change, in no more splices than a text of this size may keep for one version. */
export function boundSplices(text: string, splices: readonly Splice[]): Splice[] {
  return coarsenSplices(text, splices, Math.max(LIMITS.operations, Math.floor(text.length / MIN_UNITS_PER_SPLICE)));
}

/**
 * How splices, none of them empty, become the spans of a tx/2 record: for each, the code-point offset of the span that
 * it starts. Where there are more than a record may have operations, the nearest share a span, and give undefined.
 */
export function spanStarts(text: string, splices: readonly Splice[]): (number | undefined)[] {
  const spans = coarsenSplices(text, splices, LIMITS.operations);
  const pointOf = codePointCounter(text);
  let [spanIndex, growth, isFirst] = [0, 0, true];
  return splices.map((splice) => {
    const start = isFirst ? pointOf(splice.at) : undefined;
    const span = spans[spanIndex] ?? splice;
    growth += growthOf(splice);
    isFirst = endOf(splice) === endOf(span) && growth === growthOf(span);
    if (isFirst) [spanIndex, growth] = [spanIndex + 1, 0];
    return start;
  });
}

function endOf({ at, removed }: Splice): number {
  return at + removed.length;
}

function growthOf({ removed, inserted }: Splice): number {
  return inserted.length - removed.length;
}
