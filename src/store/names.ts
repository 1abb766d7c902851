import * as z from "zod";
import type { Loss } from "../core/names/losses.ts";
import { escapePattern } from "../core/text/pattern.ts";
import type { Db } from "./database.ts";
import { listOf } from "./rows.ts";

/** The names that one file uses and did not before. */
export interface NewUses {
  path: string;
  family: string;
  /** Those that the file itself may have defined: unbound bare names, and members of `self`. */
  own: string[];
  /** Imported names, and members of anything else. */
  reached: string[];
  /** What it imports from which of the project's modules, each of which may be just the end of a path. */
  imports: { name: string; module: string }[];
}

/** What a write asks of the table of retired names. A part that would be empty is left out. */
export interface NamesWrite {
  family: string;
  /** The write fails with `names_unseen` if one of these has a retirement that is not in `seen`. */
  uses?: NewUses;
  seen: number[];
  /** No longer retired. */
  defined?: string[];
  retired?: Loss[];
  /** It fails likewise if a file that has changed since this position holds a name that it retires. */
  searched_at?: number;
}

const retirement = z.object({
  id: z.int(),
  name: z.string(),
  path: z.string(),
  family: z.string(),
  shared: z.boolean(),
  member: z.boolean(),
  changeset_id: z.string(),
});
export type Retirement = z.infer<typeof retirement>;

export function findRetirements(db: Db, project: string, uses: NewUses[]): Promise<Retirement[]> {
  return db.query(
    retirement,
    `select to_json(retirement_id) as id, name, path, family, shared, member, changeset_id
       from retirements_of($1, $2) order by retirement_id desc`,
    [project, JSON.stringify(uses)],
  );
}

export interface NameSearch {
  /** Without any, every file is listed. */
  names?: string[];
  extensions: string[];
  /** Paths to leave out. */
  except: string[];
  /** How much text Postgres may look through, how many files it may list, and how much of theirs it may send. */
  scannedBytes: number;
  maxFiles: number;
  sentBytes: number;
}

const fileRef = z.object({ id: z.string(), path: z.string(), version: z.int() });

const holders = z.object({
  position: z.int(),
  /** False if it stopped at `scannedBytes` or `maxFiles`. */
  complete: z.boolean(),
  /** Those that hold the rarest names come first, and those past `sentBytes` come without their text. */
  files: listOf(fileRef.extend({ names: z.string().array(), content: z.string().nullable() })),
  /** Files whose text is not at hand, so that it is unknown what they hold. */
  unread: listOf(fileRef),
});
export type Holders = z.infer<typeof holders>;

/** Those of the paths at which the view has a file. */
export async function findPaths(db: Db, source: string, paths: string[]): Promise<z.infer<typeof fileRef>[]> {
  if (paths.length === 0) return [];
  return db.query(
    fileRef,
    `select f.target_file_id as id, path, f.version
       from view_sequence($1, null) sequence, unnest($2::text[]) path, files_between($1, sequence, path, path || chr(1)) f`,
    [source, paths],
  );
}

/** Up to this many names, a search for each is quicker than one pass of a regular expression. */
const LITERAL_NAMES = 8;

/** The files of a view that hold any of the names as a whole word. */
export async function findHolders(db: Db, project: string, search: NameSearch): Promise<Holders> {
  const { names = [], extensions, except, scannedBytes, maxFiles, sentBytes } = search;
  const words = names.map(
    (name) => `${/^\w/.test(name) ? "\\m" : ""}${escapePattern(name)}${/\w$/.test(name) ? "\\M" : ""}`,
  );
  const [row] = await db.query(
    holders,
    `with scanned as not materialized (
       select target_file_id as id, path, version, content, sum(octet_length(content)) over (rows unbounded preceding) as bytes
         from view_files($1, null) where lower(substring(path from '[^./]*$')) = any ($2) and path <> all ($3)
          and pointer is null
     ), found as materialized (
       select id, path, version, content, bytes > $6 as past_limit from scanned
        where case when content is null or bytes > $6 then true
                   when $5::text[] is not null and not exists (select from unnest($5) name where strpos(content, name) > 0) then false
                   else content ~ $4 end
        limit $7 + 1
     ), held as materialized (
       select distinct id, word[1] as name from found, regexp_matches(content, $4, 'g') word where not past_limit
     ), ranked as (
       select id, array_agg(name) as names, min(holders) as rarity
         from (select *, count(*) over (partition by name) as holders from held) counted group by id
     )
     select project_position($1) as position,
            (select count(*) <= $7 and bool_or(past_limit) is not true from found) as complete,
            (select json_agg(file) from (
               select id, path, version, names,
                      case when sum(octet_length(content)) over (order by rarity, path) <= $8 then content end as content
                 from ranked join found using (id) order by rarity, path) file) as files,
            (select json_agg(file) from (select id, path, version from found where content is null) file) as unread`,
    [
      project,
      extensions,
      except,
      `(${words.join("|") || "^"})`,
      names.length > 0 && names.length <= LITERAL_NAMES ? names : null,
      scannedBytes,
      maxFiles,
      sentBytes,
    ],
  );
  return row ?? { position: 0, complete: false, files: [], unread: [] };
}
