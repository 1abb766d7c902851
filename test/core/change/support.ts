import * as fc from "fast-check";
import { expect } from "vitest";
import { type Change, rangeOf, type Splice } from "../../../src/core/change/splice.ts";

export const smallText = fc.string({ unit: fc.constantFrom("a", "b", "\n", "a\n", "c\n", "😀"), maxLength: 10 });

/** Any change of `text`, with splices that may abut or share a point. */
export function changeOf(text: string): fc.Arbitrary<Splice[]> {
  const inserted = fc.string({ unit: fc.constantFrom("a", "x", "\n", "a\n", "y\n"), maxLength: 3 });
  const step = fc.record({ skip: fc.nat(5), take: fc.constantFrom(0, 0, 1, 2, 4), inserted });
  return fc.array(step, { maxLength: 4 }).map((steps) => {
    let reached = 0;
    return steps.flatMap(({ skip, take, inserted }) => {
      const at = Math.min(text.length, reached + skip);
      const removed = text.slice(at, at + take);
      reached = at + removed.length;
      return removed === inserted ? [] : [{ at, removed, inserted }];
    });
  });
}

/** The splices are in order, and each removes what the text has there. */
export function expectFits(text: string, change: Change) {
  let reached = 0;
  for (const splice of change) {
    expect(splice.at).toBeGreaterThanOrEqual(reached);
    reached = rangeOf(splice).end;
    expect(reached).toBeLessThanOrEqual(text.length);
    expect(text.slice(splice.at, reached)).toBe(splice.removed);
  }
}
