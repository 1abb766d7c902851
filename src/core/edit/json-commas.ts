import { rangeOf } from "../change/splice.ts";
import type { ResolvedEdit } from "./resolve-edit.ts";

/** In strict JSON, deleting the last members of a container also takes the comma before them. */
export function dropDanglingCommas(text: string, edits: ResolvedEdit[], deletions: ResolvedEdit[]): void {
  const removals = deletions.flatMap((edit) => edit.splices.map(rangeOf));
  const startOfRemovalEndingAt = new Map(removals.map(({ start, end }) => [end, start]));
  const insertions = edits.flatMap((edit) => edit.splices.filter(({ inserted }) => inserted !== ""));
  const closer = /\s*[}\]]/y;
  const comma = /,[ \t]*/y;
  for (const edit of deletions) {
    const [splice] = edit.splices;
    if (splice === undefined || splice.removed === "") continue;
    closer.lastIndex = rangeOf(splice).end;
    if (!closer.test(text)) continue;

    let at = splice.at;
    while (at > 0 && (startOfRemovalEndingAt.has(at) || /\s/.test(text.charAt(at - 1)))) {
      at = startOfRemovalEndingAt.get(at) ?? at - 1;
    }
    const isRewritten = insertions.some((other) => rangeOf(other).end >= at && other.at < closer.lastIndex);
    comma.lastIndex = at - 1;
    const removed = comma.exec(text)?.[0];
    if (removed && !isRewritten) edit.splices.unshift({ at: at - 1, removed, inserted: "" });
  }
}
