import type { Splice } from "../change/splice.ts";
import { codePointCounter } from "../text/offsets.ts";
import type { SpanOperation } from "./operations.ts";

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
