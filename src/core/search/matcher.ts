import { RE2JS, RE2JSException } from "re2js";
import { BOM, canonicalText } from "../text/canonical.ts";
import { lineEnd } from "../text/lines.ts";
import { advanceCodePoints, headOf, type Range } from "../text/offsets.ts";
import { foldCase } from "./case-pattern.ts";
import { isWholeWord, scanCopies } from "./copies.ts";

const MAX_REGEX_CHARS = 1000;
const MAX_PROGRAM_SIZE = 2000;
const MAX_ESTIMATED_SIZE = 50_000;
/** Characters times program size. At re2js's worst, this is under two seconds. */
const REGEX_STEPS_PER_CALL = 40_000_000;
const LITERAL_CHARS_PER_CALL = 16 * 1024 * 1024;
/** A longer line is searched in overlapping windows, so a longer match may be cut short or missed. */
const LONGEST_REGEX_MATCH = 2048;
/** What starting the engine costs, in characters. */
const FIND_OVERHEAD = 4;

export interface SearchPattern {
  text?: string;
  regex?: string;
  whole_word?: boolean;
  ignore_case?: boolean;
}

export interface Scan {
  /** Characters charged to the budget. */
  spent: number;
  /** Where to resume, if the budget ran out before the end. */
  stoppedAt: number | undefined;
}

export interface Matcher {
  /** How many characters one call may scan, over all files. */
  budget: number;
  /** Visits non-overlapping matches from `from`: 0, a match's start or a `stoppedAt`. Always makes progress. */
  scan(text: string, from: number, budget: number, visit: (match: Range) => void): Scan;
}

export type CompiledSearch = { ok: true; matcher: Matcher } | { ok: false; detail: string };

/** As in grep, a regex matches within one line, unless it spells out a newline. */
export function compileSearch(pattern: SearchPattern): CompiledSearch {
  const { text, regex } = pattern;
  if (text && !regex) return { ok: true, matcher: literalMatcher(canonicalText(text), pattern) };
  if (text || !regex) return { ok: false, detail: "Send either text or regex." };

  const tooLarge = { ok: false, detail: "The regex is too large. Shorten it or lower its repeat counts." } as const;
  if (regex.length > MAX_REGEX_CHARS || estimatedSize(regex) > MAX_ESTIMATED_SIZE) return tooLarge;
  // With whole_word, `get|getAll` must not settle for the `get` of `getAll`.
  const flags = (pattern.ignore_case ? RE2JS.CASE_INSENSITIVE : 0) | (pattern.whole_word ? RE2JS.LONGEST_MATCH : 0);
  try {
    const program = RE2JS.compile(regex, RE2JS.MULTILINE | flags);
    if (program.programSize() > MAX_PROGRAM_SIZE) return tooLarge;
    return { ok: true, matcher: regexMatcher(program, /\n|\\n/.test(regex), pattern.whole_word ?? false) };
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    const advice = "Use RE2 syntax, which has no lookaround or backreferences, or send text for a literal search.";
    return { ok: false, detail: `${headOf(error.message, 200)}. ${advice}` };
  }
}

/** Compiling unrolls counted repeats, which can exhaust memory before the program's size is known. */
function estimatedSize(regex: string): number {
  let size = regex.length;
  let groupRepeats = 1;
  for (const [, group, least, most] of regex.matchAll(/(\)|\\E)?\{(\d+)(?:,(\d*))?\}/g)) {
    const count = Math.max(1, Number(most || least));
    if (group) groupRepeats *= count;
    else size += count;
  }
  return size * Math.min(groupRepeats, 1000);
}

function literalMatcher(literal: string, { whole_word, ignore_case }: SearchPattern): Matcher {
  const needle = ignore_case ? foldCase(literal) : literal;
  return {
    budget: LITERAL_CHARS_PER_CALL,
    // A literal is fast enough to finish any one file.
    scan(text: string, from: number, _budget: number, visit: (match: Range) => void): Scan {
      const filter = { wholeWord: whole_word, within: { start: from, end: text.length } };
      scanCopies(ignore_case ? foldCase(text) : text, needle, filter, (copy) => {
        visit(copy);
        return true;
      });
      return { spent: text.length - from, stoppedAt: undefined };
    },
  };
}

function regexMatcher(program: RE2JS, spansLines: boolean, wholeWord: boolean): Matcher {
  return {
    budget: Math.floor(REGEX_STEPS_PER_CALL / Math.max(8, program.programSize())),
    scan(text: string, from: number, budget: number, visit: (match: Range) => void): Scan {
      const first = text[0] === BOM ? 1 : 0;
      let at = Math.max(from, first);
      let spent = 0;
      let limit = -1;
      while (at < text.length) {
        if (spent > 0 && spent >= budget) return { spent, stoppedAt: at };
        if (at > limit) limit = spansLines ? text.length : lineEnd(text, at);
        const end = Math.min(limit, at + 2 * LONGEST_REGEX_MATCH);
        // One character of context tells `^` and `\b` that `at` is no start.
        const start = Math.max(first, at - 1);
        // The NUL keeps `$` from taking the edge of a window for the end of a line.
        const engine = program.matcher(text.slice(start, end) + (end < limit ? "\0" : ""));
        const match = engine.find(at - start) && { start: start + engine.start(), end: start + engine.end() };
        // Even a find that succeeds may read its whole window, which makes repeated finds quadratic.
        spent += end - at + FIND_OVERHEAD;

        if (!match || (end < limit && match.start >= at + LONGEST_REGEX_MATCH)) {
          at = end < limit ? advanceCodePoints(text, at + LONGEST_REGEX_MATCH - 1, 1) : limit + 1;
          continue;
        }
        const counts = !wholeWord || isWholeWord(text, match);
        if (counts) visit(match);
        at = counts && match.end > match.start ? match.end : advanceCodePoints(text, match.start, 1);
      }
      return { spent, stoppedAt: undefined };
    },
  };
}
