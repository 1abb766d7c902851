import { boundsFinder, type ScopeBounds } from "../core/observation/page.ts";
import { selectorsOf } from "../core/symbols/select-symbol.ts";
import type { DocumentSymbol } from "../core/symbols/symbols.ts";

export interface SymbolEntry extends ScopeBounds, Pick<DocumentSymbol, "name" | "kind" | "parent" | "signature"> {
  /** What to send to select it, where its name alone would be ambiguous. */
  selector?: string;
}

export interface SymbolFilter {
  query?: string;
  kind?: string;
}

export function filterSymbols(symbols: DocumentSymbol[], { query = "", kind }: SymbolFilter): DocumentSymbol[] {
  const wanted = query.toLowerCase();
  return symbols.filter(
    (symbol) =>
      (kind === undefined || symbol.kind === kind) &&
      (wanted.includes(".") ? `${symbol.parent ?? ""}.${symbol.name}` : symbol.name).toLowerCase().includes(wanted),
  );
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
