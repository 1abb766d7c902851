import { firstOccurrence, type SearchMeter, scanOccurrences } from "../text/occurrences.ts";
import type { Range } from "../text/offsets.ts";
import type { MatchOperation } from "./operations.ts";
import type { Runtime } from "./runtimes.ts";
import type { Resolution } from "./scopes.ts";

/** One copy of a match, numbered as `occurrence_index` counts. */
export interface Candidate extends Range {
  occurrence_index: number;
}

export type MatchFailure = "match_absent" | "match_ambiguous" | "disambiguation_invalid";

/** Finds the one place that the operation names. */
export function resolveMatch(
  text: string,
  operation: MatchOperation,
  runtime: Runtime,
  meter: SearchMeter,
): Resolution<MatchFailure> {
  const { match, occurrence_index, anchor_before, anchor_after } = operation;
  const hasSelector = occurrence_index !== undefined || Boolean(anchor_before || anchor_after);

  if (!hasSelector || !runtime.enforceSingleton) {
    const [first, second] = selectCopies(text, { match }, runtime, 2, meter);
    if (!first) return { ok: false, cause: "match_absent" };
    if (!second) return { ok: true, range: { start: first.start, end: first.end } };
    if (!hasSelector) return { ok: false, cause: "match_ambiguous" };
  }
  const [chosen, rival] = selectCopies(text, operation, runtime, 2, meter);
  if (chosen && !rival) return { ok: true, range: { start: chosen.start, end: chosen.end } };
  return { ok: false, cause: firstOccurrence(text, match) === -1 ? "match_absent" : "disambiguation_invalid" };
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
      const end = start + match.length;
      if (!runtime.overlapAware) free = end;
      index++;
      if (start >= earliest && index === (wanted ?? index)) copies.push({ occurrence_index: index, start, end });
      return copies.length < limit && index !== wanted;
    },
    meter,
  );
  // Once one copy has no anchor after it, no later copy has, so the first few decide.
  return copies.filter(({ end }) => !anchor_after || firstOccurrence(text.slice(end), anchor_after, meter) !== -1);
}
