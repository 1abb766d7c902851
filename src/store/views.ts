import * as z from "zod";
import {
  type Comparison,
  comparisonSchema,
  type Snapshot,
  type TreeChange,
  treeChangeSchema,
} from "../core/tree/snapshot.ts";
import type { Db } from "./database.ts";
import { valueRow } from "./rows.ts";

/** SQL for the position of the snapshot that the first two parameters name. */
export const POSITION = "(select coalesce($2::integer, project_position($1)) as position offset 0) snapshot";

/** For a statement that left joins files, each with an `id`, to `POSITION`, so that both are read at once. */
export async function queryFilesAndPosition<File>(
  db: Db,
  file: z.ZodType<File>,
  text: string,
  params: unknown[],
): Promise<{ position: number; files: File[] }> {
  const rows = await db.query(z.looseObject({ position: z.int(), id: z.string().nullable() }), text, params);
  return {
    position: rows[0]?.position ?? 0,
    files: rows.filter(({ id }) => id !== null).map((row) => file.parse(row)),
  };
}

export interface DiffQuery {
  /** By default, main at the base of `to`, so that only a branch's own work shows. */
  from?: Snapshot;
  to: Snapshot;
  /** Only a file or folder, on either side. */
  path?: string;
  /** Only these, by their ids in a comparison. */
  ids?: string[];
  skip?: number;
  limit?: number;
}

/**
 * The ids on one page of an open branch's own diff, as the branch is now. Its files say which of them differ, so that a
 * page need not compare them all. Null for any other diff.
 */
const IDS_ON_PAGE = `
  select array(select case when base is null then target_file_id else origin_id end from branch_files(store) where differs
                order by (case when placement -> 'deleted' = 'true' then base -> 'placement' else placement end ->> 'path') collate "C",
                         placement -> 'deleted' = 'false'
               offset $6 limit $7)
    from branches
   where store = $3 and position = $4 and not closed and caller_setting('path_prefix') is null
     and $1::text is null and $5::text is null and $8::uuid[] is null and $7::bigint is not null`;

/** The files that differ between two snapshots of a project, in path order, a deletion before a creation. */
export function diffSnapshots(db: Db, { from, to, path, ids, skip = 0, limit }: DiffQuery): Promise<TreeChange[]> {
  return db.query(
    treeChangeSchema,
    `with page as materialized (select (${IDS_ON_PAGE}) as ids)
     select before, after
       from page, diff_snapshots(coalesce($1, main_of($3)), coalesce($2::integer, base_at($3, $4)), $3, $4,
                                 p_only => coalesce(ids, $8))
      where $5::text is null or is_within(path, $5) or is_within(before -> 'placement' ->> 'path', $5)
      order by path collate "C", after is not null
     offset (select case when ids is null then $6 else 0 end from page) limit $7`,
    [from?.source, from?.position, to.source, to.position, path, skip, limit, ids],
  );
}

/** The files that were touched between two snapshots of a project, in path order. */
export function compareSnapshots(db: Db, from: Snapshot, to: Snapshot): Promise<Comparison[]> {
  return db.query(
    comparisonSchema,
    `select * from compare_snapshots($1, $2, $3, $4) order by after #>> '{placement,path}' collate "C", id`,
    [from.source, from.position, to.source, to.position],
  );
}

const viewFile = z.object({ id: z.string(), version: z.int(), path: z.string() });

/** The files that a snapshot has at these paths. */
export function findViewFiles(db: Db, at: Snapshot, paths: string[]): Promise<z.infer<typeof viewFile>[]> {
  return db.query(
    viewFile,
    `select target_file_id as id, version, path
       from unnest($3::text[]) wanted, lateral (select * from view_files($1, $2) where path = wanted limit 1) file`,
    [at.source, at.position, paths],
  );
}

/** Those of these folders in which a snapshot has no file. */
export function findEmptyFolders(db: Db, { source, position }: Snapshot, folders: string[]): Promise<string[]> {
  return db.query(
    valueRow(z.string()),
    `select folder as value from unnest($3::text[]) folder
      where (select true from view_files($1, $2) where path > folder || '/' and path < folder || '0' limit 1) is null`,
    [source, position, folders],
  );
}
