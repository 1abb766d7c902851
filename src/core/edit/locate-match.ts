import { absentDiagnostic, candidatesDiagnostic, MAX_CANDIDATES } from "../diagnose/diagnostics.ts";
import { type CopyFilter, scanCopies } from "../search/copies.ts";
import { lineCounter, lineEnd, offsetOfLine } from "../text/lines.ts";
import { firstOccurrence } from "../text/occurrences.ts";
import type { Range } from "../text/offsets.ts";
import type { ProjectEdit } from "./edit.ts";
import type { EditRefusal, MatchCode } from "./edit-failure.ts";

export type MatchEdit = ProjectEdit & { match: string };

interface Copies {
  count: number;
  /** The first few, or all that the edit takes. */
  copies: Range[];
}

export function copyFilter(text: string, edit: MatchEdit, within: Range | undefined): CopyFilter {
  const start = edit.line === undefined ? undefined : offsetOfLine(text, edit.line);
  return {
    within,
    startsIn: start === undefined ? undefined : { start, end: lineEnd(text, start) + 1 },
    wholeWord: edit.whole_word,
    overlapping: edit.expected_count === undefined,
  };
}

export function findCopies(text: string, match: string, filter: CopyFilter, keep: number = MAX_CANDIDATES): Copies {
  const found: Copies = { count: 0, copies: [] };
  scanCopies(text, match, filter, (copy) => {
    if (found.count++ < keep) found.copies.push(copy);
    return true;
  });
  return found;
}

/** The copies that the edit takes. `occurrence_index` counts among those that its other selectors leave. */
export function locateMatch(text: string, edit: MatchEdit, filter: CopyFilter): Range[] | undefined {
  const { match, expected_count: expected = 1, occurrence_index: index } = edit;
  const copies: Range[] = [];
  let seen = 0;
  scanCopies(text, match, filter, (copy) => {
    if (++seen >= (index ?? 0)) copies.push(copy);
    return seen < (index ?? expected + 1);
  });
  return copies.length === expected ? copies : undefined;
}

/** Why `locateMatch` found nothing to take. `edits` are the others of the file, each at its index. */
export function explainMatch(text: string, edit: MatchEdit, filter: CopyFilter, edits: ProjectEdit[]): EditRefusal {
  const { match, expected_count: expected, occurrence_index: index } = edit;
  const list = (code: MatchCode, found: Copies, advice?: string): EditRefusal =>
    listCopies(text, match, code, found, advice);
  const selected = findCopies(text, match, filter);
  if (selected.count > 0) {
    if (expected !== undefined) return list("count_mismatch", selected, countAdvice(expected, selected.count));
    if (index === undefined) return list("match_ambiguous", selected, "line, symbol or expected_count also work.");
    return list("disambiguation_invalid", selected, `There is no occurrence_index ${index}.`);
  }

  const inSymbol = findCopies(text, match, { within: filter.within, overlapping: true });
  const anywhere = inSymbol.count > 0 ? inSymbol : findCopies(text, match, { overlapping: true });
  const source = inSymbol.count > 0 ? -1 : edits.findIndex((other) => writes(other, match));
  if (source !== -1 && anywhere.count === 0) {
    const failure_detail = `The match exists only in what edit ${source} writes. All edits see the text at rev: fold this one into that one.`;
    return { code: "depends_on_edit", failure_detail, other_edit_index: source };
  }
  if (inSymbol.count > 0) {
    const onLine = findCopies(text, match, { ...filter, wholeWord: false }).count > 0;
    const cause = onLine
      ? "No copy is a whole word: drop whole_word."
      : `No copy starts on line ${edit.line}: drop line.`;
    return list(expected === undefined ? "disambiguation_invalid" : "count_mismatch", inSymbol, cause);
  }
  const { detail, diagnostic } = absentDiagnostic(text, match, filter.within);
  const code = expected === undefined ? "match_absent" : "count_mismatch";
  const [outside] = anywhere.copies;
  const failure_detail = outside ? outsideAdvice(lineCounter(text)(outside.start)) : detail;
  return { code, failure_detail, diagnostic: { ...diagnostic, code } };
}

function outsideAdvice(line: number): string {
  return `The match occurs on line ${line}, but not within the symbol, which leaves out the comments around it and its last line end. Change or drop symbol, or send text from inside it, such as any in near_misses.`;
}

function countAdvice(expected: number, count: number): string {
  return `expected_count is ${expected}, but there ${count === 1 ? "is 1 copy" : `are ${count} copies`}. Search for them, then correct the count or narrow the match.`;
}

export function listCopies(
  text: string,
  match: string,
  code: MatchCode,
  found: Copies,
  advice: string = "",
): EditRefusal {
  const candidates = found.copies.map(({ start }, at) => ({ occurrence_index: at + 1, start }));
  const { detail, diagnostic } = candidatesDiagnostic(text, match, code, candidates, found.count);
  return { code, failure_detail: code === "count_mismatch" ? advice : `${detail} ${advice}`, diagnostic };
}

function writes(edit: ProjectEdit, match: string): boolean {
  const texts = [edit.replace, edit.replace_symbol, edit.insert_before, edit.insert_after];
  return texts.some((written) => written !== undefined && firstOccurrence(written, match) !== -1);
}
