import { type Change, placesOf } from "../change/splice.ts";
import { lineEnd, lineStart } from "../text/lines.ts";
import type { Range } from "../text/offsets.ts";
import type { Name } from "./name.ts";

/** The lines that a change touches, in the text before it and after it. */
interface Hunk {
  before: Range;
  after: Range;
}

/** What opens or closes a comment or a string of many lines. */
const FENCE = /\/\*|\*\/|"""|'''|`/g;

/** Whole lines, because a mark at a line's start can turn all of it into a comment. */
export function hunksOf(text: string, change: Change): Hunk[] {
  const hunks: Hunk[] = [];
  let fenced = false;
  for (const { splice, from, to } of placesOf(change)) {
    const { removed, inserted } = splice;
    let hunk = hunks.at(-1);
    const endsLine = (from.end === 0 || text[from.end - 1] === "\n") && inserted.endsWith("\n");
    const end = hunk && from.end <= hunk.before.end ? hunk.before.end : endsLine ? from.end : lineEnd(text, from.end);
    if (!hunk || (!fenced && from.start > hunk.before.end)) {
      const lead = from.start - lineStart(text, from.start);
      hunk = { before: { ...from, start: from.start - lead }, after: { ...to, start: to.start - lead } };
      hunks.push(hunk);
    }
    hunk.before.end = end;
    hunk.after.end = to.end + (end - from.end);
    // What lies between a new fence and the next is no longer what it was.
    if ((fences(removed) + fences(inserted)) % 2 === 1) fenced = !fenced;
  }
  return hunks;
}

function fences(text: string): number {
  return text.match(FENCE)?.length ?? 0;
}

/** The names that came and went. One that stands in the same role before and after, in one hunk, is neither. */
export function changedNames(hunks: Hunk[], before: Name[], after: Name[]): { added: Name[]; removed: Name[] } {
  const old = byRole(before, hunks, "before");
  const now = byRole(after, hunks, "after");
  const surplus = (these: Map<string, Name[]>, those: Map<string, Name[]>): Name[] =>
    [...these].flatMap(([role, names]) => (names.length > (those.get(role)?.length ?? 0) ? names : []));
  return { added: surplus(now, old), removed: surplus(old, now) };
}

function byRole(names: Name[], hunks: Hunk[], side: keyof Hunk): Map<string, Name[]> {
  let index = 0;
  return Map.groupBy(names, ({ text, start, kind, member, qualifier, shared, loose, source, slot }) => {
    while ((hunks[index + 1]?.[side].start ?? Infinity) <= start) index++;
    return [index, text, kind, member, qualifier, shared, loose, source, slot].join("\n");
  });
}

const KEY_CHARS = 40;

/** False if the changed lines of a data file plainly have no key that they lacked. */
export function mayAddKeys(hunks: Hunk[], before: string, after: string): boolean {
  const keysIn = (lines: string): string =>
    Array.from(lines.matchAll(/[:=\]]/g), ({ index }) => lines.slice(Math.max(0, index - KEY_CHARS), index)).join();
  return hunks.some(
    (hunk) =>
      keysIn(before.slice(hunk.before.start, hunk.before.end)) !==
      keysIn(after.slice(hunk.after.start, hunk.after.end)),
  );
}
