import type { Splice } from "./splice.ts";

/** At most `limit` splices with the same result, by joining those that lie closest together. */
export function coarsenSplices(text: string, splices: readonly Splice[], limit: number): Splice[] {
  if (splices.length <= limit) return [...splices];
  let reached = 0;
  const gaps = splices.map(({ at, removed }, index) => {
    const width = at - reached;
    reached = at + removed.length;
    return { index, width };
  });
  const widest = gaps.slice(1).sort((a, b) => b.width - a.width);
  const keptApart = new Set(widest.slice(0, limit - 1).map(({ index }) => index));

  const joined: Splice[] = [];
  splices.forEach((splice, index) => {
    const last = joined.at(-1);
    if (last === undefined || keptApart.has(index)) {
      joined.push({ ...splice });
      return;
    }
    const between = text.slice(last.at + last.removed.length, splice.at);
    last.removed += between + splice.removed;
    last.inserted += between + splice.inserted;
  });
  return joined;
}
