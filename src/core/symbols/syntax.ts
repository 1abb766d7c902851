import type { Outline } from "./symbols.ts";

/** Where the new text breaks, if the old one parsed cleanly. Strict JSON must stay strict. */
export function syntaxRegression(before: Outline, after: Outline): number | undefined {
  if (!before.ok || !after.ok || before.syntaxErrorAt !== null) return undefined;
  return after.syntaxErrorAt ?? (before.extensionAt === null ? after.extensionAt : null) ?? undefined;
}
