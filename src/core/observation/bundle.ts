import { touches } from "../change/splice.ts";
import { LIMITS } from "../limits.ts";
import type { Refusal } from "../record/submission.ts";
import { selectSymbol } from "../symbols/select-symbol.ts";
import type { DocumentSymbol, Outline } from "../symbols/symbols.ts";
import { codePointLength } from "../text/offsets.ts";

type BundleSelection =
  | { ok: true; symbols: DocumentSymbol[] }
  | ({ ok: false; selection_index: number; nearest?: string[]; candidates?: DocumentSymbol[] } & Refusal);

const BUNDLE_CODES: Record<string, string> = {
  SCOPE_NOT_FOUND: "BUNDLE_SELECTION_NOT_FOUND",
  AMBIGUOUS_SCOPE_SELECTION: "BUNDLE_SELECTION_AMBIGUOUS",
};

/** Resolves every selection, in order, to scopes that are non-empty and disjoint. */
export function selectBundle(
  text: string,
  outline: Outline | undefined,
  selections: { symbol_name: string; kind?: string }[],
): BundleSelection {
  const detail = `A bundle has 1 to ${LIMITS.batchGroups} selections, not ${selections.length}.`;
  if (selections.length === 0) return { ok: false, code: "INVALID_BATCH_REQUEST", detail, selection_index: 0 };
  if (selections.length > LIMITS.batchGroups) {
    return { ok: false, code: "BATCH_LIMIT_EXCEEDED", detail, selection_index: LIMITS.batchGroups };
  }

  const symbols: DocumentSymbol[] = [];
  let points = 0;
  for (const [selection_index, { symbol_name, kind }] of selections.entries()) {
    const selected = selectSymbol(text, outline, symbol_name, kind);
    if (!selected.ok) return { ...selected, code: BUNDLE_CODES[selected.code] ?? selected.code, selection_index };
    points += codePointLength(text.slice(selected.symbol.start, selected.symbol.end));
    const refusal = checkMember(selected.symbol, symbols, points);
    if (refusal) return { ok: false, ...refusal, selection_index };
    symbols.push(selected.symbol);
  }
  return { ok: true, symbols };
}

function checkMember(symbol: DocumentSymbol, earlier: DocumentSymbol[], points: number): Refusal | undefined {
  const { start, end } = symbol;
  if (start === end) return { code: "INVALID_BATCH_REQUEST", detail: "This scope is empty. Leave it out." };
  const clash = earlier.findIndex((other) => touches(other, symbol));
  if (earlier[clash]?.start === start && earlier[clash]?.end === end) {
    return { code: "BUNDLE_SCOPE_DUPLICATE", detail: `This is the same scope as selection ${clash}. Leave one out.` };
  }
  if (clash !== -1) {
    const detail = `This scope overlaps selection ${clash}. Select the outer one or its parts, not both.`;
    return { code: "BUNDLE_SCOPE_OVERLAP", detail };
  }
  if (points <= LIMITS.bundleChars) return undefined;
  const detail = `The scopes up to this one hold ${points} code points; a bundle may hold ${LIMITS.bundleChars}. Select fewer or smaller ones, or observe it alone.`;
  return { code: "BATCH_LIMIT_EXCEEDED", detail };
}
