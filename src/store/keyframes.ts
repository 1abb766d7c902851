import type { Db } from "./database.ts";
import { isTrue } from "./rows.ts";

export interface Keyframe {
  version: number;
  content: string;
}

/** False, and none is kept, if one of the texts does not have its version's hash. */
export function keepKeyframes(db: Db, targetId: string, keyframes: Keyframe[]): Promise<boolean> {
  return isTrue(db, "select keep_keyframes($1, $2) as value", [targetId, JSON.stringify(keyframes)]);
}
