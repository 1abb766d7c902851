import * as z from "zod";
import type { Observation } from "../core/record/observation.ts";
import type { Db } from "./database.ts";

/** Stores all of them, or none if their target has gone. Returns whether it stored them. */
export async function insertObservations(db: Db, observations: Observation[]): Promise<boolean> {
  const rows = await db.query(
    z.unknown(),
    `insert into observations (tenant_id, observation_id, target_file_id, editing_cycle_id, target_version, target_hash,
                               symbol_name, symbol_kind, symbol_parent, scope_start, scope_end, scope_hash,
                               engine_version, language, observation_bundle_id, bundle_ordinal)
     select t.tenant_id, observation_id, target_file_id, editing_cycle_id, target_version, target_hash,
            symbol_name, symbol_kind, symbol_parent, scope_start, scope_end, scope_hash,
            engine_version, language, observation_bundle_id, bundle_ordinal
       from jsonb_populate_recordset(null::observations, $1) join cloud_target_files t using (target_file_id)
     returning observation_id`,
    [JSON.stringify(observations)],
  );
  return rows.length > 0;
}
