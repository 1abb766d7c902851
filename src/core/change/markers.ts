// Git's conflict markers: writing them, and telling them from lines that only look alike, as a heading's `=======` does.
import type { Side } from "./merge-parts.ts";
import { closed } from "./whole-lines.ts";

export type MarkerLabels = Record<Side, string>;

const MIDDLE = "=======";

function markersOf({ ours, theirs }: MarkerLabels): [opening: string, middle: string, closing: string] {
  return [`<<<<<<< ${ours}`, MIDDLE, `>>>>>>> ${theirs}`];
}

export function markConflict({ ours, theirs }: Record<Side, string>, labels: MarkerLabels): string {
  const [opening, middle, closing] = markersOf(labels);
  return `${opening}\n${closed(ours)}${middle}\n${closed(theirs)}${closing}\n`;
}

/** How many lines equal the opening, the middle and the closing marker. */
export function countMarkers(text: string, labels: MarkerLabels): number[] {
  const lines = text.split("\n");
  return markersOf(labels).map((marker) => lines.filter((line) => line === marker).length);
}

/** For each of the three markers, how many more the text has than are `legal` in it. */
export function surplusMarkers(text: string, labels: MarkerLabels, legal: number[] | undefined): number[] {
  return countMarkers(text, labels).map((count, index) => Math.max(0, count - (legal?.[index] ?? count)));
}

/** The line of the first marker of a kind that is in surplus, and whether only `=======` lines are. */
export function firstSurplusMarker(
  text: string,
  labels: MarkerLabels,
  legal: number[] | undefined,
): { line: number; onlyMiddle: boolean } | undefined {
  const surplus = surplusMarkers(text, labels, legal);
  const left = markersOf(labels).filter((_, index) => surplus[index]);
  if (left.length === 0) return undefined;
  const line = text.split("\n").indexOf(left[0] ?? "") + 1;
  return { line, onlyMiddle: left.every((marker) => marker === MIDDLE) };
}
