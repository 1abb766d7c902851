// What travels between git and the service. It is the same in both directions and on every platform:
// otherwise a fetch would replace what a push had skipped, and two clones would get different ids.

import { LIMITS } from "../../core/limits.ts";
import { isWithin } from "../../core/tree/paths.ts";
import { TOO_LARGE } from "../folder/local-file.ts";
import { hasOverlongName, nameProblem } from "../folder/names.ts";
import { MODES } from "../git/modes.ts";
import { blobSizes, type TreeChange, type TreeEntry } from "./objects.ts";

export const OUT_OF_REACH = "outside this key's folder";

export function pathProblemOf(name: Buffer, prefix: string | null): string | undefined {
  const path = name.toString();
  if (!isWithin(path, prefix ?? "")) return OUT_OF_REACH;
  return nameProblem(name) ?? (hasOverlongName(path) ? "its name is too long for a file system" : undefined);
}

/** A link's pointer takes up to three characters for a byte. No file system takes a link that is empty, or that long. */
function sizeProblemOf({ mode }: TreeEntry, bytes: number): string | undefined {
  const isOddLink = mode === MODES.link && (bytes === 0 || "link ".length + 3 * bytes > LIMITS.pointerChars);
  if (isOddLink) return "it is a link whose target is empty or too long";
  return bytes > LIMITS.binaryBytes ? TOO_LARGE : undefined;
}

export interface HeldChange extends TreeChange {
  /** Of `after`. */
  bytes: number;
}

export interface SortedChanges {
  /** As the service sees them: an entry that it cannot hold is not there. */
  held: HeldChange[];
  /** `replaces` is the path of a held file that has become this one. */
  skipped: { path: string; problem: string; replaces?: string }[];
  /** The paths that a file too large to hold has given up. */
  uncovered: string[];
}

export function sortOut(changes: TreeChange[], prefix: string | null, repo = "."): SortedChanges {
  const names = changes.flatMap(({ name, from }) => (from ? [from, name] : [name]));
  const pathProblems = new Map(names.map((name) => [name, pathProblemOf(name, prefix)]));
  const blobOf = (name: Buffer, entry: TreeEntry | undefined): string[] =>
    entry && entry.mode !== MODES.submodule && !pathProblems.get(name) ? [entry.id] : [];
  const sizes = blobSizes(
    changes.flatMap(({ name, from = name, before, after }) => [...blobOf(from, before), ...blobOf(name, after)]),
    repo,
  );
  const sizeOf = (entry: TreeEntry | undefined): number => (entry && sizes.get(entry.id)) || 0;
  const problemOf = (name: Buffer, entry: TreeEntry | undefined): string | undefined =>
    entry && (pathProblems.get(name) ?? sizeProblemOf(entry, sizeOf(entry)));

  const sorted: SortedChanges = { held: [], skipped: [], uncovered: [] };
  for (const change of changes) {
    const { name, from = name, before, after } = change;
    const [oldProblem, problem] = [problemOf(from, before), problemOf(name, after)];
    const wasHeld = before !== undefined && !oldProblem;
    if (problem) sorted.skipped.push({ path: name.toString(), problem, replaces: wasHeld ? `${from}` : undefined });
    if (oldProblem === TOO_LARGE && (change.from || !problem)) sorted.uncovered.push(from.toString());
    if (after && !problem) sorted.held.push({ ...(wasHeld ? change : { name, after }), bytes: sizeOf(after) });
    else if (wasHeld) sorted.held.push({ name: from, before, bytes: 0 });
  }
  return sorted;
}
