import * as z from "zod";
import { historyEntrySchema } from "../core/record/replay/entry.ts";
import type { SnapshotRef } from "../core/tree/snapshot.ts";
import { listedFileSchema, targetRecordSchema } from "../core/wire/v1.ts";
import type { Db } from "./database.ts";
import { absentIfNull, valueRow } from "./rows.ts";
import { POSITION, queryFilesAndPosition } from "./views.ts";

const PAGE_BYTES = 2 * 1024 * 1024;
const PAGE_TARGETS = 500;
const NIL_UUID = "00000000-0000-0000-0000-000000000000";

const storedFile = listedFileSchema.omit({ rev: true, target_file_id: true }).extend({
  id: z.string(),
  origin_id: absentIfNull(z.string()),
  odd_endings: absentIfNull(z.string()),
  pointer: absentIfNull(z.string()),
  version: z.int(),
  /** Null for an old version that is not at hand. */
  bytes: z.int().nullable(),
});

export type StoredFile = z.infer<typeof storedFile>;

/** Those of main that were gone by then, and those that the branch deleted. */
const DELETED_FILES = `(
  select target_file_id, f.version, f.hash, case when f.hash = t.current_hash then t.current_content end as content,
         placement ->> 'path' as path, placement ->> 'line_endings' as line_endings,
         placement ->> 'export_ending' as export_ending, (placement -> 'executable')::boolean as executable,
         placement ->> 'odd_endings' as odd_endings, placement ->> 'pointer' as pointer
    from cloud_target_files t,
         file_at(target_file_id, sequence_at(project, layer_position(project, $1, $2))) f
   where project in ($1, main_of($1)) and (deleted or path_event_count > 2 or is_store(project))
     and placement -> 'deleted' = 'true' and caller_reaches($1, placement ->> 'path')
     and target_file_id not in (select origin_id from branch_copies where store = $1))`;

/** One statement, so never half a commit. */
export function listStoredFiles(
  db: Db,
  { source, position }: SnapshotRef,
  deleted: boolean,
  { after, limit }: { after?: Pick<StoredFile, "path" | "id">; limit?: number } = {},
): Promise<{ position: number; files: StoredFile[] }> {
  return queryFilesAndPosition(
    db,
    storedFile,
    `select position, path, target_file_id as id, version, hash, octet_length(content) as bytes,
            line_endings, export_ending, odd_endings, pointer, executable,
            case when is_store($1) then (select c.origin_id from branch_copies c
                                          where c.target_file_id = listed.target_file_id) end as origin_id
       from ${POSITION}
       left join (select * from ${deleted ? DELETED_FILES : "view_files($1, $2)"} files
                   where (path collate "C", target_file_id) > ($3, $4) order by path collate "C", target_file_id limit $5) listed on true
      order by path collate "C", target_file_id`,
    [source, position, after?.path ?? "", after?.id ?? NIL_UUID, limit],
  );
}

const targetHistory = targetRecordSchema.extend({
  history_withheld: z.boolean().transform((withheld) => withheld || undefined),
  import_version: absentIfNull(z.int()),
  entries: historyEntrySchema.array(),
  is_last: z.boolean(),
});
export type TargetHistory = z.infer<typeof targetHistory>;

/**
 * The project's targets after the id `after`, deleted ones too, until a page is full. Only the last can lack entries.
 * The recursion is what stops the work there: a window sum would first build every candidate.
 */
export function loadTargetHistories(db: Db, project: string, after: string | undefined): Promise<TargetHistory[]> {
  return db.query(
    valueRow(targetHistory),
    `with recursive candidates as materialized (
       select array(select target_file_id from cloud_target_files
                     where project = $1 and target_file_id > $2
                       and created_at > '-infinity' -- Always true. It opens the index targets_by_id.
                     order by target_file_id limit (select $3::integer + 1)) as ids
     ), page (taken, item, bytes, whole) as (
       select 0, null::json, 0, true
       union all
       select taken + 1, next.item, bytes + octet_length(next.item::text), next.whole
         from page, candidates, lateral (
           select json_build_object(
                    'type', 'target', 'target_file_id', t.target_file_id, 'version', t.version, 'hash', t.current_hash,
                    'text_hash', text_hash(t.current_content),
                    'placement', placement_of(t), 'path_event_count', t.path_event_count,
                    'path_events', (select coalesce(json_agg(e order by event_index), '[]') from visible_path_events e
                                     where e.target_file_id = t.target_file_id),
                    'import_version', nullif(start.version, 0),
                    'import_hash', case when withheld then t.current_hash else coalesce(s.content_hash, '') end,
                    'import_text', case when withheld then t.current_content else coalesce(s.content, '') end,
                    'history_withheld', withheld,
                    'entries', entries, 'is_last', taken + 1 = cardinality(ids)) as item,
                  json_array_length(entries) >= t.version - start.version as whole
             from cloud_target_files t
             left join import_of(t.target_file_id) s on true
            cross join history_is_withheld(t.target_file_id) withheld
            cross join lateral (select case when withheld then t.version else coalesce(s.version, 0) end as version) start
            cross join history_entries(t.target_file_id, start.version, t.version, $4::integer - bytes) entries
            where t.target_file_id = ids[taken + 1] and page.whole and bytes < $4 and taken < $3 limit 1) next
     )
     select item as value from page where taken > 0 order by taken`,
    [project, after ?? NIL_UUID, PAGE_TARGETS, PAGE_BYTES],
  );
}
