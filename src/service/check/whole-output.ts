import * as z from "zod";
import { LIMITS } from "../../core/limits.ts";
import { checkName } from "../../core/wire/runner.ts";
import { findBranch } from "../../store/branches.ts";
import { loadOutput, type Run } from "../../store/checks.ts";
import type { Caller } from "../caller.ts";
import { branchName } from "../names.ts";
import { latestRuns } from "../run-results.ts";

export const outputRequest = z.object({ branch: branchName, check: checkName });

/** A check's latest run on a branch's store, with all the output that it kept. It starts no run. */
async function latestOutput({ db }: Caller, store: string, check: string): Promise<(Run & { output: string }) | null> {
  const run = (await latestRuns(db, store)).find(({ name }) => name === check);
  if (!run) return null;
  return { ...run, output: (await loadOutput(db, run.run_id, 0, LIMITS.checkOutputBytes))?.part ?? "" };
}

/** The same for the open branch of a name, or else the last that closed. */
export async function latestOutputByName(
  caller: Caller,
  project: string,
  { branch, check }: z.infer<typeof outputRequest>,
): ReturnType<typeof latestOutput> {
  const found = await findBranch(caller.db, project, branch);
  return found ? latestOutput(caller, found.store, check) : null;
}
