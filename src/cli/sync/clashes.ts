import { pathClaimer } from "../../core/tree/path-clashes.ts";
import { isWithin } from "../../core/tree/paths.ts";
import { type Direction, type Notice, otherSide, type Pair } from "./model.ts";
import type { Step } from "./texts.ts";

/**
 * Drops the steps that would put a file where another file, or a folder, stays. If the sender wins
 * conflicts, what is in the way is deleted instead. `held` are the pairs that no step touches.
 */
export function resolveClashes(
  planned: Step[],
  held: Pair[],
  { sender, winner }: Direction,
): { steps: Step[]; conflicts: Notice[] } {
  const receiver = otherSide(sender);
  const steps = new Set(planned);
  const staying = new Set(held);
  const conflicts: Notice[] = [];
  const arrives = (step: Step): boolean => step.result !== undefined && step.result.path !== step[receiver]?.path;

  // A move that is dropped keeps its old path, which may be what another step was counting on.
  for (let dropped = true; dropped; ) {
    dropped = false;
    const settled = [...staying, ...[...steps].filter((step) => step.result && !arrives(step))];
    const occupants = new Map(
      settled.flatMap((pair) => (pair[receiver] ? [[pair[receiver].path, pair] as const] : [])),
    );
    const claim = pathClaimer(occupants.keys());
    for (const step of [...steps].filter(arrives)) {
      const path = step.result?.path ?? "";
      const clash = claim(path);
      if (!clash) continue;
      dropped = true;
      const inTheWay =
        winner === sender ? [...occupants].filter(([at]) => isWithin(at, path) || isWithin(path, at)) : [];
      if (inTheWay.length > 0 && inTheWay.every(([, pair]) => receiver === "remote" || !pair.local?.problem)) {
        for (const [, pair] of inTheWay) {
          if (staying.delete(pair) || steps.delete(pair as Step)) {
            steps.add({ ...pair, result: undefined, merges: false, evicted: true });
          }
        }
        continue;
      }
      steps.delete(step);
      staying.add(step);
      const where = receiver === "local" ? "here" : "in the service";
      if (winner !== receiver) conflicts.push({ path, reason: `${clash.obstacle} is in the way ${where}` });
    }
  }
  return { steps: [...steps], conflicts };
}
