import * as z from "zod";
import { type HistoryEntry, historyEntrySchema } from "../core/record/replay/entry.ts";
import { type Placement, pathEventSchema, type TargetState } from "../core/tree/target.ts";
import type { Db } from "./database.ts";
import { asUuid, findValue, loadValue } from "./rows.ts";

const PAGE_BYTES = 2 * 1024 * 1024;

/** The two texts of a large entry are left for `loadEntryText`. */
const pagedEntry = historyEntrySchema.partial({ pdcp_content: true, splices: true });
export type PagedEntry = z.infer<typeof pagedEntry>;

const replayStart = z.object({
  version: z.int(),
  hash: z.string(),
  /** The SHA-256 of the stored text, which so never has to travel. */
  text_hash: z.string(),
  /** The newest accepted version in the log. In a sound history it equals `version`. */
  last_logged_version: z.int(),
  path_event_count: z.int(),
  /** These two never fail to parse, since altered values must reach the replay check. */
  placement: z.custom<Placement>(),
  events: z.unknown().transform((events) => pathEventSchema.array().safeParse(events).data ?? []),
  /** The import or the checkpoint. All three are null if it is missing. */
  origin_version: z.int().nullable(),
  origin_hash: z.string().nullable(),
  origin_text: z.string().nullable(),
  entries: pagedEntry.array(),
  /** The version of the first keyframe, from the origin on, that does not have its hash. */
  damaged_keyframe: z.int().nullable(),
  /** The same for a binary whose chunks are not all there, or not as they were. */
  damaged_binary: z.int().nullable(),
  misplaced_changeset: z.string().nullable(),
  history_withheld: z.boolean(),
});
export type ReplayStart = z.infer<typeof replayStart>;

/**
 * A target's head, the text to replay from and the first records after it, all from one snapshot.
 * `origin` is a checkpoint's id or a state that the caller holds; without one, replay starts from the import.
 */
export async function loadReplayStart(
  db: Db,
  targetId: string,
  origin: string | TargetState | undefined,
): Promise<ReplayStart | undefined> {
  const [checkpointId, held] = typeof origin === "string" ? [origin, undefined] : [undefined, origin];
  const [start] = await db.query(
    replayStart,
    `select t.version, t.current_hash as hash, text_hash(t.current_content) as text_hash,
            logged.version as last_logged_version, placement_of(t) as placement, t.path_event_count,
            (select json_agg(e order by event_index) from visible_path_events e where target_file_id = $1) as events,
            origin.version as origin_version, origin.content_hash as origin_hash, origin.content as origin_text,
            history_entries($1, origin.version, logged.version, $4, p_whole => false) as entries,
            first_damaged_keyframe($1, origin.version) as damaged_keyframe, history_is_withheld($1) as history_withheld,
            first_damaged_binary($1, origin.version) as damaged_binary, misplaced_changeset($1, origin.version)
       from cloud_target_files t
      cross join (select coalesce((select after_version from append_only_pdcp_logs
                                    where target_file_id = $1 and after_version is not null
                                    order by after_version desc limit 1), 0) as version) logged
       left join (select version, content_hash, content from import_of($1) where $2
                  union all
                  select version, content_hash, content from replay_checkpoints
                   where target_file_id = $1 and checkpoint_id = $3
                  union all
                  select $5::integer, null, null where $5 is not null) origin on true
      where t.target_file_id = $1`,
    [asUuid(targetId), origin === undefined, asUuid(checkpointId), PAGE_BYTES, held?.version],
  );
  return start && held ? { ...start, origin_hash: held.hash, origin_text: held.text } : start;
}

const ENTRIES = "select history_entries($1, $2, $3, $4, p_whole => $5) as value";

/** The next page of accepted records in (`after`, `through`]. */
export function loadHistoryEntries(db: Db, targetId: string, after: number, through: number): Promise<HistoryEntry[]> {
  return loadValue(db, historyEntrySchema.array(), ENTRIES, [targetId, after, through, PAGE_BYTES, true]);
}

/** As `loadHistoryEntries`, but a page never outgrows its size. */
export function loadReplayPage(db: Db, targetId: string, after: number, through: number): Promise<PagedEntry[]> {
  return loadValue(db, pagedEntry.array(), ENTRIES, [targetId, after, through, PAGE_BYTES, false]);
}

/** One of an entry's two texts. It is empty if the row has gone, which replay reports. */
export async function loadEntryText(
  db: Db,
  targetId: string,
  entry: PagedEntry,
  part: "pdcp_content" | "splices",
): Promise<string> {
  if (entry[part] !== undefined) return entry[part];
  const text = `select case when $3 = 'splices' then splices else record_of(l) end as value
                  from append_only_pdcp_logs l where target_file_id = $1 and after_version = $2 and status = 'accepted'`;
  return (await findValue(db, z.string(), text, [targetId, entry.after_version, part])) ?? "";
}

/** Stores a replayed state and returns its id. A target has one checkpoint for each version. */
export function saveCheckpoint(db: Db, targetId: string, state: TargetState): Promise<string | undefined> {
  return findValue(
    db,
    z.string(),
    `insert into replay_checkpoints (tenant_id, target_file_id, version, content_hash, content)
     select tenant_id, target_file_id, $2, $3, $4 from cloud_target_files where target_file_id = $1
     on conflict (tenant_id, target_file_id, version)
     do update set content_hash = excluded.content_hash, content = excluded.content, created_at = now()
     returning checkpoint_id as value`,
    [targetId, state.version, state.hash, state.text],
  );
}
