import * as z from "zod";
import { branchLabel, isStore, labelOf } from "./branches.ts";
import { changesetStatus } from "./changesets.ts";
import type { Db } from "./database.ts";
import { asUuids, sequenceNumber, timestamp } from "./rows.ts";

/** How many of the tenant's later attempts are searched for the retry of a rejection. */
const RETRY_HORIZON = 5000;

const namedFile = z.object({
  /** Its place among the attempt's files. */
  index: z.int(),
  path: z.string(),
  /** Both are null for a path that had no file. */
  target_file_id: z.string().nullable(),
  version: z.int().nullable(),
});

const attempt = z.object({
  changeset_id: z.string(),
  changeset_sequence: sequenceNumber,
  project: z.string().nullable(),
  /** Whether it was sent to a branch. One that was rejected may have found none open. */
  off_main: z.boolean(),
  branch: branchLabel.nullable(),
  /** For a merge: the branch that it landed, and who approved it. */
  merged_branch: branchLabel.nullable(),
  merged_by: z.string().nullable(),
  /** Of main or of its branch. Null unless it was accepted, and in a project. */
  position: z.int().nullable(),
  tool: z.string(),
  status: changesetStatus,
  code: z.string().nullable(),
  intent: z.string().nullable(),
  key_name: z.string(),
  /** Of a pushed commit. */
  git_author: z.string().nullable(),
  /** The shell command that made it, and its run while that is kept. */
  command: z.string().nullable(),
  run_id: z.int().nullable(),
  created_at: timestamp,
  erased: z.boolean(),
  /** False if it reaches outside the caller's scope. */
  whole: z.boolean(),
  reverted_by: z.string().nullable(),
  file_count: z.int(),
  first_files: namedFile.array(),
});
export type Attempt = z.infer<typeof attempt>;

/** The files that meet the condition `wanted` come first. */
function attemptColumns(wanted = "false"): string {
  return `changeset_id, changeset_sequence, position, tool, status, code, intent, key_name, created_at, erased, whole,
    git_author, main_of(project) as project, is_store(project) is true as off_main, ${labelOf("c.project")} as branch, merged_by,
    ${labelOf("(select merged_store from changesets m where m.changeset_id = c.changeset_id)")} as merged_branch,
    (select reverted_by from reversions r where r.changeset_id = c.changeset_id) as reverted_by,
    command, (select to_json(r.run_id) from changesets m join check_runs r using (run_id)
               where m.changeset_id = c.changeset_id and c.command is not null) as run_id,
    c.file_count,
    (select coalesce(json_agg(file), '[]') from (
       select row_number() over (order by ordinal) - 1 as index, path, target_file_id, version
         from visible_changeset_files f where f.changeset_id = c.changeset_id
        order by (${wanted}) is not true, ordinal limit 3) file) as first_files`;
}

/** No branch can have this name. */
export const EVERY_BRANCH = "*";

/** Project and key names match in any letter case. */
export interface AttemptFilter {
  /** A project, or one branch's store. */
  project?: string;
  /** All that have had this name, or `EVERY_BRANCH`. Without it, only main, unless a store or a target is named. */
  branch?: string;
  /** A file or a folder, through its moves, or a path that only a rejected attempt named. */
  path?: string;
  /** Text that a path holds anywhere, in any letter case. */
  pathPart?: string;
  targetId?: string;
  /** A merge is the work of the key that opened its branch. */
  keyName?: string;
  /** A folder that holds all that matches and that the key can see. It only narrows the search. */
  within?: string;
}

const HOLDS_PART = 'strpos(lower(path collate "default"), lower($5::text)) > 0';
const FIRST_AT_PATH = "(select ordinal from files_within(c.changeset_id, $4) limit 1)";

const PROJECT = `coalesce(
  (select p.project from projects p where lower(p.project) = lower($1) order by p.project <> $1 limit 1), $1)`;

/** Its parameters are listed in `latestAttempts`. */
const MATCHES = `($1::text is null or case when $6::text is null then project else main_of(project) end = ${PROJECT})
  and case when $6 = '${EVERY_BRANCH}' then is_store(project)
           when $6 is not null then project = any (array(select store from branches where name = $6))
           else $1 is not null or $3::uuid is not null or is_store(project) is not true end
  and ($2::text is null or case when merged_branch is not null then lower(btrim(key_name)) = lower($2)
                                else key_id = any (array(select key_id from api_keys where lower(btrim(name)) = lower($2))) end)
  and ($4::text is null or ${FIRST_AT_PATH} is not null)
  and ($5::text is null or (select true from visible_changeset_files f
                             where f.changeset_id = c.changeset_id and ${HOLDS_PART} limit 1))
  and status = any ($7::text[]) and tool <> 'batch'`;

interface AttemptPage {
  statuses: Attempt["status"][];
  before?: number;
  limit: number;
}

/** SQL for the newest attempts that match, and its parameters. It starts from the narrowest list that holds them all. */
function latestAttempts(filter: AttemptFilter, page: AttemptPage): [string, unknown[]] {
  const { statuses, before = Number.MAX_SAFE_INTEGER, limit } = page;
  const { project, keyName, targetId, path, pathPart, branch, within } = filter;
  const parameters: unknown[] = [project, keyName, targetId, path, pathPart, branch, statuses, before, limit];
  const matching = `select changeset_id, code, created_at from visible_changesets c where ${MATCHES}`;
  const among = (candidates: string): string =>
    `select found.* from ${candidates} named, lateral (${matching} and changeset_id = named.changeset_id limit 1) found
      limit $9`;

  if (targetId !== undefined) {
    const ofTarget = `(select distinct changeset_id, changeset_sequence from changeset_files
                        where target_file_id = $3 and changeset_sequence < $8::bigint order by changeset_sequence desc)`;
    return [among(ofTarget), parameters];
  }
  if (within !== undefined && !isStore(project ?? "")) {
    // An attempt on a branch can name files of main, so only main alone narrows the search to a project.
    const candidates = `(select case when $6::text is null then ${PROJECT} end as name offset 0) searched,
                        changesets_within(searched.name, $10, 0, $8::bigint, $9)`;
    return [among(candidates), [...parameters, within]];
  }
  return [`${matching} and changeset_sequence < $8::bigint order by changeset_sequence desc limit $9`, parameters];
}

/** Accepted and rejected alike, newest first. */
export function listAttempts(
  db: Db,
  filter: AttemptFilter,
  { status, ...page }: { status?: Attempt["status"]; before?: number; limit: number },
): Promise<Attempt[]> {
  const statuses = status ? [status] : changesetStatus.options;
  const [latest, parameters] = latestAttempts(filter, { ...page, statuses });
  const wanted = `target_file_id = $3::uuid or ${HOLDS_PART} or is_within(path, $4)
    or ($4::text is not null and ordinal = ${FIRST_AT_PATH})`;
  return db.query(
    attempt,
    `select ${attemptColumns(wanted)} from visible_changesets c
      where changeset_id = any (array(select changeset_id from (${latest}) latest)) order by changeset_sequence desc`,
    parameters,
  );
}

const hourlyCount = z.object({
  hour: timestamp,
  /** Why they were rejected; null for accepted attempts. */
  code: z.string().nullable(),
  count: z.int(),
});
export type HourlyCount = z.infer<typeof hourlyCount>;

/** Counts those of the latest `limit` attempts that were made since a time. */
export function countAttempts(db: Db, filter: AttemptFilter, since: Date, limit: number): Promise<HourlyCount[]> {
  const [latest, parameters] = latestAttempts(filter, { statuses: ["accepted", "rejected"], limit });
  return db.query(
    hourlyCount,
    `select to_json(date_trunc('hour', created_at, 'UTC')) as hour, code, count(*)::integer as count
       from (${latest}) latest
      where created_at >= $${parameters.push(since.toISOString())} group by date_trunc('hour', created_at, 'UTC'), code`,
    parameters,
  );
}

/** Those that the caller sees, newest first. */
export function findAttempts(db: Db, ids: string[]): Promise<Attempt[]> {
  return db.query(
    attempt,
    `select ${attemptColumns()} from visible_changesets c
      where changeset_id = any ($1::uuid[]) order by changeset_sequence desc`,
    [asUuids(ids)],
  );
}

export async function findAttemptAt(db: Db, project: string, position: number): Promise<Attempt | undefined> {
  const [found] = await db.query(
    attempt,
    `select ${attemptColumns()} from visible_changesets c where project = $1 and position = $2`,
    [project, position],
  );
  return found;
}

/** `file` is its place in a diff. */
const listedPath = z.object({ file: z.int(), path: z.string() });
export type ListedPath = z.infer<typeof listedPath>;

/** Among the files of these changesets, in their order, the first whose path holds `part` in any letter case. */
export function findChangedPaths(db: Db, ids: string[], part: string, limit: number): Promise<ListedPath[]> {
  return db.query(
    listedPath,
    `select * from (select (row_number() over (order by turn, ordinal))::integer - 1 as file, path
                      from unnest($1::uuid[]) with ordinality listed (id, turn),
                           lateral (select ordinal, path from visible_changeset_files where changeset_id = id offset 0) f) numbered
      where strpos(lower(path collate "default"), lower($2::text)) > 0 order by file limit $3`,
    [ids, part, limit],
  );
}

const branchNote = z.object({
  /** Of its first commit. */
  intent: z.string().nullable(),
  /** The last position at which the latest run of one of its checks failed. */
  failed_at: z.int().nullable(),
  open_threads: z.int(),
});

/** One for each store, in their order. */
export function findBranchNotes(db: Db, stores: string[]): Promise<z.infer<typeof branchNote>[]> {
  return db.query(
    branchNote,
    `select (select intent from visible_changesets where project = store and position is not null order by position limit 1),
            (select max(position) from (select distinct on (name) state, position from check_runs
                                         where source = store and paths = '{}' order by name, run_id desc) latest
              where state = 'failed') as failed_at,
            (select count(*)::integer from (select distinct on (coalesce(thread_id, comment_id)) resolves from comments c
                                             where c.store = listed.store
                                             order by coalesce(thread_id, comment_id), comment_sequence desc) latest
              where not resolves) as open_threads
       from unnest($1::text[]) with ordinality listed (store, turn) order by turn`,
    [stores],
  );
}

const rejectedCall = z.object({ request: z.string().nullable(), reply: z.string() });

/**
 * What a rejected attempt sent and was told, as JSON texts. An edit can quote any text that its file ever had,
 * so a key with a path prefix gets only its own requests.
 */
export async function findRejectedCall(db: Db, id: string): Promise<z.infer<typeof rejectedCall> | undefined> {
  const [found] = await db.query(
    rejectedCall,
    `select reply,
            case when caller_setting('path_prefix') is null or key_id = caller_setting('key_id')::uuid then coalesce(
              (select request from changesets where changeset_id = $1),
              (select pdcp_content from append_only_pdcp_logs where changeset_id = $1 limit 1)) end as request
       from visible_changesets where changeset_id = $1 and status = 'rejected' and reply is not null`,
    [id],
  );
  return found;
}

const retry = z.object({ changeset_id: z.string(), basis: z.enum(["parent", "file", "intent"]) });
export type RetryBasis = z.infer<typeof retry>["basis"];

/**
 * The attempt that names this one as its parent; else its key's next on one of its files or of the `suggestedPaths`;
 * else its key's very next, if that has the same project and intent.
 */
export async function findRetry(
  db: Db,
  id: string,
  suggestedPaths: string[],
): Promise<z.infer<typeof retry> | undefined> {
  const [found] = await db.query(
    retry,
    `select changeset_id, basis from (
       select child.changeset_id, 'parent' as basis, child.log_sequence as turn
         from append_only_pdcp_logs parent
         join append_only_pdcp_logs child on child.target_file_id = parent.target_file_id
          and child.log_sequence > parent.log_sequence and child.parent_pdcp_log_id = parent.pdcp_log_id
        where parent.changeset_id = $1
       union all
       select later.changeset_id,
              case when exists (
                select from visible_changeset_files f where f.changeset_id = later.changeset_id and (
                  f.target_file_id in (select target_file_id from visible_changeset_files where changeset_id = $1)
                  or main_of(f.project) = main_of(rejected.project) and (
                    f.path = any ($2::text[])
                    or f.path in (select path from visible_changeset_files where changeset_id = $1)))
              ) then 'file'
              when later.changeset_sequence = min(later.changeset_sequence) over () and later.intent = rejected.intent
               and main_of(later.project) = main_of(rejected.project) then 'intent' end,
              later.changeset_sequence
         from visible_changesets rejected,
              lateral (select changeset_id, changeset_sequence, key_id, intent, project from visible_changesets
                        where changeset_sequence > rejected.changeset_sequence
                        order by changeset_sequence limit $3) later
        where rejected.changeset_id = $1 and later.key_id = rejected.key_id) candidates
      where basis is not null order by array_position($4::text[], basis), turn limit 1`,
    [id, suggestedPaths, RETRY_HORIZON, retry.shape.basis.options],
  );
  return found;
}
