import { pathClaimer } from "./path-clashes.ts";
import type { Placement } from "./target.ts";

/** A file on one side of a merge. */
interface PlacedFile {
  hash: string;
  placement: Placement;
}

interface MergedPlacement {
  placement: Placement;
  /** Where the sides disagree, ours stands. */
  conflict?: "delete" | "move";
}

/** Merges the path, liveness and attributes that two sides gave one file. */
export function mergePlacement(base: PlacedFile, ours: PlacedFile, theirs: PlacedFile): MergedPlacement {
  const changerOf = (field: keyof Placement): Placement =>
    ours.placement[field] === base.placement[field] ? theirs.placement : ours.placement;
  const endings =
    ours.placement.export_ending === base.placement.export_ending ? changerOf("line_endings") : ours.placement;
  const placement = {
    path: changerOf("path").path,
    deleted: changerOf("deleted").deleted,
    executable: changerOf("executable").executable,
    line_endings: endings.line_endings,
    export_ending: endings.export_ending,
  };

  const moved = (side: PlacedFile): boolean => side.placement.path !== base.placement.path;
  const workedOn = (side: PlacedFile): boolean => !side.placement.deleted && (moved(side) || side.hash !== base.hash);
  if (placement.deleted) {
    if (!workedOn(ours) && !workedOn(theirs)) return { placement };
    return { placement: { ...placement, deleted: ours.placement.deleted }, conflict: "delete" };
  }
  const movedApart = moved(ours) && moved(theirs) && ours.placement.path !== theirs.placement.path;
  return movedApart ? { placement, conflict: "move" } : { placement };
}

/** For a file that both sides created at one path. An attribute that only one of them has, stays. */
export function twinPlacement(ours: Placement, theirs: Placement): Placement {
  return { ...(theirs.line_endings === "none" ? ours : theirs), executable: ours.executable || theirs.executable };
}

/**
 * The files that cannot go from `from` to `to`, because another of them is in the way, and so must stay.
 * Their `from` paths do not clash. Undefined stands for a deleted file.
 */
export function blockedMoves<File extends { from: string | undefined; to: string | undefined }>(files: File[]): File[] {
  const blocked: File[] = [];
  for (;;) {
    const [staying, moving]: [string[], File[]] = [[], []];
    for (const file of files) {
      if (file.from !== file.to && !blocked.includes(file)) moving.push(file);
      else if (file.from !== undefined) staying.push(file.from);
    }
    const claim = pathClaimer(staying);
    const next = moving.find(({ to }) => to !== undefined && claim(to));
    if (!next) return blocked;
    // It keeps its old path, which another may have meant to take, so all are tried again.
    blocked.push(next);
  }
}
