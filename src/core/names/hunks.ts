import { type Change, placesOf } from "../change/splice.ts";
import { lineEnd, lineStart } from "../text/lines.ts";
import type { Range } from "../text/offsets.ts";
import type { Name } from "./name.ts";

/** The lines that a change touches, in the text before it and after it. */
export interface Hunk {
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
    const { at, removed, inserted } = splice;
    const last = hunks.at(-1);
    const start = last && (fenced || at <= last.before.end) ? undefined : lineStart(text, at);
    const stop = from.end;
    const wholeLines = (stop === 0 || text[stop - 1] === "\n") && inserted.endsWith("\n");
    const end = last && stop <= last.before.end ? last.before.end : wholeLines ? stop : lineEnd(text, stop);
    if (start !== undefined) hunks.push({ before: { start, end }, after: { start: to.start - (at - start), end } });
    const hunk = hunks.at(-1);
    if (hunk) [hunk.before.end, hunk.after.end] = [end, to.end + (end - stop)];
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
    while ((hunks[index + 1]?.[side].start ?? Number.POSITIVE_INFINITY) <= start) index++;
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
