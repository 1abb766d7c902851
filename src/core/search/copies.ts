import { scanOccurrences } from "../text/occurrences.ts";
import type { Range } from "../text/offsets.ts";

/** What words are made of, in any script. JavaScript and RE2 both take this inside a class. */
export const WORD_CHARS = String.raw`\p{L}\p{M}\p{N}_`;

const WORD = `[${WORD_CHARS}]`;
const INSIDE_WORD = new RegExp(`(?<=${WORD})(?=${WORD})`, "uy");
const WORD_EDGE = new RegExp(`(?<=${WORD})(?!${WORD})|(?<!${WORD})(?=${WORD})`, "uy");

export interface CopyFilter {
  wholeWord?: boolean;
  /** Copies lie wholly inside it. */
  within?: Range;
  /** Copies start inside it. */
  startsIn?: Range;
  /** Comments and strings, in order. No copy starts inside one. */
  prose?: readonly Range[];
  overlapping?: boolean;
}

/** Whether neither end of the range cuts a word, in any script. */
export function isWholeWord(text: string, { start, end }: Range): boolean {
  return [start, end].every((edge) => {
    INSIDE_WORD.lastIndex = edge;
    return !INSIDE_WORD.test(text);
  });
}

/** Whether a word starts or ends at the offset, in any script. */
export function isWordBoundary(text: string, offset: number): boolean {
  WORD_EDGE.lastIndex = offset;
  return WORD_EDGE.test(text);
}

/** Where the comment or string that holds the offset ends, if one does. */
export function proseEnd(prose: readonly Range[] | undefined, offset: number): number | undefined {
  for (let low = 0, high = prose?.length ?? 0; low < high; ) {
    const middle = (low + high) >> 1;
    const { start = 0, end = 0 } = prose?.[middle] ?? {};
    if (offset < start) high = middle;
    else if (offset >= end) low = middle + 1;
    else return end;
  }
  return undefined;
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
    if (proseEnd(filter.prose, copy.start) !== undefined) return true;
    if (!filter.overlapping) free = copy.end;
    return visit(copy);
  });
}
