import type * as z from "zod";
import type { Claim, ClaimRequest, Report, snapshotRequest } from "../../core/wire/runner.ts";
import { claimRun, findRun, hasWaitingRun, reportRun, retireRunner } from "../../store/checks.ts";
import { listStoredFiles } from "../../store/transfer.ts";
import { advanceQueueFor } from "../branch/queue.ts";
import type { Caller } from "../caller.ts";
import { carryOut } from "../check/landing.ts";
import { scopeFailure } from "../key-scope.ts";
import { type Failure, invalidArgument } from "../replies.ts";

export { listUnapprovedPaths } from "../../store/checks.ts";

export function runnerFailure(caller: Caller, project: string): Failure | undefined {
  if (caller.key.runner) return scopeFailure(caller, project, []);
  const detail = "A runner needs a key of its own. Make one with `patchdiff admin keys create TENANT NAME --runner`.";
  return invalidArgument(detail, "runner_key_required");
}

export async function claim(caller: Caller, project: string, request: ClaimRequest): Promise<Claim> {
  const { taken, to_land, ...claimed } = await claimRun(caller.db, project, request);
  if (taken.length > 0) await caller.bell(project).ring("runs", ...taken.map((id) => `run ${id}` as const));
  if (!claimed.run) for (const runId of to_land) await land(caller, runId);
  if (claimed.run || claimed.idle || !request.free) return claimed;

  // The request that should have moved the queue on may have died.
  const atRest = await advanceQueueFor(caller, project);
  return { ...claimed, again: !atRest || (await hasWaitingRun(caller.db, project, request.checks)) };
}

export async function filesOf(
  { db }: Caller,
  project: string,
  { branch_id, position }: z.infer<typeof snapshotRequest>,
): Promise<object[]> {
  const source = branch_id ? `${project}/${branch_id}` : project;
  return (await listStoredFiles(db, { source, position }, false)).files;
}

export async function report(caller: Caller, project: string, result: Report): Promise<boolean> {
  const reported = await reportRun(caller.db, project, result);
  if (!reported) return false;
  if (reported.is_to_land) await land(caller, reported.run_id);
  await caller.bell(project).ring(`run ${reported.run_id}`);
  await advanceQueueFor(caller, project);
  return true;
}

/** As the key that asked for it, which need not be waiting. */
async function land(caller: Caller, runId: number): Promise<void> {
  const run = await findRun(caller.db, runId);
  if (run) await carryOut(caller, run);
}

/** Its runs go to other runners. */
export async function leave(caller: Caller, project: string, runnerId: string): Promise<void> {
  await retireRunner(caller.db, project, runnerId);
  await caller.bell(project).ring("runs");
}
