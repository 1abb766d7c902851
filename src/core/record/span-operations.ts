import { coarsenSplices, narrowSplice } from "../change/narrow.ts";
import type { Splice } from "../change/splice.ts";
import { LIMITS } from "../limits.ts";
import { codePointCounter } from "../text/offsets.ts";
import type { SpanOperation } from "./operations.ts";

/** Splices that lie closer than this on average would outweigh their text, in memory and in the database. */
const MIN_UNITS_PER_SPLICE = 32;

/** A change as it is stored, and as the tx/2 record that Postgres spells out from that. */
export interface SpanRecord {
  splices: Splice[];
  /** For each splice, the code-point offset of the span that it starts; undefined if it goes on with the last. */
  spanStarts: (number | undefined)[];
  operations: SpanOperation[];
}

/** Where there are more splices than a record may have operations, the nearest share a span. */
export function spanRecord(text: string, change: readonly Splice[]): SpanRecord {
  const narrowed = change.flatMap((splice) => narrowSplice(text, splice));
  const splices = boundSplices(text, narrowed);
  const spans = coarsenSplices(text, splices, LIMITS.operations);
  const operations = spanOperations(text, spans);

  let [spanIndex, growth, isFirst] = [0, 0, true];
  const spanStarts = splices.map((splice) => {
    const start = isFirst ? operations[spans.length - 1 - spanIndex]?.start : undefined;
    const span = spans[spanIndex] ?? splice;
    growth += growthOf(splice);
    isFirst = endOf(splice) === endOf(span) && growth === growthOf(span);
    if (isFirst) [spanIndex, growth] = [spanIndex + 1, 0];
    return start;
  });
  return { splices, spanStarts, operations };
}

/** The same change, in no more splices than a text of this size may keep for one version. */
export function boundSplices(text: string, splices: readonly Splice[]): Splice[] {
  return coarsenSplices(text, splices, Math.max(LIMITS.operations, Math.floor(text.length / MIN_UNITS_PER_SPLICE)));
}

/** Splices as tx/2 spans. They descend, so that none shifts the next. A transaction needs at least one. */
export function spanOperations(text: string, splices: readonly Splice[]): SpanOperation[] {
  const pointOf = codePointCounter(text);
  return (splices.length > 0 ? splices : [{ at: 0, removed: "", inserted: "" }])
    .map(({ at, removed, inserted }): SpanOperation => {
      const [start, end] = [pointOf(at), pointOf(at + removed.length)];
      return { op: "span", start, end, expected_text: removed, replace: inserted };
    })
    .reverse();
}

function endOf({ at, removed }: Splice): number {
  return at + removed.length;
}

function growthOf({ removed, inserted }: Splice): number {
  return inserted.length - removed.length;
}
