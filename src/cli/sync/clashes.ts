import { pathClaimer } from "../../core/tree/path-clashes.ts";
import { isWithin } from "../../core/tree/paths.ts";
import { type Direction, type FilePlan, type Notice, otherSide, type Pair } from "./model.ts";

/**
 * Drops the plans that would put a file where another file, or a folder, stays. If the sender wins
 * conflicts, what is in the way is deleted instead. `held` are the pairs that no plan touches.
 */
export function resolveClashes(
  planned: FilePlan[],
  held: Pair[],
  { sender, winner }: Direction,
): { files: FilePlan[]; conflicts: Notice[] } {
  const receiver = otherSide(sender);
  const files = new Set(planned);
  const staying = new Set(held);
  const conflicts: Notice[] = [];
  const arrives = (file: FilePlan): boolean => file.result !== undefined && file.result.path !== file[receiver]?.path;
  const mayEvict = (pair: Pair): boolean => receiver === "remote" || !(pair.local?.problem || pair.barred);
  const evict = (pair: Pair): void => {
    const isFirstTime = staying.delete(pair) || files.delete(pair as FilePlan);
    if (isFirstTime) files.add({ ...pair, result: undefined, merges: false, evicted: true });
  };

  // A move that is dropped keeps its old path, which may be what another plan was counting on.
  for (let dropped = true; dropped; ) {
    dropped = false;
    const settled = [...staying, ...[...files].filter((file) => file.result && !arrives(file))];
    const occupants = new Map(
      settled.flatMap((pair) => (pair[receiver] ? [[pair[receiver].path, pair] as const] : [])),
    );
    const claim = pathClaimer(occupants.keys());
    for (const file of [...files].filter(arrives)) {
      const path = file.result?.path ?? "";
      const clash = claim(path);
      if (!clash) continue;
      dropped = true;
      const inTheWay = winner === sender ? occupantsAround(path, occupants) : [];
      if (inTheWay.length > 0 && inTheWay.every(mayEvict)) {
        inTheWay.forEach(evict);
        continue;
      }
      files.delete(file);
      staying.add(file);
      const where = receiver === "local" ? "here" : "in the service";
      if (winner !== receiver) conflicts.push({ path, reason: `${clash.obstacle} is in the way ${where}` });
    }
  }
  return { files: [...files], conflicts };
}

/** Those at, above or under `path`. */
function occupantsAround(path: string, occupants: Map<string, Pair>): Pair[] {
  return [...occupants].flatMap(([at, pair]) => (isWithin(at, path) || isWithin(path, at) ? [pair] : []));
}
