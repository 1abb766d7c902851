import type { Range } from "../text/offsets.ts";
import type { Splice } from "./splice.ts";

export function rangeOf({ at, removed }: Splice): Range {
  return { start: at, end: at + removed.length };
}

/** Overlapping, or a point strictly inside the other. Abutting is no touch. */
export function touches(a: Range, b: Range): boolean {
  return a.start < b.end && b.start < a.end;
}

/** Carries places in a text across one change to it. */
export interface Mapping {
  touches(range: Range): boolean;
  /** The splices that touch or abut the range. */
  near(range: Range): Splice[];
  /** Where an offset goes. `side` puts it before or after text inserted at it, or in place of text around it. */
  offset(at: number, side: "before" | "after"): number;
  /** Where a range goes. It takes in the splices that touch it and leaves out those that abut it. */
  range(range: Range): Range;
}

export function mappingOf(splices: readonly Splice[]): Mapping {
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

  return {
    offset,
    touches(range: Range): boolean {
      const next = ranges[countBefore(range.start, "after")];
      return next !== undefined && touches(range, next);
    },
    near({ start, end }: Range): Splice[] {
      let last = countBefore(end, "after");
      if ((ranges[last]?.start ?? Infinity) <= end) last++;
      return splices.slice(countBefore(start - 1, "after"), last);
    },
    range: ({ start, end }) => ({
      start: offset(start, "after", "before"),
      end: offset(end, start === end ? "after" : "before", "after"),
    }),
  };
}
