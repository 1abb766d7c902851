// One change can be spelt in several ways, above all at the end of a text with no final LF. A merge works on
// "closed" texts, in which every line has its LF, and on one spelling, so that it cannot join two lines.
import { startsLine } from "../text/lines.ts";
import { narrowSplice } from "./narrow.ts";
import { type Change, composeSplices, invertSplices, rangeOf, type Splice } from "./splice.ts";

/** Whether the last line lacks its LF. */
export function isOpen(text: string): boolean {
  return !startsLine(text, text.length);
}

export function closed(text: string): string {
  return isOpen(text) ? `${text}\n` : text;
}

export function isWholeLines(text: string, { at, removed, inserted }: Splice): boolean {
  return startsLine(text, at) && [removed, inserted].every((lines) => lines === "" || lines.endsWith("\n"));
}

/** The change from `before` to `after` as one between their closed forms, with added and dropped lines spelt whole. */
export function closeChange(before: string, change: Change, after: string): Splice[] {
  const text = closed(before);
  const narrowed = joinFragments(text, withoutDrift(text, withFinalNewline(before, change, after))).flatMap((splice) =>
    narrowSplice(text, splice),
  );
  return joinFragments(
    text,
    narrowed.map((splice, index) => withNewlineLast(text, splice, narrowed[index + 1])),
  );
}

/** The reverse: a change between closed texts as one from `before` to `after`. */
export function openChange(before: string, change: Change, after: string): Splice[] {
  if (!isOpen(before) && !isOpen(after)) return [...change];
  const closing = (text: string): Splice[] => (isOpen(text) ? [{ at: text.length, removed: "", inserted: "\n" }] : []);
  const splices = composeSplices([closing(before), change, invertSplices(closing(after))]);
  const [first, second] = splices.slice(-2);
  if (!first || !second || rangeOf(first).end < second.at) return splices;
  const hasLoneNewline = [first, second].some(({ removed, inserted }) => removed + inserted === "\n");
  return hasLoneNewline ? [...splices.slice(0, -2), joined(first, second)] : splices;
}

function withFinalNewline(before: string, change: Change, after: string): Change {
  const last = change.at(-1);
  if (last === undefined || isOpen(before) === isOpen(after)) return change;
  const { at, removed, inserted } = last;
  if (isOpen(after)) return change.with(-1, { at, removed, inserted: `${inserted}\n` });
  if (inserted.endsWith("\n")) return change.with(-1, { at, removed, inserted: inserted.slice(0, -1) });
  return change.with(-1, { at, removed: `${removed}\n`, inserted });
}

/** Drops a deletion and an insertion that cancel, though not at one point: the text was put back beside its like. */
function withoutDrift(text: string, change: Change): Splice[] {
  const kept: Splice[] = [];
  for (const splice of change) {
    const last = kept.at(-1);
    const isPair = last?.removed.length === splice.inserted.length && last.inserted.length === splice.removed.length;
    const between = isPair ? text.slice(rangeOf(last).end, splice.at) : "";
    if (isPair && last.removed + between + splice.removed === last.inserted + between + splice.inserted) kept.pop();
    else kept.push(splice);
  }
  return kept;
}

/** "\nb" at the end of a line is the line "b\n" after it. */
function withNewlineLast(text: string, splice: Splice, next: Splice | undefined): Splice {
  const { at, removed, inserted } = splice;
  const { end } = rangeOf(splice);
  const isRotated = (removed === "" || inserted === "") && (removed + inserted)[0] === "\n" && text[end] === "\n";
  if (!isRotated || next?.at === end || isWholeLines(text, splice)) return splice;
  const rotate = (lines: string): string => lines && `${lines.slice(1)}\n`;
  return { at: at + 1, removed: rotate(removed), inserted: rotate(inserted) };
}

/** Insertions at one point become one, and so do deletions that meet within a line. */
function joinFragments(text: string, change: Change): Splice[] {
  const splices: Splice[] = [];
  for (const splice of change) {
    const last = splices.at(-1);
    const joins =
      last !== undefined &&
      rangeOf(last).end === splice.at &&
      (last.removed + splice.removed === "" || (last.inserted + splice.inserted === "" && !startsLine(text, last.at)));
    if (joins) splices[splices.length - 1] = joined(last, splice);
    else splices.push(splice);
  }
  return splices;
}

function joined(first: Splice, second: Splice): Splice {
  return { at: first.at, removed: first.removed + second.removed, inserted: first.inserted + second.inserted };
}
