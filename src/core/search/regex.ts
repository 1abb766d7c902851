import { bomLength } from "../text/canonical.ts";
import { lineEnd, startsLine } from "../text/lines.ts";
import { advanceCodePoints, type Range } from "../text/offsets.ts";
import { type CopyFilter, isWholeWord, proseEnd } from "./copies.ts";
import type { Regex } from "./regex-engine.ts";

/** A search reads a longer line in overlapping windows, so a longer match may be cut short or missed. */
const LONGEST_SEARCHED_MATCH = 2048;
/** What starting the engine costs, in characters. */
const FIND_OVERHEAD = 2;

interface RegexMatch extends Range {
  /** The start and end of each group, from group 0, or -1. */
  offsets: number[];
}

export interface Scan {
  /** Characters charged to the budget. */
  spent: number;
  /** Where to resume, if the budget ran out before the end. */
  stoppedAt: number | undefined;
}

interface RegexBudget {
  chars: number;
  /** Always get on, even past the budget, at the price of missing very long matches. An edit may miss none. */
  resumable: boolean;
}

/** How many characters a regex may step through, for so many operations of its engine at worst. */
export function charsWithin(operations: number, regex: Regex): number {
  return Math.floor(operations / Math.max(8, regex.size));
}

/** Visits matches that do not overlap until `visit` returns false. As in sed, no empty one directly follows another. */
export function scanRegex(
  text: string,
  regex: Regex,
  filter: CopyFilter,
  budget: RegexBudget,
  visit: (match: RegexMatch) => boolean,
): Scan {
  const { within = { start: 0, end: text.length }, startsIn = within } = filter;
  const from = Math.max(bomLength(text), within.start, startsIn.start);
  // No line starts after a final LF.
  const textEnd = startsLine(text, text.length) ? text.length - 1 : text.length;
  const lastStart = Math.min(textEnd, within.end, filter.startsIn ? startsIn.end - 1 : within.end);
  let [spent, limit, previousEnd] = [0, -1, -1];

  for (let at = from; at <= lastStart; ) {
    if (at > limit) limit = regex.spansLines ? text.length : lineEnd(text, at);
    const reach = Math.min(limit, within.end);
    const end = budget.resumable ? Math.min(reach, at + 2 * LONGEST_SEARCHED_MATCH) : reach;
    const allowance = budget.resumable ? Infinity : budget.chars - spent;
    const found = regex.find(text, { start: at, end, limit, allowance });
    // Even a find that succeeds may read to the end, which makes repeated finds quadratic.
    spent += found.spent + FIND_OVERHEAD;
    if (!budget.resumable && spent > budget.chars) return { spent, stoppedAt: at };

    const match = matchOf(found.offsets);
    if (!match || (end < reach && match.start >= at + LONGEST_SEARCHED_MATCH)) {
      at = end < reach ? advanceCodePoints(text, at + LONGEST_SEARCHED_MATCH - 1, 1) : limit + 1;
      if (spent > budget.chars && at <= lastStart) return { spent, stoppedAt: at };
      continue;
    }
    if (match.start > lastStart) break;
    const onlyTouches = match.end === previousEnd;
    if (spent > budget.chars && match.start > from && !onlyTouches) return { spent, stoppedAt: match.start };

    const next = match.start + ((text.codePointAt(match.start) ?? 0) > 0xffff ? 2 : 1);
    const pastProse = proseEnd(filter.prose, match.start);
    if (onlyTouches || pastProse !== undefined || (filter.wholeWord && !isWholeWord(text, match))) {
      at = pastProse ?? next;
      continue;
    }
    if (!visit(match)) break;
    previousEnd = match.end;
    at = Math.max(match.end, next);
  }
  return { spent, stoppedAt: undefined };
}

function matchOf(offsets: number[] = []): RegexMatch | undefined {
  const [start, end] = offsets;
  return start === undefined || end === undefined ? undefined : { start, end, offsets };
}
