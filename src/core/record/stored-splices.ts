import { coarsenSplices } from "../change/narrow.ts";
import { type Change, placesOf, type Splice } from "../change/splice.ts";
import { LIMITS } from "../limits.ts";
import { codePointCounter } from "../text/offsets.ts";

/** Splices that lie closer than this on average would outweigh their text, in memory and in the database. */
const MIN_UNITS_PER_SPLICE = 32;

/** The same change, in no more splices than a text of this size may keep for one version. */
export function boundSplices(text: string, splices: Change): Splice[] {
  return coarsenSplices(text, splices, Math.max(LIMITS.operations, Math.floor(text.length / MIN_UNITS_PER_SPLICE)));
}

/**
 * How splices, none of them empty, become the spans of a tx/2 record: for each, the code-point offset of the span that
 * it starts. Where there are more than a record may have operations, the nearest share a span, and give undefined.
 */
export function spanStarts(text: string, splices: Change): (number | undefined)[] {
  const spans = Array.from(placesOf(coarsenSplices(text, splices, LIMITS.operations)));
  const pointOf = codePointCounter(text);
  let [spanIndex, isFirst] = [0, true];
  return Array.from(placesOf(splices), ({ from, to }) => {
    const start = isFirst ? pointOf(from.start) : undefined;
    const span = spans[spanIndex];
    isFirst = from.end === span?.from.end && to.end === span.to.end;
    if (isFirst) spanIndex++;
    return start;
  });
}
