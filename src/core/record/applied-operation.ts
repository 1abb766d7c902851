import { sha256 } from "../text/hash.ts";
import { codePointLength, type Range } from "../text/offsets.ts";
import type { TextBuffer } from "./buffer.ts";
import type { Change } from "./scopes.ts";

/** A change, resolved in the buffer that it saw. */
export interface AppliedOperation {
  change: Change;
  range: Range;
  startPoint: number;
  matchedPoints: number;
  matchedHash: string;
}

export function stepOf(buffer: TextBuffer, change: Change, range: Range): AppliedOperation {
  const matched = buffer.slice(range.start, range.end);
  const startPoint = buffer.pointOf(range.start);
  return { change, range, startPoint, matchedPoints: codePointLength(matched), matchedHash: sha256(matched) };
}

/** Where text that is now at `range` began before `steps`, or undefined if one of them wrote any of it. */
export function startBeforeSteps(steps: AppliedOperation[], range: Range): number | undefined {
  let { start } = range;
  for (const step of steps.toReversed()) {
    const writtenEnd = step.range.start + step.change.replace.length;
    if (start >= writtenEnd) start += step.range.end - writtenEnd;
    else if (start + range.end - range.start > step.range.start) return undefined;
  }
  return start;
}
