import { rangeOf, type Splice } from "../change/splice.ts";
import type { Warning } from "../diagnose/warnings.ts";
import type { CopyFilter } from "../search/copies.ts";
import { selectSymbol } from "../symbols/select-symbol.ts";
import { deletionRange, editableRange, lineAfter } from "../symbols/symbol-range.ts";
import { type DocumentSymbol, type Outline, WHOLE_FILE } from "../symbols/symbols.ts";
import { BOM } from "../text/canonical.ts";
import { contentLineStart, lineEnd } from "../text/lines.ts";
import type { Range } from "../text/offsets.ts";
import { hasPattern, type ProjectEdit } from "./edit.ts";
import type { EditRefusal } from "./edit-failure.ts";
import type { Finder, Finders, Place } from "./finders.ts";
import { copyFilter, explainMatch, locateMatch } from "./locate-match.ts";

/** An edit placed in the text at its rev. */
export interface ResolvedEdit {
  index: number | null;
  /** What others must have left alone: each copy of its match, or its symbol. */
  footprints: Range[];
  splices: Splice[];
  /** An `expected_count`, which must hold in the current text too. */
  counted?: { finder: Finder; filter: CopyFilter; expected: number };
  warning?: Warning;
}

/** A text, with what its edits need in order to find their places. */
export interface EditedText {
  text: string;
  outline: Outline | undefined;
  /** Its comments and strings, if an edit has `code_only`. */
  prose: readonly Range[] | undefined;
  finders: Finders;
}

export function resolveEdit(
  { text, outline, prose, finders }: EditedText,
  edits: ProjectEdit[],
  edit: ProjectEdit,
  index: number,
): { ok: true; edit: ResolvedEdit } | { ok: false; refusal: EditRefusal } {
  // A glob's edit, in a file where only its others have places.
  if (edit.expected_count === 0) return { ok: true, edit: { index, footprints: [], splices: [] } };
  const selection = selectSymbol(text, outline, edit.symbol ?? WHOLE_FILE);
  if (!selection.ok) {
    const { code, detail, syntax_error_line } = selection;
    return { ok: false, refusal: { code, failure_detail: detail, ...(syntax_error_line && { syntax_error_line }) } };
  }
  const { symbol } = selection;
  if (!hasPattern(edit)) return { ok: true, edit: { index, ...symbolEdit(text, symbol, edit, index) } };

  const finder = finders.of(edit);
  const filter = copyFilter(text, edit, symbol.kind === "file" ? undefined : editableRange(text, symbol), prose);
  const search = { edit, finder, filter };
  const copies = locateMatch(text, search);
  if (copies === undefined) return { ok: false, refusal: explainMatch(text, search, edits.with(index, {})) };
  const expected = edit.expected_count;
  const splices = copies.map((copy) => matchSplice(text, copy, edit));
  const counted = expected === undefined ? undefined : { finder, filter, expected };
  return { ok: true, edit: { index, footprints: copies, splices, counted } };
}

function matchSplice(text: string, copy: Place, edit: ProjectEdit): Splice {
  if (edit.insert_before) return lineInsertion(text, contentLineStart(text, copy.start), edit.insert_before);
  if (edit.insert_after)
    return lineInsertion(text, lineEnd(text, Math.max(copy.start, copy.end - 1)) + 1, edit.insert_after);
  return replacement(text, copy, copy.expanded?.() ?? edit.replace ?? "");
}

function symbolEdit(
  text: string,
  symbol: DocumentSymbol,
  edit: ProjectEdit,
  index: number,
): Omit<ResolvedEdit, "index"> {
  const lines = edit.insert_before || edit.insert_after;
  if (!lines) {
    const range = edit.delete ? deletionRange(text, symbol) : editableRange(text, symbol);
    return { footprints: [range], splices: [replacement(text, range, edit.replace_symbol ?? "")] };
  }
  const splice = lineInsertion(text, edit.insert_before ? lineAbove(text, symbol) : lineAfter(text, symbol), lines);
  const warning = indentWarning(text, symbol, lines, index);
  return { footprints: [{ start: splice.at, end: splice.at }], splices: [splice], warning };
}

function lineAbove(text: string, symbol: DocumentSymbol): number {
  const start = contentLineStart(text, symbol.commentStart);
  // `#![` starts a Rust attribute.
  const hasShebang = symbol.kind === "file" && text.startsWith("#!", start) && text[start + 2] !== "[";
  return hasShebang ? lineEnd(text, start) + 1 : start;
}

function replacement(text: string, { start, end }: Range, inserted: string): Splice {
  const doublesBom = start === 1 && text[0] === BOM && inserted[0] === BOM;
  return { at: start, removed: text.slice(start, end), inserted: doublesBom ? inserted.slice(1) : inserted };
}

function lineInsertion(text: string, offset: number, lines: string): Splice {
  const at = Math.min(offset, text.length);
  const separator = at > contentLineStart(text, at) ? "\n" : "";
  return replacement(text, { start: at, end: at }, `${separator}${lines}${lines.endsWith("\n") ? "" : "\n"}`);
}

function indentWarning(text: string, symbol: DocumentSymbol, lines: string, index: number): Warning | undefined {
  const indentOf = (from: string): string | undefined => /^([ \t]*)\S/m.exec(from)?.[1];
  const given = indentOf(lines);
  const wanted = indentOf(text.slice(contentLineStart(text, symbol.markerStart ?? symbol.start), symbol.end));
  if (symbol.kind === "file" || given === undefined || given === wanted) return undefined;
  const shown = (indent: string = ""): string => JSON.stringify(indent.slice(0, 40));
  const detail = `Edit ${index} is indented by ${shown(given)} and its symbol by ${shown(wanted)}. It was added as sent.`;
  return { code: "indent_mismatch", detail, change_id: null };
}

/** In strict JSON, deleting the last members of a container also takes the comma before them. */
export function dropDanglingCommas(text: string, edits: ResolvedEdit[], deletions: ResolvedEdit[]): void {
  const removals = deletions.flatMap((edit) => edit.splices.map(rangeOf));
  const startOfRemovalEndingAt = new Map(removals.map(({ start, end }) => [end, start]));
  const insertions = edits.flatMap((edit) => edit.splices.filter(({ inserted }) => inserted !== ""));
  const closer = /\s*[}\]]/y;
  const comma = /,[ \t]*/y;
  for (const edit of deletions) {
    const [splice] = edit.splices;
    if (splice === undefined || splice.removed === "") continue;
    closer.lastIndex = rangeOf(splice).end;
    if (!closer.test(text)) continue;

    let at = splice.at;
    while (at > 0 && (startOfRemovalEndingAt.has(at) || /\s/.test(text.charAt(at - 1)))) {
      at = startOfRemovalEndingAt.get(at) ?? at - 1;
    }
    const isRewritten = insertions.some((other) => rangeOf(other).end >= at && other.at < closer.lastIndex);
    comma.lastIndex = at - 1;
    const removed = comma.exec(text)?.[0];
    if (removed && !isRewritten) edit.splices.unshift({ at: at - 1, removed, inserted: "" });
  }
}
