import * as z from "zod";
import type { SnapshotRef } from "../core/tree/snapshot.ts";
import { placementSchema } from "../core/tree/target.ts";
import { branchLabel, labelOf } from "./branches.ts";
import type { Db } from "./database.ts";
import { asUuid, timestamp } from "./rows.ts";

export interface Slice {
  offset: number;
  limit: number;
}

const projectSummary = z.object({
  /** Null stands for the targets that have no project. */
  project: z.string().nullable(),
  files: z.int(),
  lines: z.coerce.number(),
  last_attempt_at: timestamp.nullable(),
});
export type ProjectSummary = z.infer<typeof projectSummary>;

export function summarizeProjects(db: Db, { offset, limit }: Slice): Promise<ProjectSummary[]> {
  return db.query(
    projectSummary,
    `select p.*, coalesce(
              (select created_at from visible_changesets c where c.project = p.project
                order by changeset_sequence desc limit 1),
              (select created_at from visible_changesets c where c.project is null and p.project is null
                  and changeset_sequence > 0 order by changeset_sequence desc limit 1)) as last_attempt_at
       from (select project, count(*) filter (where not deleted)::integer as files,
                    coalesce(sum(line_count) filter (where not deleted and pointer is null), 0) as lines
               from cloud_target_files where is_store(project) is not true
              group by project order by project offset $1 limit $2) p
      order by project`,
    [offset, limit],
  );
}

const folderEntry = z.object({
  name: z.string(),
  /** Both are null for a folder. */
  target_file_id: z.string().nullable(),
  version: z.int().nullable(),
  files: z.int(),
  /** Null where some text has changed since the view's position. */
  lines: z.coerce.number().nullable(),
  /** Of a file that is not text. */
  pointer: z.string().nullable(),
  /** What has become of a file on main since the view's position or base. */
  fate: z.enum(["deleted", "moved", "changed"]).nullable(),
  /** Whether it is a branch's own file, or a folder with one. */
  on_branch: z.boolean(),
});
export type FolderEntry = z.infer<typeof folderEntry>;

/** What lies directly in a folder ("" for the root), folders first. No source stands for the targets without a project. */
export function listFolder(
  db: Db,
  source: SnapshotRef | undefined,
  folder: string,
  { offset, limit }: Slice,
): Promise<FolderEntry[]> {
  // Without a project, names are not paths, and may repeat.
  if (!source) {
    return db.query(
      folderEntry,
      `select path as name, target_file_id, version, 1 as files, line_count as lines, null as fate,
              false as on_branch, pointer
         from cloud_target_files where project is null and not deleted
        order by path, created_at, target_file_id offset $1 limit $2`,
      [offset, limit],
    );
  }
  return db.query(
    folderEntry,
    `select entry.*,
            (select case when deleted then 'deleted' when path <> $3 || name then 'moved'
                         when t.version > entry.version then 'changed' end
               from cloud_target_files t where t.target_file_id = entry.target_file_id) as fate
       from (select split_part(rest, '/', 1) as name, count(*)::integer as files,
                    case when bool_and(line_count is not null or pointer is not null)
                         then sum(line_count) filter (where pointer is null) end as lines,
                    min(pointer) filter (where strpos(rest, '/') = 0) as pointer,
                    case when strpos(rest, '/') = 0 then target_file_id end as target_file_id,
                    min(version) filter (where strpos(rest, '/') = 0) as version,
                    bool_or(is_store($1) and target_file_id in (
                      select target_file_id from cloud_target_files where project = $1 and not deleted)) as on_branch
               from view_files($1, $2), substr(path, length($3) + 1) rest
              where starts_with(path, $3)
              group by 1, 5 order by bool_and(strpos(rest, '/') = 0), 1 offset $4 limit $5) entry
      order by target_file_id is not null, name`,
    [source.source, source.position, prefixOf(folder), offset, limit],
  );
}

function prefixOf(folder: string): string {
  return folder === "" ? "" : `${folder}/`;
}

const DELETED_BY = `select changeset_id from visible_path_events e
  where e.target_file_id = t.target_file_id and before -> 'deleted' = 'false' and after -> 'deleted' = 'true'
  order by event_index desc limit 1`;

const deletedEntry = z.object({
  name: z.string(),
  files: z.int(),
  /** These three are null for a folder. */
  target_file_id: z.string().nullable(),
  key_name: z.string().nullable(),
  deleted_at: timestamp.nullable(),
});
export type DeletedEntry = z.infer<typeof deletedEntry>;

/** A folder's deleted files, and its folders that hold nothing else. */
export function listDeleted(
  db: Db,
  project: string,
  folder: string,
  { offset, limit }: Slice,
): Promise<DeletedEntry[]> {
  return db.query(
    deletedEntry,
    `select t.*, c.key_name, c.created_at as deleted_at
       from (select * from (
               select split_part(rest, '/', 1) as name, count(*)::integer as files,
                      case when strpos(rest, '/') = 0 then target_file_id end as target_file_id
                 from cloud_target_files, substr(path, length($2) + 1) rest
                where project = $1 and deleted and starts_with(path, $2) group by 1, 3) entry
              where target_file_id is not null or not exists (
                select from view_files($1, null) where path > $2 || name || '/' and path < $2 || name || '0')
              order by target_file_id is not null, name, target_file_id offset $3 limit $4) t
       left join lateral (select key_name, created_at from visible_changesets
                           where changeset_id = (${DELETED_BY}) limit 1) c on true
      order by target_file_id is not null, name, target_file_id`,
    [project, prefixOf(folder), offset, limit],
  );
}

/** Names a state of a file. With neither, it is the latest. */
export interface FileMoment {
  version?: number;
  /** A position of its project or, for a branch's own file, of that branch. */
  at?: number;
}

const fileState = z.object({
  id: z.string(),
  project: z.string().nullable(),
  branch: branchLabel.nullable(),
  /** The file of main that a branch copied. It has the versions before `first_version`. */
  origin_id: z.string().nullable(),
  first_version: z.int(),
  latest_version: z.int(),
  today: placementSchema,
  deleted_by: z.string().nullable(),
  /** Null if the file had yet to be created. */
  version: z.int().nullable(),
  /** The changeset that made that version. */
  made_by: z.string().nullable(),
  /** At the position, or when an old version was made. Null for the latest, and where it lay outside the key's scope. */
  placement: placementSchema.nullable(),
});
export type FileState = z.infer<typeof fileState>;

export async function findFileState(db: Db, id: string, { version, at }: FileMoment): Promise<FileState | undefined> {
  const [found] = await db.query(
    fileState,
    `select t.target_file_id as id, main_of(t.project) as project, ${labelOf("t.project")} as branch,
            (select origin_id from branch_copies where target_file_id = $1 and base is not null) as origin_id,
            imported.version as first_version, t.version as latest_version, placement_of(t) as today,
            case when t.deleted then (${DELETED_BY}) end as deleted_by, wanted.version, made.changeset_id as made_by,
            case when caller_reaches(t.project, was.placement ->> 'path') then was.placement end as placement
       from cloud_target_files t
      cross join (select coalesce(min(version), 0) as version from target_snapshots
                   where target_file_id = $1 and closed_editing_cycle_id is null) imported
       left join lateral (select version, changeset_sequence from changeset_files
                           where target_file_id = $1 and position <= $3::integer
                           order by changeset_sequence desc limit 1) seen on true
      cross join lateral (select case when $3 is null then coalesce($2::integer, t.version)
                                      else seen.version end as version) wanted
       left join lateral (select changeset_id, changeset_sequence from changesets
                           where changeset_id = case wanted.version
                             when imported.version then (select changeset_id from path_events where target_file_id = $1 and event_index = 0)
                             else (select changeset_id from append_only_pdcp_logs
                                    where target_file_id = $1 and after_version = wanted.version) end
                           limit 1) made on true
       -- The changeset that copies a file onto a branch may also move it, so a first version has its first event's name.
      cross join lateral (select case
                   when $3 is not null then (select placement from file_at($1, seen.changeset_sequence))
                   when wanted.version = t.version then null
                   when wanted.version = imported.version
                     then (select after from path_events where target_file_id = $1 and event_index = 0)
                   else (select placement from file_at($1, made.changeset_sequence)) end as placement) was
      where t.target_file_id = $1`,
    [asUuid(id), version, at],
  );
  return found;
}
