import type { Range } from "../../text/offsets.ts";

export interface Alignment extends Range {
  distance: number;
}

/** A cell holds `distance * EDIT + column where its path began`, so one minimum carries both. */
const EDIT = 1 << 15;
/** Each further unit of a run that the needle lacks. At full price, a missing line would cost more than cutting off an end. */
const GAP = EDIT / 8;
const UNREACHABLE = 1 << 30;

/**
 * The stretch of `text` that the fewest insertions, deletions, substitutions and swaps turn into
 * `needle`, among those that stay within `reach` (under 2,048) of lying at `offset`.
 */
export function align(text: Uint16Array, needle: Uint16Array, offset: number, reach: number): Alignment {
  const left = offset - reach;
  const columns = 2 * reach + 1;
  const inText = (end: number): boolean => end >= 0 && end <= text.length;
  // Column c of row r aligns r units of the needle with text that ends at `left + r + c`.
  let row = Int32Array.from({ length: columns }, (_, column) => (inText(left + column) ? column : UNREACHABLE));
  let previous = new Int32Array(columns).fill(UNREACHABLE);
  let older = new Int32Array(columns);

  for (let used = 1; used <= needle.length; used++) {
    [older, previous, row] = [previous, row, older];
    const unit = needle[used - 1];
    let cell = UNREACHABLE;
    let gap = UNREACHABLE;
    for (let column = 0; column < columns; column++) {
      const end = left + used + column;
      const paired = (previous[column] ?? UNREACHABLE) + (text[end - 1] === unit ? 0 : EDIT);
      gap = Math.min(cell + EDIT, gap + GAP);
      cell = Math.min(paired, gap, (previous[column + 1] ?? UNREACHABLE) + EDIT);
      if (text[end - 2] === unit && text[end - 1] === needle[used - 2]) {
        cell = Math.min(cell, (older[column] ?? UNREACHABLE) + EDIT);
      }
      if (!inText(end)) cell = UNREACHABLE;
      row[column] = cell;
    }
  }

  const misfit = ({ start, end }: Range): number => Math.abs(end - start - needle.length);
  return Array.from(row, (cell, column) => ({
    start: left + (cell % GAP),
    end: left + needle.length + column,
    distance: (cell - (cell % GAP)) / EDIT,
  })).reduce((best, next) => ((next.distance - best.distance || misfit(next) - misfit(best)) < 0 ? next : best));
}
