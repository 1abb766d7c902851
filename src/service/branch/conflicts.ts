import { firstSurplusMarker, type MarkerLabels } from "../../core/change/markers.ts";
import { MAIN } from "../../core/tree/branch-names.ts";
import type { Branch, BranchFile } from "../../store/branches.ts";
import { leadingItems } from "../reply-size.ts";

const CONFLICT_BYTES = 8 * 1024;

/**
 * `text`: both sides changed the same lines. `delete`: one deleted what the other changed or moved. `move`: they moved
 * it to different paths. `path`: each has another file there. `syntax`: the merged text would not parse.
 */
export interface Conflict {
  path: string;
  line: number | null;
  kind: "text" | "delete" | "move" | "path" | "syntax";
}

export function conflictFields(all: Conflict[]): object {
  const conflicts = leadingItems(all, CONFLICT_BYTES);
  return { conflicts, ...(conflicts.length < all.length && { conflicts_omitted: all.length - conflicts.length }) };
}

export function labelsOf(branch: Branch): MarkerLabels {
  return { ours: branch.name, theirs: MAIN };
}

/** What an update left in a file that nobody has settled since. `text` is needed if it wrote markers. */
export function unresolvedIn(branch: Branch, file: BranchFile, text: string | undefined, kept: boolean): Conflict[] {
  const { path, deleted } = file.placement;
  const { kind, legal_markers } = file.conflict ?? {};
  const marker = deleted || text === undefined ? undefined : firstSurplusMarker(text, labelsOf(branch), legal_markers);
  // A new `=======` can be the author's own, so it alone may be kept.
  const marked = marker && !(kept && marker.onlyMiddle) ? [{ path, line: marker.line, kind: "text" as const }] : [];
  return kind && !file.named_since_conflict && !kept ? [...marked, { path, line: null, kind }] : marked;
}
