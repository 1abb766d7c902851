import type { Candidate } from "../record/resolve-match.ts";
import { codePointName } from "../text/encoding.ts";
import { lineCounter } from "../text/lines.ts";
import { countCopies, indexOfCopy } from "../text/occurrences.ts";
import { advanceCodePoints, codePointCounter, type Range, utf8Length } from "../text/offsets.ts";
import { findNearMisses } from "./near-miss/find.ts";
import type { Diagnosis } from "./verdict.ts";

// Offsets and lines are those of the whole buffer, and nothing outside `within` is quoted.

export const MAX_CANDIDATES = 5;
const CANDIDATE_CONTEXT_POINTS = 40;
const CONTEXT_POINTS = 256;
const CONTEXT_LEAD_POINTS = 64;
/** JSON bytes for the text of all near misses together. */
const NEAR_MISS_BYTES = 16 * 1024;

/** A scope's buffer, placed in `text` so that offsets come out as its operations count them. */
export interface View {
  text: string;
  within: Range;
}

interface NearMiss {
  start: number;
  end: number;
  line: number;
  /** Null where it is too long to quote. */
  text: string | null;
  difference: string;
  /** Present where `text` alone would be ambiguous. */
  occurrence_index?: number;
}

/** The diagnosis of a failure at offset `at`. */
export function located(
  buffer: string,
  { at, within }: { at: number; within: Range },
  code: string,
  detail: string,
  fields: object,
): Diagnosis {
  const start = Math.max(within.start, advanceCodePoints(buffer, at, -CONTEXT_LEAD_POINTS));
  const end = Math.min(within.end, advanceCodePoints(buffer, start, CONTEXT_POINTS));
  const pointOf = codePointCounter(buffer);
  const context = { start: pointOf(start), end: pointOf(end), text: buffer.slice(start, end) };
  return {
    detail,
    diagnostic: {
      validation_stage: "transaction_applicability",
      code,
      failure_context: { buffer_stage: "original", ...context },
      ...fields,
    },
  };
}

export function absentDiagnostic(
  buffer: string,
  match: string,
  within: Range = { start: 0, end: buffer.length },
): Diagnosis {
  const searched = buffer.slice(within.start, within.end);
  const ranges = findNearMisses(searched, match);
  const [pointOf, lineOf] = [codePointCounter(buffer), lineCounter(buffer)];
  let bytesLeft = NEAR_MISS_BYTES;
  const near_misses = ranges.map((range): NearMiss => {
    const text = searched.slice(range.start, range.end);
    const start = within.start + range.start;
    const bytes = utf8Length(JSON.stringify(text));
    const fits = bytes <= bytesLeft;
    if (fits) bytesLeft -= bytes;
    return {
      start: pointOf(start),
      end: pointOf(start + text.length),
      line: lineOf(start),
      text: fits ? text : null,
      difference: firstDifference(match, text, (offset) => lineOf(start + offset)),
      ...(countCopies(searched, text) > 1 && { occurrence_index: indexOfCopy(searched, text, range.start) }),
    };
  });
  const at = within.start + (ranges[0]?.start ?? 0);
  return located(buffer, { at, within }, "match_absent", absentDetail(near_misses[0]), { near_misses });
}

function absentDetail(nearest: NearMiss | undefined): string {
  if (!nearest)
    return "The match does not occur, and nothing like it was found. Read the text and copy from it exactly.";
  const advice =
    nearest.text === null
      ? "It is too long to quote: correct that, or send a shorter match."
      : "If it is the place you mean, send near_misses[0].text as the match.";
  return `The match does not occur. The nearest text starts on line ${nearest.line}. ${nearest.difference} ${advice}`;
}

function firstDifference(match: string, text: string, lineOf: (offset: number) => number): string {
  let at = 0;
  while (at < match.length && match.codePointAt(at) === text.codePointAt(at)) at++;
  return `On line ${lineOf(at)} the text has ${nameAt(text, at)} where the match has ${nameAt(match, at)}.`;
}

const BLANK_NAMES: Record<string, string> = { "\t": "tab", "\n": "line end", " ": "space", "\u00A0": "no-break space" };

function nameAt(text: string, offset: number): string {
  const point = text.codePointAt(offset);
  if (point === undefined) return "nothing more";
  const char = String.fromCodePoint(point);
  const name = BLANK_NAMES[char] ?? (/[\p{C}\p{Z}]/u.test(char) ? "invisible" : char);
  return `${codePointName(char)} (${name})`;
}

/** Lists the first few `candidates`, of `count` copies in all. */
export function candidatesDiagnostic(
  buffer: string,
  code: string,
  candidates: Candidate[],
  count: number,
  within: Range = { start: 0, end: buffer.length },
): Diagnosis {
  const [pointOf, lineOf] = [codePointCounter(buffer), lineCounter(buffer)];
  const listed = candidates.slice(0, MAX_CANDIDATES).map(({ occurrence_index, start, end }) => ({
    occurrence_index,
    start: pointOf(start),
    end: pointOf(end),
    line: lineOf(start),
    before: buffer.slice(Math.max(within.start, advanceCodePoints(buffer, start, -CANDIDATE_CONTEXT_POINTS)), start),
    after: buffer.slice(end, Math.min(within.end, advanceCodePoints(buffer, end, CANDIDATE_CONTEXT_POINTS))),
  }));
  const lines = listed.map((candidate) => candidate.line).join(", ") + (count > listed.length ? ", ..." : "");
  const where = listed.length === 0 ? "" : ` (${listed.length === 1 ? "line" : "lines"} ${lines})`;
  const detail = `The match occurs ${count === 1 ? "once" : `${count} times`}${where}. Send the occurrence_index of the candidate you mean, or a longer match.`;
  const at = candidates[0]?.start ?? within.start;
  return located(buffer, { at, within }, code, detail, { occurrence_count: count, candidates: listed });
}
