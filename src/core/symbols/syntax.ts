import { narrowSplice } from "../change/narrow.ts";
import { placesOf } from "../change/splice.ts";
import { lineCounter } from "../text/lines.ts";
import type { Range } from "../text/offsets.ts";

/** A stretch that a parser could not read. */
export interface Flaw extends Range {
  /** The place to report. */
  at: number;
  /** False where the parser may be the one at fault, as next to a C macro. */
  certain: boolean;
}

/** What is wrong with one text. */
export interface Syntax {
  flaws: Flaw[];
  /** The offsets of brackets that have no partner. */
  unmatched: number[];
  /** JSON only: the offset of the first comment or trailing comma, or null if it is strict. */
  extensionAt?: number | null;
}

interface Diagnosed extends Syntax {
  text: string;
}

/** What an edit does to a text's syntax. `at` is an offset of the new text. */
export type SyntaxVerdict = { kind: "no_worse" } | { kind: "broken" | "not_strict" | "doubtful"; at: number };

export const SOUND: Syntax = { flaws: [], unmatched: [] };

export function flawAt(at: number, certain: boolean = true): Flaw {
  return { start: at, end: at, at, certain };
}

/** The furthest place to report. An error at the very end belongs to the last line that has text. */
export function lastFlawOffset(text: string): number {
  return text.trimEnd().length;
}

export function isSound({ flaws, unmatched }: Syntax): boolean {
  return flaws.length === 0 && unmatched.length === 0;
}

/** The first certain fault of a text, or else its first doubtful one. */
export function firstFault({ flaws, unmatched }: Syntax): SyntaxVerdict {
  const certainAt = earliest(flaws.filter(({ certain }) => certain)) ?? unmatched[0];
  if (certainAt !== undefined) return { kind: "broken", at: certainAt };
  const at = earliest(flaws);
  return at === undefined ? { kind: "no_worse" } : { kind: "doubtful", at };
}

/** Judges an edit by the faults that it adds. Strict JSON must stay strict. */
export function syntaxVerdict(before: Diagnosed, after: Diagnosed): SyntaxVerdict {
  const verdict = isSound(before) || isSound(after) ? firstFault(after) : addedFault(before, after);
  // A broken text may have hidden its comments from the parser.
  const wasStrict = before.extensionAt === null && isSound(before);
  if (verdict.kind !== "no_worse" || !wasStrict || typeof after.extensionAt !== "number") return verdict;
  return { kind: "not_strict", at: after.extensionAt };
}

/**
 * A parser's recovery from one error shifts with any edit, and a repair can bring a hidden error to light.
 * So a new flaw counts only if it is on a line that was fine until this edit, or if nothing was repaired.
 */
function addedFault(before: Diagnosed, after: Diagnosed): SyntaxVerdict {
  const [oldLineAt, lineAt] = [lineCounter(before.text), lineCounter(after.text)];
  const oldFlaws = before.flaws.map((flaw) => ({ certain: flaw.certain, lines: edgesOf(flaw).map(oldLineAt) }));
  const lines = followLines(before.text, after.text, new Set(oldFlaws.flatMap((flaw) => flaw.lines)));
  const linesOf = (flaw: Flaw): number[] => edgesOf(flaw).map(lineAt);
  const linesNow = (flaws: typeof oldFlaws): Set<number | undefined> =>
    new Set(flaws.flatMap((flaw) => flaw.lines.map((line) => lines.moved[line])));

  const [known, knownForCertain] = [linesNow(oldFlaws), linesNow(oldFlaws.filter(({ certain }) => certain))];
  const added = after.flaws.filter((flaw) =>
    linesOf(flaw).every((line) => !(flaw.certain ? knownForCertain : known).has(line) && !lines.reworked.has(line)),
  );
  const flawed = new Set<number | undefined>(after.flaws.flatMap(linesOf));
  const repairs =
    lines.reworked.size > 0 || oldFlaws.some((flaw) => !flaw.lines.some((line) => flawed.has(lines.moved[line])));
  const lostAt = lostFrom(before);
  const isReadable = ({ at }: Flaw): boolean => at < lostAt;
  const caused = added.filter(
    (flaw) => flaw.certain && isReadable(flaw) && (!repairs || linesOf(flaw).some((line) => lines.edited.has(line))),
  );

  const moreUnmatched = after.unmatched.length - before.unmatched.length;
  // Recovery can mistake a string's brackets for code, so the characters themselves must have changed too.
  if (moreUnmatched > 0 && bracketSurplus(before.text) !== bracketSurplus(after.text)) {
    const old = new Set(before.unmatched.map((offset) => lines.moved[oldLineAt(offset)]));
    const bracketAt = after.unmatched.find((offset) => !old.has(lineAt(offset))) ?? after.unmatched[0] ?? 0;
    return { kind: "broken", at: earliest(caused) ?? bracketAt };
  }
  const causedAt = moreUnmatched < 0 ? undefined : earliest(caused);
  if (causedAt !== undefined) return { kind: "broken", at: causedAt };
  const at = earliest(added);
  return at === undefined ? { kind: "no_worse" } : { kind: "doubtful", at };
}

/** Where an unmatched bracket made the parser lose its way, so that it may flag any code below. */
function lostFrom({ text, flaws, unmatched }: Diagnosed): number {
  const [first] = unmatched;
  if (first === undefined) return Infinity;
  const lineAt = lineCounter(text);
  const bracketLines = new Set(unmatched.map(lineAt));
  const recovered = flaws.every((flaw) => edgesOf(flaw).every((offset) => bracketLines.has(lineAt(offset))));
  return recovered ? Infinity : Math.min(first, ...flaws.map(({ start }) => start));
}

interface FollowedLines {
  /** For each old line that is unchanged, its new number. */
  moved: (number | undefined)[];
  /** New lines that replace flawed ones. */
  reworked: Set<number>;
  /** All other new lines, and the line below each run of them, where a parser often first notices. */
  edited: Set<number>;
}

function followLines(before: string, after: string, flawed: Set<number>): FollowedLines {
  const lines: FollowedLines = { moved: [], reworked: new Set(), edited: new Set() };
  const [oldLineAt, lineAt] = [lineCounter(before), lineCounter(after)];
  let [oldLine, line] = [1, 1];
  const keepUntil = (limit: number): void => {
    while (oldLine < limit) lines.moved[oldLine++] = line++;
  };
  const change = narrowSplice(before, { at: 0, removed: before, inserted: after });
  for (const { splice, from, to } of placesOf(change)) {
    keepUntil(oldLineAt(from.start));
    const [oldEnd, end] = [from.end, to.end];
    // A change that stops inside a line takes all of that line.
    const rest = [before[oldEnd - 1] ?? "\n", after[end - 1] ?? "\n"].every((char) => char === "\n") ? 0 : 1;
    let reworks = false;
    for (const limit = oldLineAt(oldEnd) + rest; oldLine < limit; oldLine++) reworks ||= flawed.has(oldLine);
    const changed = reworks ? lines.reworked : lines.edited;
    for (const limit = lineAt(end) + rest; line < limit; line++) changed.add(line);
    if (!reworks || splice.inserted === "") changed.add(line);
  }
  keepUntil(oldLineAt(before.length) + 1);
  return lines;
}

function edgesOf({ start, at, end }: Flaw): number[] {
  return [start, at, end];
}

function earliest(flaws: Flaw[]): number | undefined {
  return flaws.length === 0 ? undefined : flaws.reduce((least, { at }) => Math.min(least, at), Infinity);
}

/** How many more openers than closers there are of each kind, strings and comments included. */
function bracketSurplus(text: string): string {
  const count = (char: string): number => text.length - text.replaceAll(char, "").length;
  return [count("(") - count(")"), count("[") - count("]"), count("{") - count("}")].join();
}
