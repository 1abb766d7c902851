import { distance } from "fastest-levenshtein";
import { headOf } from "../text/offsets.ts";
import { type DocumentSymbol, type EngineCode, type Outline, WHOLE_FILE } from "./symbols.ts";

const MAX_CANDIDATES = 10;
const MAX_NEAREST = 5;
const COMPARED_UNITS = 64;
const QUOTED_POINTS = 200;

export type Selection =
  | { ok: true; symbol: DocumentSymbol }
  | { ok: false; code: "SCOPE_NOT_FOUND"; detail: string; nearest: string[] }
  | { ok: false; code: "AMBIGUOUS_SCOPE_SELECTION"; detail: string; candidates: DocumentSymbol[] }
  | { ok: false; code: EngineCode; detail: string };

/**
 * Finds the one symbol that `name` selects: its name after any tail of its parent chain, where a
 * full path beats the rest, or `name#2` for the second that fits. Only `<file>` needs no outline.
 */
export function selectSymbol(text: string, outline: Outline | undefined, name: string, kind?: string): Selection {
  if (name === WHOLE_FILE) {
    const symbol = { name, kind: "file", parent: null, signature: "", start: 0, end: text.length, commentStart: 0 };
    return { ok: true, symbol };
  }
  if (!outline) throw new Error("Selecting a symbol needs the text's outline.");
  if (!outline.ok) return outline;

  const { symbols } = outline;
  const fitting = symbolsNamed(symbols, name).filter((symbol) => kind === undefined || symbol.kind === kind);
  const exact = fitting.filter((symbol) => pathOf(symbol) === name);
  const [symbol, rival] = exact.length === 1 ? exact : fitting;
  if (!symbol) return notFound(symbols, name, kind);
  if (!rival) return { ok: true, symbol };

  const candidates = fitting.slice(0, MAX_CANDIDATES);
  const selectors = selectorsOf(symbols).filter((_, index) => candidates.some((each) => each === symbols[index]));
  const more = fitting.length > candidates.length ? ", ..." : "";
  const detail = `${quote(name)} fits ${fitting.length} symbols. Send one of: ${selectors.map(quote).join(", ")}${more}.`;
  return { ok: false, code: "AMBIGUOUS_SCOPE_SELECTION", detail, candidates };
}

// Numbers ignore `kind`, so that a listed selector means the same symbol with or without it.
function symbolsNamed(symbols: DocumentSymbol[], selector: string): DocumentSymbol[] {
  const fitting = (name: string): DocumentSymbol[] =>
    symbols.filter((symbol) => name.endsWith(symbol.name) && `.${pathOf(symbol)}`.endsWith(`.${name}`));
  const literal = fitting(selector);
  const suffix = /#(\d+)$/.exec(selector);
  if (literal.length > 0 || !suffix) return literal;
  const numbered = fitting(selector.slice(0, suffix.index))[Number(suffix[1]) - 1];
  return numbered ? [numbered] : [];
}

function pathOf({ name, parent }: DocumentSymbol): string {
  // A configuration key's name is a whole path already.
  if (parent === null || name.startsWith(`${parent}.`) || name.startsWith(`${parent}[`)) return name;
  return `${parent}.${name}`;
}

function notFound(symbols: DocumentSymbol[], name: string, kind: string | undefined): Selection {
  const comparable = (text: string): string => text.slice(-COMPARED_UNITS).toLowerCase();
  const wanted = comparable(name);
  const farness = (text: string): number => (text.includes(wanted) ? 0 : distance(wanted, text));
  const selectors = selectorsOf(symbols);
  const nearest = symbols
    .map((symbol, index) => ({
      selector: selectors[index] ?? symbol.name,
      far: Math.min(farness(comparable(symbol.name)), distance(wanted, comparable(pathOf(symbol)))),
    }))
    .sort((a, b) => a.far - b.far)
    .slice(0, MAX_NEAREST)
    .map(({ selector }) => headOf(selector, QUOTED_POINTS));

  const otherKinds = [...new Set(symbolsNamed(symbols, name).map((symbol) => symbol.kind))];
  const cause =
    otherKinds.length > 0
      ? `${quote(name)} has the kind ${otherKinds.join(" or ")}, not ${quote(kind ?? "")}.`
      : `No symbol is named ${quote(name)}.`;
  const names = nearest.length > 0 ? ` The nearest are ${nearest.map(quote).join(", ")}.` : "";
  const detail = `${cause}${names} "${WHOLE_FILE}" selects the whole text.`;
  return { ok: false, code: "SCOPE_NOT_FOUND", detail, nearest };
}

function quote(name: string): string {
  return JSON.stringify(headOf(name, QUOTED_POINTS));
}

/** One tail of a dotted path: how many symbols it fits, and how many have it as their full path. */
interface Tail {
  id: number;
  length: number;
  fits: number;
  exact: number;
}

/** The shortest selector that picks each symbol alone. A qualified name is preferred to a number. */
export function selectorsOf(symbols: DocumentSymbol[]): string[] {
  const known = new Map<string, Tail>();
  const counted = symbols.map((symbol) => {
    const path = pathOf(symbol);
    const tails = tailsOf(path, known).filter((tail) => tail.length >= symbol.name.length);
    for (const tail of tails) {
      tail.fits++;
      if (tail.length === path.length) tail.exact++;
    }
    return { symbol, path, tails, ordinal: tails[0]?.fits };
  });

  const names = new Set(symbols.map((symbol) => symbol.name));
  return counted.map(({ symbol, path, tails, ordinal }) => {
    // The dots in a heading are prose, so it is not cut at them.
    const usable = symbol.parent?.includes(" ") ? [tails[0], tails.at(-1)] : tails;
    const alone = usable.find((tail) => tail?.fits === 1 || (tail?.length === path.length && tail.exact === 1));
    const selector = alone && path.slice(path.length - alone.length);
    if (selector !== undefined && selector !== WHOLE_FILE) return selector;
    let number = String(ordinal);
    while (names.has(`${symbol.name}#${number}`)) number = `0${number}`;
    return `${symbol.name}#${number}`;
  });
}

/** Shortest first. Each is keyed by the shorter one's id, so a deep path costs its length and not its square. */
function tailsOf(path: string, known: Map<string, Tail>): Tail[] {
  let shorter: Tail = { id: -1, length: -1, fits: 0, exact: 0 };
  return path
    .split(".")
    .reverse()
    .map((segment) => {
      const key = `${shorter.id}.${segment}`;
      shorter = known.get(key) ?? { id: known.size, length: shorter.length + 1 + segment.length, fits: 0, exact: 0 };
      known.set(key, shorter);
      return shorter;
    });
}
