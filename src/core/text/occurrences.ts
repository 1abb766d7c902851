/** `indexOf` costs up to the needle's length per position, so it is trusted only with needles this short. */
const SHORT_NEEDLE = 32;
/** What finding one copy costs, beside comparing one character. */
const STEPS_PER_COPY = 8;

/** Counts the searching that repetitive text makes slow. Passing over text that is nothing like the needle is free. */
export interface SearchMeter {
  steps: number;
}

/**
 * Calls `visit` with the start of every copy of a non-empty `needle`, overlapping
 * ones included, until it returns false. Linear even on periodic text.
 */
export function scanOccurrences(
  text: string,
  needle: string,
  visit: (start: number) => boolean,
  meter: SearchMeter = { steps: 0 },
): void {
  const lead = needle.slice(0, SHORT_NEEDLE);
  let at = text.indexOf(lead);
  if (lead === needle) {
    for (; at !== -1 && visit(at); at = text.indexOf(needle, at + 1)) meter.steps += STEPS_PER_COPY;
    return;
  }
  if (at === -1 || needle.length > text.length) return;

  // Knuth-Morris-Pratt, skipping ahead natively whenever nothing is partly matched.
  const borders = borderLengths(needle);
  let matched = 0;
  while (at !== -1 && at < text.length) {
    meter.steps++;
    matched = extend(needle, borders, matched, text.charCodeAt(at++));
    if (matched === needle.length) {
      if (!visit(at - matched)) return;
      matched = borders[matched - 1] ?? 0;
    }
    if (matched === 0) at = text.indexOf(lead, at);
  }
}

/** The start of the first copy of a non-empty `needle`, or -1. */
export function firstOccurrence(text: string, needle: string, meter?: SearchMeter): number {
  let first = -1;
  scanOccurrences(
    text,
    needle,
    (start) => {
      first = start;
      return false;
    },
    meter,
  );
  return first;
}

/** Overlapping copies count. */
export function countCopies(text: string, match: string, meter?: SearchMeter): number {
  let count = 0;
  scanOccurrences(text, match, () => ++count > 0, meter);
  return count;
}

/** The `occurrence_index` of the copy at `start`. */
export function indexOfCopy(text: string, match: string, start: number, meter?: SearchMeter): number {
  return countCopies(text.slice(0, start + match.length), match, meter);
}

function borderLengths(needle: string): Int32Array {
  const borders = new Int32Array(needle.length);
  for (let at = 1, matched = 0; at < needle.length; at++) {
    matched = extend(needle, borders, matched, needle.charCodeAt(at));
    borders[at] = matched;
  }
  return borders;
}

function extend(needle: string, borders: Int32Array, matched: number, unit: number): number {
  let length = matched;
  while (length > 0 && needle.charCodeAt(length) !== unit) length = borders[length - 1] ?? 0;
  return needle.charCodeAt(length) === unit ? length + 1 : 0;
}
