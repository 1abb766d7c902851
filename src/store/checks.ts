import { z } from "zod";
import type { Report } from "../core/wire/runner.ts";
import type { Db } from "./database.ts";
import { findValue, isTrue, valueRow } from "./rows.ts";

export const runRow = z.object({
  run_id: z.int(),
  name: z.string(),
  paths: z.string().array(),
  state: z.enum(["queued", "running", "passed", "failed"]),
  /** Null while it is queued. */
  position: z.int().nullable(),
  exit_code: z.int().nullable(),
  cause: z.enum(["timeout", "killed", "not_started", "runner_lost"]).nullable(),
});
export type Run = z.infer<typeof runRow>;

export interface RunRequest {
  /** The project, or a branch's store. */
  source: string;
  name: string;
  paths: string[];
  rerun: boolean;
}

/** Undefined if a new run is needed, and no live runner offers the check or `maxWaiting` runs of it wait. */
export function requestRun(db: Db, wanted: RunRequest, maxWaiting: number): Promise<Run | undefined> {
  const params = [wanted.source, wanted.name, wanted.paths, wanted.rerun, maxWaiting];
  return findValue(db, runRow, "select request_run($1, $2, $3, $4, $5) as value", params);
}

/** Undefined if the run was erased. */
export function pollRun(db: Db, runId: number): Promise<Run | undefined> {
  const text = "select describe_run(r) as value from check_runs r where run_id = $1";
  return findValue(db, runRow, text, [runId]);
}

const excerpt = z.object({ part: z.string(), tail: z.string(), total: z.int() });
export type Excerpt = z.infer<typeof excerpt>;

/** `count` characters of a run's output from `offset`, and as many from its end. Undefined if it is not to be seen. */
export async function loadOutput(db: Db, runId: number, offset: number, count: number): Promise<Excerpt | undefined> {
  const text = `select substr(output, $2 + 1, $3) as part, right(output, $3) as tail, length(output) as total
                  from check_runs where run_id = $1 and output is not null`;
  return (await db.query(excerpt, text, [runId, Math.min(offset, 2 ** 30), count]))[0];
}

/** The newest run of each check on all of a view. */
export function listLatestRuns(db: Db, source: string, limit: number): Promise<Run[]> {
  return db.query(
    valueRow(runRow),
    `select distinct on (name) describe_run(r) as value from check_runs r
      where source = $1 and paths = '{}' order by name, run_id desc limit $2`,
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

const liveRunner = z.object({ checks: z.string().array() });
export type LiveRunner = z.infer<typeof liveRunner>;

export function listLiveRunners(db: Db, project: string): Promise<LiveRunner[]> {
  return db.query(
    liveRunner,
    "select checks from runners where project = $1 and alive_until > now() order by alive_until desc limit 100",
    [project],
  );
}

const claimedRun = z.object({
  lease_id: z.string(),
  source: z.string(),
  name: z.string(),
  paths: z.string().array(),
  branch: z.string().nullable(),
});
export type ClaimedRun = z.infer<typeof claimedRun>;

export function claimRun(db: Db, project: string, runnerId: string, checks: string[]): Promise<ClaimedRun | undefined> {
  const text = "select claim_run($1, $2, $3) as value";
  return findValue(db, claimedRun, text, [project, runnerId, checks]);
}

/** Whether a claim would find a run now. */
export function hasWaitingRun(db: Db, project: string, checks: string[]): Promise<boolean> {
  const text = `select exists (select from check_runs where project = $1 and finished_at is null and name = any ($2)
                                                        and (state = 'queued' or lease_until <= now())) as value`;
  return isTrue(db, text, [project, checks]);
}

export function renewLease(db: Db, project: string, runnerId: string, leaseId: string): Promise<boolean> {
  const text = "select renew_lease($1, $2, $3) as value";
  return isTrue(db, text, [project, runnerId, leaseId]);
}

export function reportRun(db: Db, project: string, { output, ...report }: Report): Promise<boolean> {
  const text = "select report_run($1, $2, $3) as value";
  return isTrue(db, text, [project, JSON.stringify(report), output]);
}

export async function retireRunner(db: Db, project: string, runnerId: string): Promise<void> {
  await db.query(z.unknown(), "select retire_runner($1, $2)", [project, runnerId]);
}
