import { z } from "zod";
import type { Db } from "./database.ts";
import { valueRow } from "./rows.ts";

export interface Keyframe {
  version: number;
  content: string;
}

/** False, and none is kept, if one of the texts does not have its version's hash. */
export async function keepKeyframes(db: Db, targetId: string, keyframes: Keyframe[]): Promise<boolean> {
  const [kept] = await db.query(valueRow(z.boolean()), "select keep_keyframes($1, $2) as value", [
    targetId,
    JSON.stringify(keyframes),
  ]);
  return kept === true;
}
