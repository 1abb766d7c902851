import * as z from "zod";
import { placementSchema } from "../core/tree/target.ts";
import type { Db } from "./database.ts";
import { asUuids, findValue, isTrue, sequenceNumber, timestamp, valueRow } from "./rows.ts";

/** What is `recorded` changed only its branch's state. */
export const changesetStatus = z.enum(["accepted", "rejected", "recorded"]);

/** That one query gives of a changeset. */
const MOST_FILES = 10_000;

const changedFile = z.object({ path: z.string(), target_file_id: z.string(), version: z.int(), hash: z.string() });

const summary = z.object({
  changeset_id: z.string(),
  changeset_sequence: sequenceNumber,
  /** Null unless it was accepted, and in a project. */
  position: z.int().nullable(),
  intent: z.string().nullable(),
  /** For a merge, of the key that opened the branch. */
  key_name: z.string(),
  git_author: z.string().nullable(),
  command: z.string().nullable(),
  merged_branch: z.string().nullable(),
  merged_by: z.string().nullable(),
  tool: z.string(),
  created_at: timestamp,
  erased: z.boolean(),
});

const listed = summary.extend({ file_count: z.int(), files: changedFile.array() });
export type ListedChangeset = z.infer<typeof listed>;

export interface HistoryFilter {
  project: string;
  /** A file, through its moves, or a folder. */
  path?: string;
  /** Only this target, after this version. */
  after?: { targetId: string; version: number };
  key_name?: string;
  since?: string;
  /** Only the changesets after one position, and up to another. */
  sincePosition?: number;
  throughPosition: number;
  beforeSequence?: number;
  limit: number;
  filesEach: number;
}

// These queries spell out their lookups as subqueries. Left to join, the planner scans a whole history for each file
// until the tables have statistics. Their parameters are listed at the end of `listChangesets`.

const WANTED = `project = $1 and status = 'accepted'
  and ($3::text is null or case
    when merged_store is null then key_id = any (array(select key_id from api_keys where name = $3))
    else (select key_name from branches where store = merged_store) = $3 end)`;
const AFTER = "sequence_at($1, coalesce($7::integer, 0))";
const BEFORE = "least($2::bigint, sequence_at($1, $8) + 1)";
const IN_RANGE = `changeset_sequence > (select ${AFTER}) and changeset_sequence < (select ${BEFORE})`;

const PAGE_OF_PROJECT = `
  select changeset_id, 0 as first_named from changesets
   where ${WANTED} and ${IN_RANGE} order by changeset_sequence desc limit $5`;

const IS_WANTED = `(select ${WANTED} from changesets c where c.changeset_id = named.changeset_id)`;

// A file that has left the path for another counts only while none has taken its place.
const PAGE_OF_PATH = `
  select changeset_id, first_named
    from changesets_within($1, $9, ${AFTER}, ${BEFORE}, $5) named,
         lateral (select ordinal as first_named from files_within(named.changeset_id, $9)
                   where path <> $9 or target_file_id in (select target_file_id from targets_at($1, $9) where recency is not null)
                   limit 1) first
   where ${IS_WANTED} limit $5`;

const PAGE_OF_TARGET = `
  select changeset_id, ordinal as first_named from changeset_files named
   where target_file_id = $9 and ${IN_RANGE} and ${IS_WANTED}
     and changeset_sequence >= (select changeset_sequence from changesets where changeset_id = (
       select changeset_id from append_only_pdcp_logs where target_file_id = $9 and after_version = $10::integer + 1))
   order by changeset_sequence desc limit $5`;

/** The query for a filter's page, and its parameters from the ninth on. */
function pageOf({ path, after }: HistoryFilter): [string, ...unknown[]] {
  if (after) return [PAGE_OF_TARGET, after.targetId, after.version];
  return path === undefined ? [PAGE_OF_PROJECT] : [PAGE_OF_PATH, path];
}

const FILES_OF_ROW = `select path, target_file_id, version, content_hash as hash from visible_changeset_files f
  where f.changeset_id = c.changeset_id`;

/** Accepted changesets, newest first. Each lists its files from the first that `path` names. */
export function listChangesets(db: Db, filter: HistoryFilter): Promise<ListedChangeset[]> {
  const { project, key_name, since, beforeSequence, limit, filesEach, sincePosition, throughPosition } = filter;
  const [page, ...named] = pageOf(filter);
  // Sequence and time rise together, so `since` only cuts the page short. As a filter it would read all that is older.
  return db.query(
    listed,
    `select c.*,
            (select coalesce(json_agg(file), '[]') from (
              (${FILES_OF_ROW} and ordinal >= first_named order by ordinal limit $6)
              union all (${FILES_OF_ROW} and ordinal < first_named order by ordinal limit $6) limit $6) file) as files
       from (${page}) page,
            lateral (select changeset_id, changeset_sequence, position, intent, key_name, git_author, command, merged_branch, merged_by,
                            tool, created_at, erased, file_count
                       from visible_changesets where changeset_id = page.changeset_id limit 1) c
      where $4::timestamptz is null or created_at >= $4
      order by changeset_sequence desc`,
    [project, beforeSequence, key_name, since, limit, filesEach, sincePosition, throughPosition, ...named],
  );
}

const detailed = summary.extend({
  /** A project, or the store of `branch`. */
  project: z.string().nullable(),
  branch: z.string().nullable(),
  status: changesetStatus,
  code: z.string().nullable(),
  /** False if it reaches outside the caller's scope. */
  whole: z.boolean(),
  /** How many files the caller sees, and how many of them the filter's path or ids select. */
  file_count: z.int(),
  selected_count: z.int(),
  /** A page of those. Empty for a rejection. */
  files: changedFile
    .extend({
      /** The size of the target's text today. */
      bytes: z.int(),
      /** Where the changeset found it, if it moved or deleted it, or set an attribute. */
      before_path: z.string().nullable(),
      current_path: z.string(),
      /** How the changeset found it and left it. */
      before: placementSchema.nullable(),
      after: placementSchema,
      /** Whether the changeset created it or revived it. */
      appeared: z.boolean(),
      /** Whether the changeset gave it a new version. */
      edited: z.boolean(),
      /** Whether the changeset found it at a version that the key may not see. */
      withheld: z.boolean(),
    })
    .array(),
});
export type DetailedChangeset = z.infer<typeof detailed>;
export type ChangedFile = DetailedChangeset["files"][number];

export interface FileFilter {
  /** A file or folder, where the changeset found it, left it, or where it is now. */
  path?: string;
  targetIds?: string[];
  skip?: number;
  limit?: number;
}

const FILES_OF_CHANGESET = `
  from visible_changeset_files f,
       lateral (select path, octet_length(current_content) as bytes, placement_of(t) as placement from cloud_target_files t
                 where t.target_file_id = f.target_file_id limit 1) t
  -- A target without a project has one event, and no count of them.
  left join lateral (select *, changeset_id = f.changeset_id as is_own from visible_path_events e
                      where e.target_file_id = f.target_file_id and event_index = coalesce(f.path_event_count, 1) - 1 limit 1) e on true
 where f.changeset_id = c.changeset_id and c.status = 'accepted'`;

const IS_SELECTED = `($5::uuid[] is null or f.target_file_id = any ($5))
  and ($4::text is null or is_within(f.path, $4) or is_within(t.path, $4) or is_own and is_within(before ->> 'path', $4))`;

export function findChangesets(db: Db, ids: string[], filter: FileFilter = {}): Promise<DetailedChangeset[]> {
  const { path, targetIds, skip = 0, limit = MOST_FILES } = filter;
  const isAll = path === undefined && targetIds === undefined;
  const selected = isAll ? FILES_OF_CHANGESET : `${FILES_OF_CHANGESET} and ${IS_SELECTED}`;
  // Planning takes three times as long as running. With the parameters hidden in subqueries, a plan can be kept.
  return db.query(
    detailed,
    `select changeset_id, changeset_sequence, position, intent, key_name, git_author, command, merged_branch, merged_by, tool,
            created_at, erased, project, status, code, whole, file_count,
            (select name from branches where store = c.project) as branch,
            ${isAll ? "file_count" : `(select count(*)::integer ${selected})`} as selected_count,
            (select coalesce(json_agg(file), '[]') from (
              select f.path, f.target_file_id, f.version, f.content_hash as hash, t.bytes, t.path as current_path, f.withheld,
                     case when is_own then before ->> 'path' end as before_path,
                     case when is_own then before else coalesce(after, t.placement) end as before,
                     coalesce(after, t.placement) as after,
                     coalesce(is_own and after -> 'deleted' = 'false' and before -> 'deleted' is distinct from 'false', false) as appeared,
                     coalesce((select l.changeset_id = f.changeset_id from append_only_pdcp_logs l
                                where l.target_file_id = f.target_file_id and l.after_version = f.version), false) as edited
                ${selected} order by ordinal offset (select $2::integer) limit (select $3::integer)) file) as files
       from visible_changesets c
      where changeset_id = any ((select $1::uuid[])::uuid[])`,
    [asUuids(ids), skip, limit, ...(isAll ? [] : [path, targetIds])],
  );
}

/** The files of these changesets that another has named since the first of them did. */
export function listTouchedSince(db: Db, ids: string[]): Promise<string[]> {
  return db.query(
    valueRow(z.string()),
    `select target_file_id as value
       from (select target_file_id, min(changeset_sequence) as first from changeset_files
              where changeset_id = any ($1::uuid[]) group by 1) named
      where (select true from changeset_files later
              where later.target_file_id = named.target_file_id and later.changeset_sequence > first
                and later.path_event_count is not null and later.changeset_id <> all ($1::uuid[]) limit 1)`,
    [ids],
  );
}

/** The file at a path or, failing that, the one that most recently left it. */
export function findTargetAt(db: Db, project: string, path: string): Promise<string | undefined> {
  return findValue(
    db,
    z.string(),
    "select target_file_id as value from targets_at($1, $2) where recency is not null order by recency desc limit 1",
    [project, path],
  );
}

export function isFolder(db: Db, project: string, path: string): Promise<boolean> {
  const text = "select exists (select from targets_at($1, $2) where recency is null) as value";
  return isTrue(db, text, [project, path]);
}
