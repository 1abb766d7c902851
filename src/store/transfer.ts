import { z } from "zod";
import { historyEntrySchema } from "../core/record/replay/entry.ts";
import { listedFileSchema, targetRecordSchema } from "../core/wire/v1.ts";
import type { Db } from "./database.ts";
import { valueRow } from "./rows.ts";

const PAGE_BYTES = 2 * 1024 * 1024;
const PAGE_TARGETS = 500;

const storedFile = listedFileSchema.omit({ rev: true }).extend({ version: z.int() });

/** One statement, so never half a commit. */
export function listStoredFiles(db: Db, project: string, deleted: boolean): Promise<z.infer<typeof storedFile>[]> {
  return db.query(
    storedFile,
    `select path, target_file_id, version, current_hash as hash, octet_length(current_content) as bytes,
            line_endings, export_ending, executable
       from cloud_target_files where project = $1 and ${deleted ? "deleted" : "not deleted"} order by path`,
    [project],
  );
}

const targetHistory = targetRecordSchema.extend({
  history_withheld: z.boolean().transform((withheld) => withheld || undefined),
  entries: historyEntrySchema.array(),
  is_last: z.boolean(),
});
export type TargetHistory = z.infer<typeof targetHistory>;

/**
 * The project's targets after the id `after`, deleted ones too, until a page is full. Only the last can lack entries.
 * One whose history is withheld shows as a fresh import of its text, which replays like any other.
 * The recursion is what stops the work there: a window sum would first build every candidate.
 */
export function loadTargetHistories(db: Db, project: string, after: string | undefined): Promise<TargetHistory[]> {
  return db.query(
    valueRow(targetHistory),
    `with recursive candidates as materialized (
       select array(select target_file_id from cloud_target_files
                     where project = $1 and ($2::uuid is null or target_file_id > $2)
                     order by target_file_id limit $3::integer + 1) as ids
     ), page (taken, item, bytes, whole) as (
       select 0, null::json, 0, true
       union all
       select taken + 1, next.item, bytes + octet_length(next.item::text), next.whole
         from page, candidates, lateral (
           select json_build_object(
                    'type', 'target', 'target_file_id', t.target_file_id, 'version', shown.version, 'hash', t.current_hash,
                    'text_hash', encode(sha256(convert_to(t.current_content, 'UTF8')), 'hex'),
                    'placement', placement_of(t), 'path_event_count', t.path_event_count,
                    'path_events', (select coalesce(json_agg(e order by event_index), '[]') from visible_path_events e
                                     where e.target_file_id = t.target_file_id),
                    'import_hash', case when withheld then t.current_hash else coalesce(s.content_hash, '') end,
                    'import_text', case when withheld then t.current_content else coalesce(s.content, '') end,
                    'history_withheld', withheld,
                    'entries', entries, 'is_last', taken + 1 = cardinality(ids)) as item,
                  json_array_length(entries) >= shown.version - coalesce(s.version, 0) as whole
             from cloud_target_files t
             left join target_snapshots s on s.target_file_id = t.target_file_id and s.closed_editing_cycle_id is null
            cross join history_is_withheld(t.target_file_id) withheld
            cross join lateral (select case when withheld then 0 else t.version end as version) shown
            cross join history_entries(t.target_file_id, 0, shown.version, $4::integer - bytes) entries
            where t.target_file_id = ids[taken + 1] and page.whole and bytes < $4 and taken < $3 limit 1) next
     )
     select item as value from page where taken > 0 order by taken`,
    [project, after, PAGE_TARGETS, PAGE_BYTES],
  );
}
