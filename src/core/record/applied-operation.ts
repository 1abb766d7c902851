import type { Overwrite } from "../change/splice.ts";
import { sha256 } from "../text/hash.ts";
import { codePointLength, type Range } from "../text/offsets.ts";
import type { TextBuffer } from "./buffer.ts";
import type { Change } from "./scopes.ts";

/** A change, resolved in the buffer that it saw. */
export interface AppliedOperation extends Overwrite {
  change: Change;
  startPoint: number;
  matchedPoints: number;
  matchedHash: string;
}

export function stepOf(buffer: TextBuffer, change: Change, range: Range): AppliedOperation {
  const matched = buffer.slice(range.start, range.end);
  const startPoint = buffer.pointOf(range.start);
  return {
    change,
    range,
    inserted: change.replace,
    startPoint,
    matchedPoints: codePointLength(matched),
    matchedHash: sha256(matched),
  };
}
