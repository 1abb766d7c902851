import { diffArrays } from "diff";

const MAX_EDIT_LENGTH = 4000;

/**
 * Index pairs of a longest common subsequence of two lists of line ids, or none
 * if finding it takes more than `budget` comparisons.
 */
export function commonLines(before: readonly number[], after: readonly number[], budget: number): [number, number][] {
  const left = sharedIndexes(before, after);
  const right = sharedIndexes(after, before);
  let spent = 0;
  const changes = diffArrays(left, right, {
    maxEditLength: MAX_EDIT_LENGTH,
    // Calling everything equal ends the search at once. The library's own timeout is not repeatable.
    comparator: (a: number, b: number) => ++spent > budget || before[a] === after[b],
  });
  if (changes === undefined || spent > budget) return [];

  const pairs: [number, number][] = [];
  let a = 0;
  let b = 0;
  for (const { added, removed, count } of changes) {
    if (added) b += count;
    else if (removed) a += count;
    else for (let n = 0; n < count; n++) pairs.push([left[a++] ?? 0, right[b++] ?? 0]);
  }
  return pairs;
}

/** A line that the other side lacks cannot be kept, so the search need not see it. */
function sharedIndexes(lines: readonly number[], other: readonly number[]): number[] {
  const present = new Set(other);
  const indexes: number[] = [];
  lines.forEach((id, index) => {
    if (present.has(id)) indexes.push(index);
  });
  return indexes;
}
