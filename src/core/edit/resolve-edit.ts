import type { Splice } from "../change/splice.ts";
import type { Warning } from "../diagnose/warnings.ts";
import type { CopyFilter } from "../search/copies.ts";
import { selectSymbol } from "../symbols/select-symbol.ts";
import { contentLineStart, deletionRange, editableRange, lineAfter } from "../symbols/symbol-range.ts";
import { type DocumentSymbol, type Outline, WHOLE_FILE } from "../symbols/symbols.ts";
import { BOM } from "../text/canonical.ts";
import { lineEnd } from "../text/lines.ts";
import type { Range } from "../text/offsets.ts";
import type { ProjectEdit } from "./edit.ts";
import type { EditRefusal } from "./edit-failure.ts";
import { copyFilter, explainMatch, locateMatch } from "./locate-match.ts";

/** An edit placed in the text at its rev. */
export interface ResolvedEdit {
  index: number | null;
  footprints: Range[];
  splices: Splice[];
  /** An `expected_count`, which must hold in the current text too. */
  counted?: { match: string; filter: CopyFilter; expected: number };
  warning?: Warning;
}

export function resolveEdit(
  text: string,
  outline: Outline | undefined,
  edits: ProjectEdit[],
  edit: ProjectEdit,
  index: number,
): ResolvedEdit | EditRefusal {
  const selection = selectSymbol(text, outline, edit.symbol ?? WHOLE_FILE);
  if (!selection.ok) return { code: selection.code, failure_detail: selection.detail };
  const { symbol } = selection;
  if (edit.match === undefined) return { index, ...symbolEdit(text, symbol, edit, index) };

  const matchEdit = { ...edit, match: edit.match };
  const filter = copyFilter(text, matchEdit, symbol.kind === "file" ? undefined : editableRange(text, symbol));
  const copies = locateMatch(text, matchEdit, filter);
  if (copies === undefined) return explainMatch(text, matchEdit, filter, edits.with(index, {}));
  const expected = edit.expected_count;
  return {
    index,
    footprints: copies,
    splices: copies.map((copy) => matchSplice(text, copy, edit)),
    counted: expected === undefined ? undefined : { match: edit.match, filter, expected },
  };
}

function matchSplice(text: string, copy: Range, edit: ProjectEdit): Splice {
  if (edit.insert_before) return lineInsertion(text, contentLineStart(text, copy.start), edit.insert_before);
  if (edit.insert_after) return lineInsertion(text, lineEnd(text, copy.end - 1) + 1, edit.insert_after);
  return replacement(text, copy, edit.replace ?? "");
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
