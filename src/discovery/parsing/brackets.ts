const OPENER_OF: Record<string, string> = { ")": "(", "]": "[", "}": "{" };
/** How many open brackets a closer may pass over to reach its own. */
const REACH = 8;

export interface Bracket {
  char: string;
  at: number;
}

/** The offsets of the brackets that have no partner, in order. */
export function unmatchedBrackets(brackets: Iterable<Bracket>): number[] {
  const open: Bracket[] = [];
  const unmatched: Bracket[] = [];
  for (const bracket of brackets) {
    const opener = OPENER_OF[bracket.char];
    if (opener === undefined) {
      open.push(bracket);
      continue;
    }
    const nearest = open.slice(-REACH);
    const partner = nearest.findLastIndex(({ char }) => char === opener);
    // Only a brace ends what is open inside it: a stray `)` must not close the block that it stands in.
    const passed = nearest.slice(partner + 1);
    if (partner === -1 || (opener !== "{" && passed.some(({ char }) => char === "{"))) unmatched.push(bracket);
    else {
      unmatched.push(...passed);
      open.length -= passed.length + 1;
    }
  }
  return [...unmatched, ...open].map(({ at }) => at).sort((a, b) => a - b);
}

/** The brackets in a piece of code that starts at `offset`. */
export function bracketsIn(code: string, offset: number): Bracket[] {
  return Array.from(code.matchAll(/[()[\]{}]/g), ({ 0: char, index }) => ({ char, at: offset + index }));
}
