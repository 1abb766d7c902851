import { lineEnd, lineStart, offsetOfLine } from "../../core/text/lines.ts";
import { PageRoom, type Row, wrapped } from "./rows.ts";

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
