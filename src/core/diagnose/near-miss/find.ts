import { distance as levenshtein } from "fastest-levenshtein";
import { touches } from "../../change/splice.ts";
import { countNewlines } from "../../text/lines.ts";
import type { Range } from "../../text/offsets.ts";
import { type Alignment, align } from "./align.ts";
import { fold } from "./fold.ts";
import { likelyOffsets } from "./vote.ts";

const MAX_MISSES = 3;
const MAX_PLACES = 64;
const TIE_BREAK_UNITS = 512;
/** The most units that may be missing or extra at once: a long line or two. */
const MAX_DRIFT = 192;
/** Alignment cells for one search. All else is a few passes over the text. */
const CELL_BUDGET = 8_000_000;

/** The stretches of `text` most like `match`, best first. None if more than a quarter of it would differ. */
export function findNearMisses(text: string, match: string): Range[] {
  const needle = fold(match).units;
  const tolerance = Math.floor(needle.length / 4);
  const width = Math.max(2, Math.ceil(Math.min(tolerance, MAX_DRIFT) / 2));
  const reach = width + (match.trim().includes("\n") ? MAX_DRIFT : Math.min(tolerance, MAX_DRIFT));
  const places = Math.min(MAX_PLACES, Math.floor(CELL_BUDGET / (needle.length * (2 * reach + 1))));
  if (needle.length === 0 || places === 0) return [];

  const folded = fold(text);
  const near = likelyOffsets(folded.units, needle, width, places)
    .map((offset) => align(folded.units, needle, offset, reach))
    .filter(({ distance }) => distance <= tolerance);
  return bestApart(near)
    .map(({ start, end, distance }) => {
      const range = withEdges(text, match, { start: folded.offsetOf(start), end: folded.offsetOf(end - 1) + 1 });
      const head = text.slice(range.start, range.end).slice(0, TIE_BREAK_UNITS);
      return { range, distance, unfolded: levenshtein(head, match.slice(0, TIE_BREAK_UNITS)) };
    })
    .sort((a, b) => a.distance - b.distance || a.unfolded - b.unfolded)
    .slice(0, MAX_MISSES)
    .map(({ range }) => range);
}

/** Those that overlap no better one, and are not far worse than the best. */
function bestApart(alignments: Alignment[]): Alignment[] {
  const kept: Alignment[] = [];
  for (const next of alignments.sort((a, b) => a.distance - b.distance || a.start - b.start)) {
    if (next.distance > 2 * (kept[0] ?? next).distance) break;
    if (!kept.some((better) => touches(better, next))) kept.push(next);
  }
  return kept;
}

/** Widens a range to whole characters, and to the indent and line ends that `match` has around it. */
function withEdges(text: string, match: string, range: Range): Range {
  const start = range.start - (/[\uDC00-\uDFFF]/.test(text.charAt(range.start)) ? 1 : 0);
  const end = range.end + (/^[\uDC00-\uDFFF]?\p{M}*/u.exec(text.slice(range.end, range.end + 16))?.[0].length ?? 0);
  return {
    start: skipPadding(text, start, -1, match.slice(0, match.length - match.trimStart().length)),
    end: skipPadding(text, end, 1, match.slice(match.trimEnd().length)),
  };
}

/** Moves outward over as many line ends as `padding` has, then over blanks if it goes on past them. */
function skipPadding(text: string, from: number, step: 1 | -1, padding: string): number {
  if (padding === "") return from;
  const next = (at: number): string => text.charAt(step > 0 ? at : at - 1);
  const pastBlanks = (start: number): number => {
    let at = start;
    while (/[^\S\n\uFEFF]/.test(next(at))) at += step;
    return at;
  };
  let at = from;
  // Padding marks the edge of a word, so the letters left in this one are what the match lacks.
  while (/\w/.test(next(at)) && Math.abs(at - from) < MAX_DRIFT) at += step;
  for (let left = countNewlines(padding); left > 0; left--) {
    const lineEnd = pastBlanks(at);
    if (next(lineEnd) !== "\n") break;
    at = lineEnd + step;
  }
  return padding.at(step > 0 ? -1 : 0) === "\n" ? at : pastBlanks(at);
}
