import { advanceCodePoints, codePointLength, type Range } from "../text/offsets.ts";

const PIECE_POINTS = 4096;

interface Piece {
  text: string;
  points: number;
}

/**
 * The text between operations, in pieces that know their code-point count. An edit or an
 * offset conversion reads a piece or two, so only a search ever pays for the whole text.
 */
export class TextBuffer {
  #pieces: Piece[];
  #joined: string | undefined;

  constructor(text: string) {
    this.#pieces = cut(text);
    this.#joined = text;
  }

  get text(): string {
    this.#joined ??= this.#pieces.map((piece) => piece.text).join("");
    return this.#joined;
  }

  get points(): number {
    return this.#pieces.reduce((sum, piece) => sum + piece.points, 0);
  }

  /** The offset of code point number `point`, stopping at the ends. */
  offsetOf(point: number): number {
    let offset = 0;
    let left = Math.max(0, point);
    for (const { text, points } of this.#pieces) {
      if (left <= points) return offset + advanceCodePoints(text, 0, left);
      offset += text.length;
      left -= points;
    }
    return offset;
  }

  pointOf(offset: number): number {
    const { index, start } = this.#locate(offset);
    const before = this.#pieces.slice(0, index).reduce((sum, piece) => sum + piece.points, 0);
    return before + codePointLength(this.#pieces[index]?.text.slice(0, offset - start) ?? "");
  }

  /** The text in `[start, end)`, stopping at the ends. */
  slice(start: number, end: number): string {
    const from = Math.max(0, start);
    const around = this.#around({ start: from, end });
    return around.text.slice(from - around.start, end - around.start);
  }

  replace(range: Range, replacement: string): void {
    const { text, start, index, count } = this.#around(range);
    const edited = text.slice(0, range.start - start) + replacement + text.slice(range.end - start);
    this.#pieces.splice(index, count, ...cut(edited));
    this.#joined = undefined;
  }

  /** The run of pieces that holds `range`. */
  #around(range: Range): { text: string; start: number; index: number; count: number } {
    const { index, start } = this.#locate(range.start);
    const run = this.#pieces.slice(index, this.#locate(range.end).index + 1);
    return { text: run.map((piece) => piece.text).join(""), start, index, count: run.length };
  }

  #locate(offset: number): { index: number; start: number } {
    let index = 0;
    let start = 0;
    for (const { text } of this.#pieces) {
      if (offset <= start + text.length) break;
      start += text.length;
      index++;
    }
    return { index, start };
  }
}

function cut(text: string): Piece[] {
  const pieces: Piece[] = [];
  for (let start = 0; start < text.length; ) {
    const end = advanceCodePoints(text, start, PIECE_POINTS);
    const piece = text.slice(start, end);
    pieces.push({ text: piece, points: end < text.length ? PIECE_POINTS : codePointLength(piece) });
    start = end;
  }
  return pieces;
}
