import { scanOccurrences } from "../text/occurrences.ts";
import type { Range } from "../text/offsets.ts";

const INSIDE_WORD = /(?<=[\p{L}\p{M}\p{N}_])(?=[\p{L}\p{M}\p{N}_])/uy;

export interface CopyFilter {
  wholeWord?: boolean;
  /** Copies lie wholly inside it. */
  within?: Range;
  /** Copies start inside it. */
  startsIn?: Range;
  overlapping?: boolean;
}

/** Whether neither end of the range cuts a word, in any script. */
export function isWholeWord(text: string, { start, end }: Range): boolean {
  return [start, end].every((edge) => {
    INSIDE_WORD.lastIndex = edge;
    return !INSIDE_WORD.test(text);
  });
}

/** Visits copies of `needle` until `visit` returns false. Search and `expected_count` both count with this. */
export function scanCopies(text: string, needle: string, filter: CopyFilter, visit: (copy: Range) => boolean): void {
  const { within = { start: 0, end: text.length }, startsIn = within } = filter;
  const from = Math.max(within.start, startsIn.start);
  const to = Math.min(within.end, startsIn.end - 1 + needle.length);
  let free = from;
  scanOccurrences(text.slice(from, to), needle, (found) => {
    const copy = { start: from + found, end: from + found + needle.length };
    if (copy.start < free || (filter.wholeWord && !isWholeWord(text, copy))) return true;
    if (!filter.overlapping) free = copy.end;
    return visit(copy);
  });
}
