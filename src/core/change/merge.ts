// The three-way merge that commits, reverts, branches and the command share. docs/merging.md has its rules.

import { lineCounter, startsLine } from "../text/lines.ts";
import type { Range } from "../text/offsets.ts";
import { type MarkerLabels, markConflict } from "./markers.ts";
import { mergeParts, type Part, type Side } from "./merge-parts.ts";
import { coarsenSplices, diffTexts, narrowSplice } from "./narrow.ts";
import { applySplices, type Change, resultOf, type Splice } from "./splice.ts";
import { closeChange, closed, isOpen, openChange } from "./whole-lines.ts";

/** Past this many on one side, the closest splices count as one. Each costs about a kilobyte while it is merged. */
export const MAX_MERGED_SPLICES = 10_000;

/** One place in each of the four texts. */
export interface Region extends Record<"base" | Side | "result", Range> {
  /** Where it starts in the result, from 1. For a marked conflict, that is the line of `<<<<<<<`. */
  line: number;
}

export interface Merge {
  /** What turns our text into `text`. */
  change: Splice[];
  text: string;
  /** Whole lines that the sides changed differently. */
  conflicts: Region[];
  /** Where both landed on one line, on lines that abut, or at one point. Git would have stopped there. */
  adjacent: Region[];
  /** Where the change of one side held all of the other's, which therefore stands once. */
  shared: Region[];
}

interface MergeOptions {
  /** What a conflict becomes: the text of one side (ours by default), or both between git's markers with these labels. */
  settle?: Side | MarkerLabels;
  /** Whose lines come first where both insert at one point. Ours by default. */
  first?: Side;
  /** The sides' texts, where the caller has them, so that they are not built again. */
  held?: Partial<Record<Side, string>>;
}

/** Merges two texts that came from `base`. */
export function mergeTexts(base: string, ours: string, theirs: string, options?: MergeOptions): Merge {
  return mergeChanges(base, diffTexts(base, ours), diffTexts(base, theirs), { ...options, held: { ours, theirs } });
}

/** Merges two changes of `base`. Where they are known they say more than a diff: two edits of one line can both land. */
export function mergeChanges(base: string, ours: Change, theirs: Change, options: MergeOptions = {}): Merge {
  const { settle = "ours", first = "ours", held } = options;
  const texts = { base, ours: resultOf(base, ours, held?.ours), theirs: resultOf(base, theirs, held?.theirs) };
  if (ours.length === 0 || theirs.length === 0) {
    const text = ours.length === 0 ? texts.theirs : texts.ours;
    return { change: [...theirs], text, conflicts: [], adjacent: [], shared: [] };
  }
  const baseText = closed(base);
  const closedSides = { ours: closed(texts.ours), theirs: closed(texts.theirs) };
  const spelt = (change: Change, side: Side): Change =>
    coarsenSplices(baseText, closeChange(base, change, texts[side]), MAX_MERGED_SPLICES, closedSides[side]);
  const parts = mergeParts(baseText, { ours: spelt(ours, "ours"), theirs: spelt(theirs, "theirs") }, first);

  const placed = place(parts, settle);
  const splices = placed.flatMap(({ part, inserted, ours: { start } }) => {
    const splice = { at: start, removed: part.ours, inserted };
    if (part.kind !== "lone") return narrowSplice(closedSides.ours, splice);
    return part.stands === "theirs" ? [splice] : [];
  });
  const merged = applySplices(closedSides.ours, splices);
  const hasLastLine = merged.endsWith("\n") && !startsLine(merged, merged.length - 1);
  const text = hasLastLine && endsOpen(texts, parts.at(-1), settle) ? merged.slice(0, -1) : merged;

  const regionsOf = (runs: Run[]): Region[] => regions(runs, { ...texts, result: text });
  const ofKind = (kind: Part["kind"]): Run[] =>
    placed.flatMap((each) => (each.part.kind === kind ? [[each, each]] : []));
  return {
    change: openChange(texts.ours, splices, text),
    text,
    conflicts: regionsOf(ofKind("conflict")),
    adjacent: regionsOf(adjacentRuns(placed)),
    shared: regionsOf(ofKind("shared")),
  };
}

type Settle = NonNullable<MergeOptions["settle"]>;
type Placed = Omit<Region, "line"> & { part: Part; inserted: string };
type Run = [from: Placed, to: Placed];

/** Lays the parts out in each closed text. */
function place(parts: Part[], settle: Settle): Placed[] {
  const ends = { base: 0, ours: 0, theirs: 0, result: 0 };
  return parts.map((part) => {
    const inserted = part.kind === "conflict" ? settled(part, settle) : part[part.stands];
    const gap = part.start - ends.base;
    const next = (text: keyof typeof ends, length: number): Range => {
      const start = ends[text] + gap;
      ends[text] = start + length;
      return { start, end: ends[text] };
    };
    return {
      part,
      inserted,
      base: next("base", part.end - part.start),
      ours: next("ours", part.ours.length),
      theirs: next("theirs", part.theirs.length),
      result: next("result", inserted.length),
    };
  });
}

function settled(part: Part, settle: Settle): string {
  return typeof settle === "string" ? part[settle] : markConflict(part, settle);
}

/** Lines added at the very end keep the ending that they came with. Otherwise the final LF merges like an attribute. */
function endsOpen(texts: Record<"base" | Side, string>, last: Part | undefined, settle: Settle): boolean {
  if (last?.end === closed(texts.base).length) {
    if (last.kind === "conflict") return typeof settle === "string" && isOpen(texts[settle]);
    if (last.start === last.end) return isOpen(texts[last.stands]);
  }
  return isOpen(isOpen(texts.ours) === isOpen(texts.base) ? texts.theirs : texts.ours);
}

function adjacentRuns(placed: Placed[]): Run[] {
  const runs: Run[] = [];
  const latest: Partial<Record<Side, Placed>> = {};
  for (const each of placed.filter(({ part }) => part.kind !== "conflict" && part.ours !== part.theirs)) {
    const rival = latest[each.part.stands === "ours" ? "theirs" : "ours"];
    latest[each.part.stands] = each;
    if (rival === undefined || !meet(rival.part, each.part)) continue;
    const run = runs.at(-1);
    if (run && rival.part.lines.start <= run[1].part.lines.end) run[1] = each;
    else runs.push([rival, each]);
  }
  return runs;
}

function meet(upper: Part, lower: Part): boolean {
  const gap = lower.lines.start - upper.lines.end;
  return gap <= Math.max(0, (upper.slide ?? 0) - (lower.slide ?? 0));
}

function regions(runs: Run[], texts: Record<Exclude<keyof Region, "line">, string>): Region[] {
  const lineAt = lineCounter(texts.result);
  return runs.map(([from, to]) => {
    const within = (text: keyof typeof texts): Range => ({
      start: Math.min(from[text].start, texts[text].length),
      end: Math.min(to[text].end, texts[text].length),
    });
    const result = within("result");
    return { base: within("base"), ours: within("ours"), theirs: within("theirs"), result, line: lineAt(result.start) };
  });
}
