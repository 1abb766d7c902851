import { diffArrays } from "diff";
import type { Range } from "../../core/text/offsets.ts";
import type { Row } from "./rows.ts";

/** With a page's bounded text, this bounds the work. Text that differs in more words reads better unmarked. */
const MAX_CHANGED_WORDS = 80;
/** The least share of the shorter side that must stay, for the two to count as versions of one text. */
const MIN_KEPT = 0.4;
/** Anything else is one character with what modifies it, so that no mark ends inside an emoji. */
const WORD = /[\p{L}\p{N}\p{M}_]+|[ \t]+|\p{RI}{2}|.(?:[\p{Grapheme_Extend}\p{Emoji_Modifier}]|\u200D.)*/gsu;

/** Marks the words that differ between each run of removed rows and the added rows after it. */
export function markWords(rows: Row[]): Row[] {
  const marks = new Map<Row, Range[]>();
  for (const { removed, added } of changesIn(rows)) {
    if (removed.length !== added.length) compare(removed, added, marks);
    else for (const [at, row] of removed.entries()) compare([row], added.slice(at, at + 1), marks);
  }
  return rows.map((row) => ({ ...row, marks: marks.get(row) }));
}

function changesIn(rows: Row[]): { removed: Row[]; added: Row[] }[] {
  const changes: ReturnType<typeof changesIn> = [];
  let current: (typeof changes)[number] | undefined;
  for (const row of rows) {
    if (row.kind === "same") current = undefined;
    if (row.kind === "same" || row.kind === "note") continue;
    if (!current || (row.kind === "removed" && current.added.length > 0)) {
      current = { removed: [], added: [] };
      changes.push(current);
    }
    current[row.kind].push(row);
  }
  return changes.filter(({ removed, added }) => removed.length > 0 && added.length > 0);
}

type Word = Range & { row: Row; text: string };

function wordsOf(rows: Row[]): Word[] {
  return rows.flatMap((row) =>
    [...row.text.matchAll(WORD)].map(({ 0: text, index }) => ({ row, text, start: index, end: index + text.length })),
  );
}

function compare(removed: Row[], added: Row[], marks: Map<Row, Range[]>): void {
  const [before, after] = [wordsOf(removed), wordsOf(added)];
  const parts = diffArrays(before, after, {
    comparator: (a, b) => a.text === b.text,
    maxEditLength: MAX_CHANGED_WORDS,
  });
  if (!parts) return;
  const size = (words: Word[]): number => words.reduce((sum, { text }) => sum + text.trim().length, 0);
  const kept = size(parts.flatMap((part) => (part.added || part.removed ? [] : part.value)));
  if (kept < MIN_KEPT * Math.min(size(before), size(after))) return;

  for (const { row, start, end } of parts.flatMap((part) => (part.added || part.removed ? part.value : []))) {
    const ranges = marks.get(row) ?? [];
    const last = ranges.at(-1);
    // One mark over a phrase is calmer than one for each word.
    if (last && ["", " "].includes(row.text.slice(last.end, start))) last.end = end;
    else ranges.push({ start, end });
    marks.set(row, ranges);
  }
}
