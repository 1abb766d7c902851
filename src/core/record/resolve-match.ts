import { firstOccurrence, type SearchMeter, scanOccurrences } from "../text/occurrences.ts";
import type { Range } from "../text/offsets.ts";
import type { MatchOperation } from "./operations.ts";
import type { Runtime } from "./runtimes.ts";

/** One copy of a match, numbered as `occurrence_index` counts. */
export interface Candidate {
  occurrence_index: number;
  start: number;
}

export type MatchFailure = "match_absent" | "match_ambiguous" | "disambiguation_invalid";

/** Finds the one place that the operation names. */
export function resolveMatch(
  text: string,
  operation: MatchOperation,
  runtime: Runtime,
  meter: SearchMeter,
): Range | MatchFailure {
  const { match, occurrence_index, anchor_before, anchor_after } = operation;
  const rangeOf = ({ start }: Candidate): Range => ({ start, end: start + match.length });
  const hasSelector = occurrence_index !== undefined || Boolean(anchor_before || anchor_after);

  if (!hasSelector || !runtime.enforceSingleton) {
    const [first, second] = selectCopies(text, { match }, runtime, 2, meter);
    if (!first) return "match_absent";
    if (!second) return rangeOf(first);
    if (!hasSelector) return "match_ambiguous";
  }
  const [chosen, rival] = selectCopies(text, operation, runtime, 2, meter);
  if (chosen && !rival) return rangeOf(chosen);
  return firstOccurrence(text, match) === -1 ? "match_absent" : "disambiguation_invalid";
}

type Selectors = Pick<MatchOperation, "match" | "occurrence_index" | "anchor_before" | "anchor_after">;

/** The first `limit` copies that pass every selector. */
export function selectCopies(
  text: string,
  selectors: Selectors,
  runtime: Runtime,
  limit: number,
  meter?: SearchMeter,
): Candidate[] {
  const { match, occurrence_index: wanted, anchor_before, anchor_after } = selectors;
  const anchorAt = anchor_before ? firstOccurrence(text, anchor_before, meter) : 0;
  if (anchorAt === -1) return [];
  const earliest = anchorAt + (anchor_before?.length ?? 0);

  const copies: Candidate[] = [];
  let index = 0;
  let free = 0;
  scanOccurrences(
    text,
    match,
    (start) => {
      if (start < free) return true;
      if (!runtime.overlapAware) free = start + match.length;
      index++;
      if (start >= earliest && index === (wanted ?? index)) copies.push({ occurrence_index: index, start });
      return copies.length < limit && index !== wanted;
    },
    meter,
  );
  // Once one copy has no anchor after it, no later copy has, so the first few decide.
  return copies.filter(
    ({ start }) => !anchor_after || firstOccurrence(text.slice(start + match.length), anchor_after, meter) !== -1,
  );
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
