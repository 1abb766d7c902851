import { z } from "zod";
import { fileChangeSchema } from "../core/wire/v1.ts";
import type { Db } from "./database.ts";

const LATEST_CHANGES = 32;
const INTENT_CHARS = 100;

const storedChange = fileChangeSchema.omit({ rev: true }).extend({ asked: z.int(), version: z.int() });

/**
 * For each path, what happened to the files that are there or have left it, oldest first: the latest changes, and
 * the last that left the text `hash` at that path. `asked` is the index in `wanted`. A state outside the key's
 * reach is left out, or its hash would confirm a guess at its text.
 */
export function loadLineages(
  db: Db,
  project: string,
  wanted: { path: string; hash?: string }[],
): Promise<z.infer<typeof storedChange>[]> {
  // Each `limit 1` holds the planner to a lookup by key.
  return db.query(
    storedChange,
    `with changes as (
       select wanted.ordinality::integer - 1 as asked, f.*,
              coalesce(f.content_hash = wanted.hash and f.path = wanted.path, false) as matches
         from rows from (json_to_recordset($2::json) as (path text, hash text)) with ordinality wanted,
              lateral (select distinct target_file_id from targets_at($1, wanted.path) where recency is not null) named,
              lateral (select changeset_id, changeset_sequence, target_file_id, path, version, content_hash
                         from changeset_files f
                        where f.target_file_id = named.target_file_id and caller_reaches($1, f.path)
                          and f.version >= (select first_visible_version(named.target_file_id))
                          and (select status from changesets c where c.changeset_id = f.changeset_id) = 'accepted'
                       offset 0) f
     ), ranked as (
       select *, row_number() over (partition by asked order by changeset_sequence desc) as age,
                 row_number() over (partition by asked, matches order by changeset_sequence desc) as age_among_like
         from changes
     )
     select asked, changeset_id, c.key_name, c.own, c.intent, target_file_id, version, content_hash as hash,
            (select after from path_events e
              where e.target_file_id = r.target_file_id and (
                select changeset_sequence from changesets c where c.changeset_id = e.changeset_id) <= r.changeset_sequence
              order by event_index desc limit 1) as placement
       from ranked r,
            lateral (select key_name, key_id = caller_setting('key_id')::uuid as own, left(intent, $4) as intent
                       from visible_changesets c where c.changeset_id = r.changeset_id limit 1) c
      where age <= $3 or (matches and age_among_like = 1)
      order by asked, changeset_sequence`,
    [project, JSON.stringify(wanted), LATEST_CHANGES, INTENT_CHARS],
  );
}
