import { z } from "zod";

/**
 * One reversible change. A version's splices are in ascending order and do not overlap;
 * `at` counts UTF-16 units of the text before any of them. Splices that abut stay apart.
 */
export const spliceSchema = z.strictObject({ at: z.int().nonnegative(), removed: z.string(), inserted: z.string() });
export type Splice = z.infer<typeof spliceSchema>;

export function applySplices(text: string, splices: readonly Splice[]): string {
  const parts: string[] = [];
  let kept = 0;
  for (const { at, removed, inserted } of splices) {
    parts.push(text.slice(kept, at), inserted);
    kept = at + removed.length;
  }
  parts.push(text.slice(kept));
  return parts.join("");
}

/** The splices that lead back from the changed text. */
export function invertSplices(splices: readonly Splice[]): Splice[] {
  let shift = 0;
  return splices.map(({ at, removed, inserted }) => {
    const inverse = { at: at + shift, removed: inserted, inserted: removed };
    shift += inserted.length - removed.length;
    return inverse;
  });
}
