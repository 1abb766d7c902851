import * as z from "zod";
import type { SnapshotRef } from "../core/tree/snapshot.ts";
import {
  type ClaimRequest,
  changedPath,
  changesSchema,
  claimReply,
  type Report,
  reportedCause,
} from "../core/wire/runner.ts";
import type { Db } from "./database.ts";
import { findValue, isTrue, loadValue, timestamp, valueRow } from "./rows.ts";
import { type Landing, landingSchema } from "./run-landings.ts";

export const runRow = z.object({
  run_id: z.int(),
  /** With `position`, the snapshot that it runs on. */
  source: z.string(),
  position: z.int(),
  /** A check and its paths or, with an empty name, a shell command. */
  name: z.string(),
  paths: z.string().array(),
  command: z.string().nullable(),
  state: z.enum(["queued", "running", "passed", "failed"]),
  exit_code: z.int().nullable(),
  cause: z.enum([...reportedCause.options, "runner_lost", "cancelled"]).nullable(),
  /** Null if only the queue asked for it. */
  key_name: z.string().nullable(),
  created_at: timestamp,
  /** The first of the paths that it changed, and the changeset as which they landed. */
  changed: changedPath.array(),
  changeset_id: z.string().nullable(),
});
export type Run = z.infer<typeof runRow>;

const detailedRun = runRow.extend({
  changes: changesSchema.nullable(),
  fingerprint: z.string().nullable(),
  /** The whole output if it is short, which saves asking for it. */
  short_output: z.string().nullable(),
  /** The branch that the caller named, if it asked for this run. */
  own_branch: z.string().nullable(),
  landing: landingSchema.nullable(),
  landing_reply: z
    .string()
    .transform((text): object => JSON.parse(text))
    .nullable(),
});
export type DetailedRun = z.infer<typeof detailedRun>;

export interface RunRequest extends SnapshotRef {
  name: string;
  paths: string[];
  /** The branch that the call named. It need not be open, and then `source` is main. */
  branch: string;
  rerun?: boolean;
  command?: string;
  client_request_id?: string;
  fingerprint?: string;
  /** To be carried out if the command passes. */
  landing?: Landing;
  awaited_until: Date;
}

const requested = z.object({
  run_id: z.int(),
  is_new: z.boolean(),
  has_ended: z.boolean(),
  fingerprint: z.string().nullable(),
});

/** Undefined if a new run is needed, and no live runner offers it or `maxWaiting` runs of it wait. */
export function requestRun(
  db: Db,
  wanted: RunRequest,
  maxWaiting: number,
): Promise<z.infer<typeof requested> | undefined> {
  return findValue(db, requested, "select request_run($1, $2) as value", [JSON.stringify(wanted), maxWaiting]);
}

/** Undefined if the run was erased, or has made room for newer ones. With `awaitedUntil`, it stays needed till then. */
export function findRun(db: Db, runId: number, awaitedUntil?: Date): Promise<DetailedRun | undefined> {
  const text = `select describe_run(r) || jsonb_build_object(
                         'changes', changes, 'fingerprint', fingerprint, 'own_branch', callers -> caller_setting('key_id'),
                         'landing', landing, 'landing_reply', landing_reply::text,
                         'short_output', case when octet_length(output) <= 4000 then output end) as value
                  from check_runs r, await_run($1, $2) where run_id = $1`;
  return findValue(db, detailedRun, text, [runId, awaitedUntil?.toISOString()]);
}

/** Newest first. The command that opened a branch ran on main, and counts as the branch's. */
export function listRuns(db: Db, source: string, limit: number): Promise<Run[]> {
  const text = `
    select describe_run(r) as value from check_runs r
     where run_id = any (array(select run_id from check_runs where source = $1 order by run_id desc limit $2)
                         || array(select run_id from changesets where project = $1 and position is not null
                                   order by position limit 1))
     order by run_id desc limit $2`;
  return db.query(valueRow(runRow), text, [source, limit]);
}

const excerpt = z.object({ part: z.string(), tail: z.string(), total: z.int() });
export type Excerpt = z.infer<typeof excerpt>;

/** `count` characters of a run's output from `offset`, and as many from its end. Undefined if it is not to be seen. */
export async function loadOutput(db: Db, runId: number, offset: number, count: number): Promise<Excerpt | undefined> {
  const text = `select substr(output, $2 + 1, $3) as part, right(output, $3) as tail, length(output) as total
                  from check_runs where run_id = $1 and output is not null`;
  return (await db.query(excerpt, text, [runId, Math.min(offset, 2 ** 30), count]))[0];
}

/** The newest run of each check on all of a view. That of a batch for which a branch was sent back counts as its own. */
export function listLatestRuns(db: Db, source: string, limit: number): Promise<Run[]> {
  return db.query(
    valueRow(runRow),
    `select distinct on (name) value
       from (select name, run_id, describe_run(r) as value from check_runs r
              where source = $1 and paths = '{}' and command is null and cause is distinct from 'cancelled'
             union all
             select r.name, r.run_id, describe_run(r) || jsonb_build_object('position', b.review -> 'position')
               from branches b join check_runs r on r.run_id = (b.review ->> 'run_id')::bigint where b.store = $1) runs
      order by name, run_id desc limit $2`,
    [source, limit],
  );
}

/** Those of these paths that are neither a file nor a folder of the view. */
export function findMissingPaths(db: Db, source: string, paths: string[]): Promise<string[]> {
  return db.query(
    valueRow(z.string()),
    `select path as value from unnest($2::text[]) path, (select view_sequence($1, null) as sequence offset 0) bound
      where not exists (select from files_between($1, sequence, path, path || chr(1)))
        and not exists (select from files_between($1, sequence, path || '/', path || '0'))`,
    [source, paths],
  );
}

const liveRunner = z.object({ checks: z.string().array(), take_paths: z.string().array(), runs_commands: z.boolean() });
export type LiveRunner = z.infer<typeof liveRunner>;

export function listLiveRunners(db: Db, project: string): Promise<LiveRunner[]> {
  return db.query(
    liveRunner,
    `select array_remove(checks, '') as checks, coalesce(take_paths, checks) as take_paths,
            '' = any (checks) as runs_commands
       from runners where project = $1 and alive_until > now() order by alive_until desc limit 100`,
    [project],
  );
}

/** `taken` are the runs that it found lost or needless, whichever runner had them. Those `to_land` have ended, with a landing that has not. */
const claimed = claimReply.extend({ taken: z.int().array(), to_land: z.int().array() });

export function claimRun(db: Db, project: string, claim: ClaimRequest): Promise<z.infer<typeof claimed>> {
  return loadValue(db, claimed, "select claim_run($1, $2) as value", [project, JSON.stringify(claim)]);
}

/** Whether a claim would find a run now. */
export function hasWaitingRun(db: Db, project: string, checks: string[]): Promise<boolean> {
  const text = `select exists (select from check_runs where project = $1 and finished_at is null and name = any ($2)
                                                        and (state = 'queued' or lease_until <= now())) as value`;
  return isTrue(db, text, [project, checks]);
}

export function listUnapprovedPaths(db: Db, project: string, runId: number): Promise<string[]> {
  return db.query(valueRow(z.string()), "select unapproved_paths($1, $2) as value", [project, runId]);
}

const reported = z.object({ run_id: z.int(), is_to_land: z.boolean() });

/** Undefined if the report does not count. */
export function reportRun(
  db: Db,
  project: string,
  { output, ...report }: Report,
): Promise<z.infer<typeof reported> | undefined> {
  const text = "select report_run($1, $2, $3) as value";
  return findValue(db, reported, text, [project, JSON.stringify(report), output]);
}

export async function retireRunner(db: Db, project: string, runnerId: string): Promise<void> {
  await db.query(z.unknown(), "select retire_runner($1, $2)", [project, runnerId]);
}
