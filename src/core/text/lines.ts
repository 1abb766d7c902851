import { bomLength } from "./canonical.ts";
import { runningMeasure } from "./offsets.ts";

export function countNewlines(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at !== -1; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** A final LF ends the last line; it does not start another. */
export function countLines(text: string): number {
  return countNewlines(text) + (text === "" || text.endsWith("\n") ? 0 : 1);
}

/** Converts offsets of `text` to line numbers, from 1. */
export function lineCounter(text: string): (offset: number) => number {
  const newlinesBefore = runningMeasure(text, countNewlines);
  return (offset) => newlinesBefore(offset) + 1;
}

export function lineStart(text: string, offset: number): number {
  return offset === 0 ? 0 : text.lastIndexOf("\n", offset - 1) + 1;
}

/** Like `lineStart`, but a BOM belongs to no line, so that no edit displaces it. */
export function contentLineStart(text: string, offset: number): number {
  return Math.max(lineStart(text, offset), bomLength(text));
}

export function startsLine(text: string, offset: number): boolean {
  return offset === 0 || offset === bomLength(text) || text[offset - 1] === "\n";
}

/** The offset of the LF that ends the line at `offset`, or the end of the text. */
export function lineEnd(text: string, offset: number): number {
  const newline = text.indexOf("\n", offset);
  return newline === -1 ? text.length : newline;
}

/** Where line number `line` starts, or the end of the text if there is no such line. */
export function offsetOfLine(text: string, line: number): number {
  let at = 0;
  for (let passed = 1; passed < line && at < text.length; passed++) at = lineEnd(text, at) + 1;
  return Math.min(at, text.length);
}
