import * as z from "zod";
import { LIMITS } from "../core/limits.ts";
import type { Glob } from "../core/search/glob.ts";
import type { Sieve } from "../core/search/sieve.ts";
import type { SnapshotRef } from "../core/tree/snapshot.ts";
import { isStore } from "./branches.ts";
import type { Db } from "./database.ts";
import { valueRow } from "./rows.ts";
import { POSITION, queryFilesAndPosition } from "./views.ts";

export interface FileScope extends SnapshotRef {
  glob?: Glob;
  /** Row-level security enforces it. Here it only narrows the range of the index to read. */
  keyPrefix: string | null;
}

export interface FileFilter extends FileScope {
  /** The first path to consider. */
  from: string;
  limit: number;
}

const IN_RANGE = `path collate "C" >= $4 and path collate "C" < $5`;
const PAST_EVERY_PATH = "\u{10FFFF}".repeat(LIMITS.pathBytes / 4 + 1);
const FITS_GLOB = `($3::text is null or path collate "C" ~ $3)`;

/**
 * SQL for the first files that meet a condition, which reads no further than it must. Postgres cannot read a union in
 * the order of an index, so each part of the view gives a page of its own. And wherever it expects few rows, as it does
 * of a pattern or under row-level security, it would rather sort them all. So the order comes before the conditions,
 * behind a limit that the planner cannot see.
 */
function pageOfFiles({ source, position }: SnapshotRef, condition = "true"): string {
  const partsOf = (layer: string): string[] => [
    `files_in_place(${layer}, $1, $2)`,
    `displaced_files(${layer}, $1, $2)`,
  ];
  const own = partsOf("$1").slice(0, position === undefined ? 1 : 2);
  const parts = isStore(source) ? [...own, ...partsOf("main_of($1)")] : own;
  const pages = parts.map(
    (part) => `(
      select * from (select target_file_id, path collate "C", version, hash, pointer, line_count, content from ${part}
                      where path collate "C" >= $6 and ${IN_RANGE} order by 2 limit (select null::integer)) ordered
       where ${FITS_GLOB} and ${condition} order by path limit $7)`,
  );
  return `(select * from (${pages.join(" union all ")}) parts order by path limit $7)`;
}

/** The first seven parameters. */
function parametersOf({ source, position, glob, keyPrefix, from, limit }: FileFilter): unknown[] {
  const [prefix = ""] = [glob?.prefix ?? "", keyPrefix ?? ""].sort((a, b) => b.length - a.length);
  // Paths sort by code point, so the range can end at any ASCII character's successor.
  const [, stem, last] = /^(.*)([ -~])/s.exec(prefix) ?? [];
  const end = last ? stem + String.fromCharCode(last.charCodeAt(0) + 1) : PAST_EVERY_PATH;
  return [source, position, glob?.pattern, prefix, end, from, limit];
}

const fileHead = z.object({ id: z.string(), path: z.string(), version: z.int(), hash: z.string() });

const listing = z.object({
  position: z.int(),
  /** `lines` is null for an old version. */
  files: fileHead.extend({ lines: z.int().nullable(), pointer: z.string().nullable() }).array(),
  /** Both are counted only if asked for. */
  total: z.int().nullable(),
  folders: z.object({ path: z.string(), files: z.int() }).array().nullable(),
});
export type Listing = z.infer<typeof listing>;

/** A page of files in path order. Its folders are those at the first depth where the selected paths part ways. */
export async function listFiles(db: Db, filter: FileFilter, withCounts: boolean): Promise<Listing> {
  const [row] = await db.query(
    z.unknown(),
    `with selected as materialized (select string_to_array(path collate "C", '/') as segments from view_files($1, $2)
                                     where $8 and ${IN_RANGE} and ${FITS_GLOB}),
          fork as materialized (select coalesce(min(depth), 1) as depth
                     from (select min(segments) as low, max(segments) as high from selected) ends,
                          generate_series(1, cardinality(low)) depth
                    where low[depth] is distinct from high[depth])
     select position,
            (select coalesce(json_agg(page order by path), '[]') from (
              select target_file_id as id, path, version, hash, pointer, line_count as lines
                from ${pageOfFiles(filter)} found) page) as files,
            (select count(*)::integer from selected) as total,
            (select json_agg(largest order by path) from (
              select array_to_string(segments[:depth], '/') as path, count(*) as files
                from selected, fork where cardinality(segments) > depth
               group by 1 order by 2 desc, 1 limit 100) largest) as folders
       from ${POSITION}`,
    [...parametersOf(filter), withCounts],
  );
  return listing.parse(row);
}

const candidate = fileHead.extend({
  content: z.string().nullable(),
  /** An old version whose text Postgres does not hold whole, and so could not filter. */
  unfiltered: z.boolean(),
});
export type SearchCandidate = z.infer<typeof candidate>;

export interface ContentFilter {
  sieve: Sieve;
  maxBytes: number;
}

/** Text files that pass the filters, in path order. Those past `maxBytes`, but never the first, come without their text. */
export async function findCandidates(
  db: Db,
  filter: FileFilter,
  content: ContentFilter,
): Promise<{ position: number; candidates: SearchCandidate[] }> {
  const parameters = [...parametersOf(filter), content.maxBytes];
  const passes = conditionOf(content.sieve, parameters);
  const { position, files } = await queryFilesAndPosition(
    db,
    candidate,
    `select position, target_file_id as id, path, version, hash, content is null as unfiltered,
            case when row_number() over earlier = 1 or sum(octet_length(content)) over earlier <= $8
                 then content end as content
       from ${POSITION}
       left join ${pageOfFiles(filter, `pointer is null and ${passes} is not false`)} found on true
     window earlier as (order by path) order by path`,
    parameters,
  );
  return { position, candidates: files };
}

/** SQL that tests `content`. It adds its values to `parameters`. */
function conditionOf(sieve: Sieve, parameters: unknown[]): string {
  if (sieve.kind === "literal") return `(strpos(content, $${parameters.push(sieve.literal)}) > 0)`;
  if (sieve.kind === "pattern") {
    const quick = sieve.lowered ? `strpos(lower(content collate "C"), $${parameters.push(sieve.lowered)}) > 0` : "true";
    return `(${quick} and content ~ $${parameters.push(sieve.pattern)})`;
  }
  const parts = sieve.parts.map((part) => conditionOf(part, parameters));
  return `(${parts.join(sieve.kind === "all" ? " and " : " or ") || "true"})`;
}

const surroundings = z.object({
  /** For each path that a file has left: where the latest such file is now. */
  departures: z.object({ path: z.string(), now_at: z.string(), deleted_by: z.string().nullable() }).array(),
  /** The live paths that are most like the missing ones, in name or in folder. */
  neighbours: z.string().array(),
});
export type Surroundings = z.infer<typeof surroundings>;

export async function findSurroundings(
  db: Db,
  { source, position }: SnapshotRef,
  missing: string[],
): Promise<Surroundings> {
  const [row] = await db.query(
    surroundings,
    `with missing as (select path collate "C", lower(split_part(path, '/', -1)) as name,
                             lower(regexp_replace(path, '[^/]*$', '')) as folder
                        from unnest($2::text[]) path where caller_reaches($1, path)),
          segments as (select distinct string_to_table(lower(path), '/') as segment from missing),
          -- Thousands of files may have the name, or the folder.
          scored as (select path, lower(split_part(path, '/', -1)) in (select name from missing) as has_name,
                            lower(regexp_replace(path, '[^/]*$', '')) in (select folder from missing) as has_folder,
                            (select count(*) from string_to_table(lower(path), '/') own
                              where own = any (array(select segment from segments))) as shared
                       from view_files($1, $3))
     select (select coalesce(json_agg(json_build_object(
                      'path', m.path, 'now_at', placement ->> 'path',
                      'deleted_by', case when placement -> 'deleted' = 'true' then changeset_id end)), '[]')
               from missing m, departed_from($1, view_sequence($1, $3), m.path)) as departures,
            (select coalesce(json_agg(path), '[]') from (
              (select path from scored order by has_name desc, shared desc limit 1000)
              union (select path from scored order by has_folder desc, shared desc limit 1000)) near) as neighbours`,
    [source, missing, position],
  );
  return row ?? { departures: [], neighbours: [] };
}

/** The projects in which the caller can see a file, live or deleted. `first` leads the list if it is one. */
export function listProjects(db: Db, first: string, limit: number): Promise<string[]> {
  return db.query(
    valueRow(z.string()),
    `with holding as not materialized (
       select project from projects p
        where exists (select from cloud_target_files t where t.project = p.project and not deleted)
           or exists (select from cloud_target_files t where t.project = p.project and deleted))
     select project as value
       from (select project from holding where not is_store(project)
             -- So far, only a branch may have files.
             union (select main_of(project) from holding where main_of(project) = $1 limit 1)) named
      order by project <> $1, project limit $2`,
    [first, limit],
  );
}
