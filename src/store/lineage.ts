import * as z from "zod";
import type { SnapshotRef } from "../core/tree/snapshot.ts";
import { fileChangeSchema } from "../core/wire/v1.ts";
import type { Db } from "./database.ts";
import { absentIfNull } from "./rows.ts";

const LATEST_CHANGES = 32;
const INTENT_CHARS = 100;

const storedChange = fileChangeSchema
  .omit({ rev: true })
  .extend({ asked: z.int(), version: z.int(), origin_id: absentIfNull(z.string()) });

/**
 * For each path, what happened to the files that are there or have left it, oldest first: the latest changes, and
 * the last that left the text `hash` at that path. `asked` is the index in `wanted`. A state outside the key's
 * reach is left out, or its hash would confirm a guess at its text. A branch has main's changes up to its base, and
 * those of its own copies.
 */
export function loadLineages(
  db: Db,
  { source, position }: SnapshotRef,
  wanted: { path: string; hash?: string }[],
): Promise<z.infer<typeof storedChange>[]> {
  return db.query(
    storedChange,
    `with changes as (
       select wanted.ordinality::integer - 1 as asked, f.*,
              coalesce(f.content_hash = wanted.hash and f.path = wanted.path, false) as matches
         from rows from (json_to_recordset($2::json) as (path text, hash text)) with ordinality wanted,
              lateral (with here as (select target_file_id from (select $1 as source union select main_of($1)) sources,
                                                                 targets_at(source, wanted.path) where recency is not null)
                       select target_file_id from here
                       union select unnest(array[c.target_file_id, c.origin_id]) from branch_copies c, here
                              where c.store = $1 and here.target_file_id in (c.target_file_id, c.origin_id)) named,
              lateral (select changeset_id, changeset_sequence, target_file_id, path, version, content_hash
                         from changeset_files f
                        where f.target_file_id = named.target_file_id and caller_reaches($1, f.path)
                          and f.version >= (select first_visible_version(named.target_file_id))
                          and (f.project = $1 and is_store($1) or f.changeset_sequence <= (select view_sequence($1, $5)))
                          and (select status from changesets c where c.changeset_id = f.changeset_id) = 'accepted'
                       offset 0) f
     ), ranked as (
       select *, row_number() over (partition by asked order by changeset_sequence desc) as age,
                 row_number() over (partition by asked, matches order by changeset_sequence desc) as age_among_like
         from changes
     )
     select asked, changeset_id, c.key_name, c.own, c.intent, target_file_id, version, content_hash as hash,
            (select origin_id from branch_copies c where c.target_file_id = r.target_file_id) as origin_id,
            (select after from path_events e
              where e.target_file_id = r.target_file_id and (
                select changeset_sequence from changesets c where c.changeset_id = e.changeset_id) <= r.changeset_sequence
              order by event_index desc limit 1) as placement
       from ranked r,
            lateral (select key_name, key_id = caller_setting('key_id')::uuid as own, left(intent, $4) as intent
                       from visible_changesets c where c.changeset_id = r.changeset_id limit 1) c
      where age <= $3 or (matches and age_among_like = 1)
      order by asked, changeset_sequence`,
    [source, JSON.stringify(wanted), LATEST_CHANGES, INTENT_CHARS, position],
  );
}

const foundRev = z.object({ asked: z.int(), id: z.string(), version: z.int() });

/** Which target had each rev: the one named, its origin, or a copy on any of the project's branches, open or closed. */
export function findRevs(
  db: Db,
  project: string,
  wanted: { id: string; version?: number; hashPrefix?: string }[],
): Promise<z.infer<typeof foundRev>[]> {
  return db.query(
    foundRev,
    `select wanted.ordinality::integer - 1 as asked, found.*
       from rows from (json_to_recordset($2::json) as (id uuid, version integer, "hashPrefix" text)) with ordinality wanted,
            lateral (select f.target_file_id as id, f.version
                       from (select wanted.id as kin
                             union select origin_id from branch_copies where target_file_id = wanted.id
                             union select target_file_id from branch_copies where origin_id = wanted.id) family,
                            lateral (select * from changeset_files f
                                      where f.target_file_id = kin and f.version = wanted.version
                                        and f.version >= (select first_visible_version(kin)) limit 1) f
                      where main_of(f.project) = $1 and starts_with(f.content_hash, wanted."hashPrefix") limit 1) found
      order by asked`,
    [project, JSON.stringify(wanted)],
  );
}
