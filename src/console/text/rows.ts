import { lineEnd, lineStart, offsetOfLine } from "../../core/text/lines.ts";
import { advanceCodePoints, type Range } from "../../core/text/offsets.ts";
import { pageWeight } from "./hidden.ts";

/** A longer line takes several rows, so that a page can end within it. */
export const ROW_CHARS = 2000;
const ROWS_PER_PAGE = 600;
const WEIGHT_PER_PAGE = 48_000;

/** One row of a file or a diff. Only the first row of a line has its numbers. */
export interface Row {
  kind: "same" | "removed" | "added" | "note";
  text: string;
  oldLine?: number;
  newLine?: number;
  /** How many unchanged characters of a long line are left out on each side. */
  skipped?: [before: number, after: number];
  /** The changed words. */
  marks?: Range[];
}

/** The room left on one page. */
export class PageRoom {
  #rows = ROWS_PER_PAGE;
  #weight = WEIGHT_PER_PAGE;

  get isFull(): boolean {
    return this.#rows <= 0 || this.#weight <= 0;
  }

  /** The rows from index `first` that fit, and the index of the next if there is one. */
  fill(rows: Iterable<Row>, first = 0): { rows: Row[]; next?: number } {
    const taken: Row[] = [];
    let index = 0;
    for (const row of rows) {
      if (index++ < first) continue;
      if (this.isFull) return { rows: taken, next: index - 1 };
      taken.push(row);
      this.#rows--;
      this.#weight -= pageWeight(row.text);
    }
    return { rows: taken };
  }
}

export function* wrapped(line: Row): Generator<Row> {
  const { kind, text, skipped: [before, after] = [0, 0] } = line;
  let at = 0;
  do {
    const end = advanceCodePoints(text, at, ROW_CHARS);
    const skipped: Row["skipped"] = [at === 0 ? before : 0, end === text.length ? after : 0];
    yield { ...(at === 0 ? line : { kind }), text: text.slice(at, end), skipped };
    at = end;
  } while (at < text.length);
}

/** A place in a file: a line, and which of that line's rows. */
export interface FilePosition {
  line: number;
  part: number;
}

export interface TextPage {
  /** Together they are the exact text: the last row of a line ends with its LF. */
  rows: Row[];
  previous?: FilePosition;
  next?: FilePosition;
}

export function pageOfText(text: string, from: FilePosition): TextPage {
  const start = offsetOfLine(text, from.line);
  const previous = startOfPageBefore(text, start, from);
  const room = new PageRoom();
  const rows: Row[] = [];
  for (let at = start, line = from.line; at < text.length; at = lineEnd(text, at) + 1, line++) {
    const taken = room.fill(rowsOfLine(text, at, line), line === from.line ? from.part : 0);
    rows.push(...taken.rows);
    if (taken.next !== undefined) return { rows, previous, next: { line, part: taken.next } };
  }
  return { rows, previous };
}

function rowsOfLine(text: string, at: number, line: number): Generator<Row> {
  return wrapped({ kind: "same", text: text.slice(at, lineEnd(text, at) + 1), newLine: line });
}

/** As far back as a page can start and still reach `from`, whose line starts at `start`. */
function startOfPageBefore(text: string, start: number, from: FilePosition): FilePosition | undefined {
  if (start >= text.length) return start > 0 ? { line: 1, part: 0 } : undefined;
  const room = new PageRoom();
  let earliest: FilePosition | undefined;
  for (let at = start, line = from.line; line > 0; at = lineStart(text, at - 1), line--) {
    const rows = [...rowsOfLine(text, at, line)].slice(0, line === from.line ? from.part : undefined);
    for (const [part, row] of [...rows.entries()].reverse()) {
      room.fill([row]);
      if (room.isFull) return earliest ?? { line, part };
      earliest = { line, part };
    }
  }
  return earliest;
}

/** A JSON value's leaves, each with its way down, such as `edits[0].match`. Nulls say nothing, and are left out. */
export function* fieldsOf(value: unknown, name = ""): Generator<[name: string, text: string]> {
  if (value === null || value === undefined) return;
  if (typeof value !== "object") return yield [name, String(value)];
  for (const [key, member] of Object.entries(value)) {
    yield* fieldsOf(member, Array.isArray(value) ? `${name}[${key}]` : name ? `${name}.${key}` : key);
  }
}
