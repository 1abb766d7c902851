import { applySplices, composeSplices, invertSplices, type Splice } from "../../core/change/splice.ts";
import { sha256 } from "../../core/text/hash.ts";
import type { Db } from "../../store/database.ts";
import { type Keyframe, keepKeyframes } from "../../store/keyframes.ts";
import { loadState, type Route, type TargetRow } from "../../store/load.ts";
import { DamagedTargetError } from "../failures.ts";

/** As in the SQL functions `step_bytes` and `keyframe_span`. */
const LEAST_SPAN = 64 * 1024;
const STEP_OVERHEAD = 160;

/**
 * The text of the old version that a row names. History that was stored without keyframes takes several
 * bounded trips the first time, and each keeps the keyframes that it passed.
 */
export async function rebuildText(db: Db, first: TargetRow): Promise<string> {
  const { id, version, hash } = first;
  for (
    let row: TargetRow | undefined = first;
    row;
    [row] = (await loadState(db, { targets: [{ id, version }] })).targets
  ) {
    const { route, content }: TargetRow = row;
    if (!route || content === null) continue;
    const { text, keyframes } = follow(route, content);
    const arrived = route.to === version;
    if (arrived ? sha256(text) !== hash : route.to === route.from) break;
    if (!arrived && keyframes.at(-1)?.version !== route.to) keyframes.push({ version: route.to, content: text });
    if (keyframes.length > 0 && !(await keepKeyframes(db, id, keyframes))) break;
    if (arrived) return text;
  }
  throw new DamagedTargetError();
}

/** The text at the route's end, and the keyframes that were due on the way. */
function follow({ from, to, steps }: Route, start: string): { text: string; keyframes: Keyframe[] } {
  const changes =
    from < to
      ? steps
      : steps.toReversed().map(({ version, splices }) => ({ version: version - 1, splices: invertSplices(splices) }));
  const keyframes: Keyframe[] = [];
  let text = start;
  let pending: Splice[][] = [];
  let pendingSize = 0;
  for (const { version, splices } of changes) {
    pending.push(splices);
    pendingSize += splices.reduce(
      (size, { removed, inserted }) => size + removed.length + inserted.length,
      STEP_OVERHEAD,
    );
    if (pendingSize <= Math.max(LEAST_SPAN, text.length)) continue;
    text = applySplices(text, composeSplices(pending));
    keyframes.push({ version, content: text });
    [pending, pendingSize] = [[], 0];
  }
  return { text: applySplices(text, composeSplices(pending)), keyframes };
}
