import type { Range } from "../text/offsets.ts";
import { applySplices, invertSplices, type Splice } from "./splice.ts";

/** A splice that starts from the text between two changes, and leads back or on. */
interface Piece extends Splice {
  leadsBack: boolean;
}

interface Cluster extends Range {
  pieces: Piece[];
}

/** The net splices of consecutive changes, oldest first. What one did and another undid drops out. */
export function composeSplices(changes: readonly (readonly Splice[])[]): Splice[] {
  if (changes.length <= 1) return [...(changes[0] ?? [])];
  // Halving keeps a long history from being walked once per step.
  const half = changes.length >> 1;
  return composePair(composeSplices(changes.slice(0, half)), composeSplices(changes.slice(half)));
}

function composePair(first: readonly Splice[], second: readonly Splice[]): Splice[] {
  const composed: Splice[] = [];
  let shift = 0;
  for (const cluster of clusters(invertSplices(first), second)) {
    const middle = middleText(cluster);
    const removed = sideText(cluster, middle, true);
    const inserted = sideText(cluster, middle, false);
    if (removed !== inserted) composed.push({ at: cluster.start + shift, removed, inserted });
    shift += removed.length - middle.length;
  }
  return composed;
}

/** Pieces that overlap join up, and so does a deletion with an insertion in its place. */
function clusters(back: readonly Splice[], on: readonly Splice[]): Cluster[] {
  const tag = (splices: readonly Splice[], leadsBack: boolean): Piece[] =>
    splices.map(({ at, removed, inserted }) => ({ at, removed, inserted, leadsBack }));
  const pieces = [...tag(back, true), ...tag(on, false)];
  pieces.sort((a, b) => a.at - b.at || a.removed.length - b.removed.length);
  const insertionPoints = new Set(on.filter(({ removed }) => removed === "").map(({ at }) => at));

  const found: Cluster[] = [];
  for (const piece of pieces) {
    const last = found.at(-1);
    const end = piece.at + piece.removed.length;
    if (last && (piece.at < last.end || (last.start === end && insertionPoints.has(end)))) {
      last.pieces.push(piece);
      last.end = Math.max(last.end, end);
    } else found.push({ start: piece.at, end, pieces: [piece] });
  }
  return found;
}

function middleText({ start, pieces }: Cluster): string {
  let text = "";
  for (const { at, removed } of pieces) text += removed.slice(start + text.length - at);
  return text;
}

function sideText({ start, pieces }: Cluster, middle: string, leadsBack: boolean): string {
  const side = pieces.filter((piece) => piece.leadsBack === leadsBack);
  return applySplices(
    middle,
    side.map(({ at, removed, inserted }) => ({ at: at - start, removed, inserted })),
  );
}
