import * as z from "zod";
import type { Guards } from "../core/record/guards.ts";
import type { Db } from "./database.ts";
import { asUuid, findValue } from "./rows.ts";

const saveResult = z.object({
  /** Null if a guard failed, and nothing was saved. */
  snapshot_id: z.string().nullable(),
  closed_editing_cycle_id: z.string().nullable(),
  new_editing_cycle_id: z.string().nullable(),
  version: z.int(),
  current_hash: z.string(),
});

export type SaveResult = z.infer<typeof saveResult>;

export function saveSnapshot(
  db: Db,
  targetId: string,
  guards: Guards,
  lockTimeoutMs: number,
): Promise<SaveResult | undefined> {
  return findValue(db, saveResult, "select save_target($1, $2, $3, $4, $5) as value", [
    asUuid(targetId),
    crypto.randomUUID(),
    guards.expected_target_version,
    guards.expected_current_hash,
    lockTimeoutMs,
  ]);
}
