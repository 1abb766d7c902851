import * as z from "zod";
import { allowCodeSchema } from "../core/edit/allow.ts";
import { type Comparison, comparisonSchema, type Snapshot } from "../core/tree/snapshot.ts";
import type { Db } from "./database.ts";
import { valueRow } from "./rows.ts";

export const landingSchema = z.object({
  id: z.string(),
  key_id: z.string(),
  branch: z.string(),
  intent: z.string(),
  allow: allowCodeSchema.array().optional(),
  /** For one that was asked for ahead of the run: the name's open branch then, or else its last. */
  seen: z
    .object({ store: z.string().optional(), revision: z.int().optional(), closed: z.string().optional() })
    .optional(),
});
export type Landing = z.infer<typeof landingSchema>;

export async function askLanding(db: Db, runId: number, landing: Landing): Promise<void> {
  await db.query(z.unknown(), "select ask_landing($1, $2)", [runId, JSON.stringify(landing)]);
}

export async function settleLanding(db: Db, runId: number, { id }: Landing, reply: object): Promise<void> {
  await db.query(z.unknown(), "select settle_landing($1, $2, $3)", [runId, id, JSON.stringify(reply)]);
}

export async function takeRunChanges(db: Db, runId: number): Promise<void> {
  await db.query(z.unknown(), "select take_run_changes($1)", [runId]);
}

/** The files that a snapshot has at these paths, each as the `before` of a comparison. */
export function loadEntriesAt(db: Db, { source, position }: Snapshot, paths: string[]): Promise<Comparison[]> {
  return db.query(
    valueRow(comparisonSchema),
    `select jsonb_build_object(
              'id', coalesce((select origin_id from branch_copies c
                               where c.target_file_id = f.target_file_id and base is not null), target_file_id),
              'before', (select to_jsonb(was) || jsonb_build_object('id', target_file_id)
                           from file_at(target_file_id, case when project = $1 then own else main end) was),
              'after', null) as value
       from (select sequence_at($1, $2) as own, view_sequence($1, $2) as main offset 0) bounds,
            (select target_file_id, path from view_files($1, $2) where path = any ($3::text[])) f,
            lateral (select project from cloud_target_files t where t.target_file_id = f.target_file_id limit 1) t`,
    [source, position, paths],
  );
}
