import { boundsFinder, type ScopeBounds } from "../core/observation/page.ts";
import { selectorsOf } from "../core/symbols/selectors.ts";
import type { DocumentSymbol } from "../core/symbols/symbols.ts";

export interface SymbolEntry extends ScopeBounds, Pick<DocumentSymbol, "name" | "kind" | "parent" | "signature"> {
  /** What to send to select it, where its name alone would be ambiguous. */
  selector?: string;
}

export interface SymbolFilter {
  query?: string;
  kind?: string;
  /** How many levels to list: 1 is only symbols that lie in no other. 0 is all. */
  depth?: number;
}

export function filterSymbols(symbols: DocumentSymbol[], { query = "", kind, depth }: SymbolFilter): DocumentSymbol[] {
  const wanted = query.toLowerCase();
  return (depth ? outermost(symbols, depth) : symbols).filter(
    (symbol) =>
      (kind === undefined || symbol.kind === kind) &&
      (wanted.includes(".") ? `${symbol.parent ?? ""}.${symbol.name}` : symbol.name).toLowerCase().includes(wanted),
  );
}

function outermost(symbols: DocumentSymbol[], depth: number): DocumentSymbol[] {
  const open: DocumentSymbol[] = [];
  // Two names of one function have one scope, but neither holds the other.
  const holds = (outer: DocumentSymbol, inner: DocumentSymbol): boolean =>
    inner.end <= outer.end && (inner.start > outer.start || inner.kind !== outer.kind);
  return symbols.filter((symbol) => {
    open.length = open.findLastIndex((outer) => holds(outer, symbol)) + 1;
    return open.push(symbol) <= depth;
  });
}

/** Describes `chosen`, which are some of the text's `symbols`, one at a time so that a reply can stop when full. */
export function* describeSymbols(
  text: string,
  symbols: DocumentSymbol[],
  chosen: DocumentSymbol[],
): Generator<SymbolEntry> {
  const boundsOf = boundsFinder(text);
  const selectors = new Map(selectorsOf(symbols).map((selector, index) => [symbols[index], selector]));
  for (const symbol of chosen) {
    const { name, kind, parent, signature } = symbol;
    const selector = selectors.get(symbol);
    yield { name, kind, parent, signature, ...boundsOf(symbol), ...(selector !== name && { selector }) };
  }
}
