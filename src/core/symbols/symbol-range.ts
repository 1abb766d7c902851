import { contentLineStart, lineEnd } from "../text/lines.ts";
import type { Range } from "../text/offsets.ts";
import type { DocumentSymbol } from "./symbols.ts";

const ONLY_PUNCTUATION_OR_COMMENT = /^[ \t,;]*(?:$|#|\/\/|\/\*(?:(?!\*\/).)*\*\/[ \t]*$)/;

/** What `read` shows of a symbol and `replace_symbol` replaces. */
export function editableRange(text: string, symbol: DocumentSymbol): Range {
  return { start: withIndent(text, symbol.start), end: symbol.end };
}

/** The comment attached above the symbol, with its indent and without its final LF. */
export function leadingComment(text: string, symbol: DocumentSymbol): string {
  return text.slice(withIndent(text, symbol.commentStart), symbol.markerStart ?? symbol.start).trimEnd();
}

/** The start of the line below the symbol, or the end of the text. */
export function lineAfter(text: string, { end }: DocumentSymbol): number {
  return text[end - 1] === "\n" && text[end] !== "\n" ? end : Math.min(text.length, lineEnd(text, end) + 1);
}

/** A symbol's lines and attached comment. If other code shares those lines, only the symbol and its comma. */
export function deletionRange(text: string, symbol: DocumentSymbol): Range {
  const start = contentLineStart(text, symbol.commentStart);
  const end = lineAfter(text, symbol);
  const startsLine = text.slice(start, symbol.commentStart).trim() === "";
  const rest = text.slice(symbol.end, end).trimEnd();
  if (startsLine && ONLY_PUNCTUATION_OR_COMMENT.test(rest)) return { start, end };
  const comma = /^[ \t]*,[ \t]*/.exec(rest)?.[0] ?? "";
  return { start: symbol.commentStart, end: symbol.end + comma.length };
}

function withIndent(text: string, offset: number): number {
  const start = contentLineStart(text, offset);
  return /^[ \t]*$/.test(text.slice(start, offset)) ? start : offset;
}
