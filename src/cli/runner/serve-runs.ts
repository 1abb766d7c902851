import { setTimeout as sleep } from "node:timers/promises";
import { type Assignment, POLL_MS } from "../../core/wire/runner.ts";
import { hasCode } from "../terminal/errors.ts";
import { printNote } from "../terminal/output.ts";
import { type Outcome, runCommand } from "./command.ts";
import type { RunnerService } from "./service.ts";
import { FolderError, type Workdir } from "./workdir.ts";

/** For this long after its start or its last run, a runner lets the service hold its requests, to answer at once. */
const ACTIVE_MS = 5 * 60_000;
const RENEW_MS = 10_000;
/** Longer than a lease. */
const REPORT_MS = 60_000;
const FIRST_RETRY_MS = 500;
/** To try again would not help. */
const FATAL_CODES = ["unauthorized", "runner_key_required", "outside_key_scope", "folder_busy"];

export interface Runner {
  service: RunnerService;
  workdir: Workdir;
  /** Each check's shell command, by its name. */
  commands: Map<string, string>;
  timeoutMs: number;
  /** Whether to leave when there is nothing to do. */
  once: boolean;
  stop: AbortSignal;
  onResult(run: Assignment, outcome: Outcome): void;
}

/** Takes runs one at a time, until it is stopped. It outlasts any outage of the service. */
export async function serveRuns(runner: Runner): Promise<void> {
  const { service, commands, once, stop } = runner;
  let activeAt = Date.now();
  let isFirst = true;
  while (!stop.aborted) {
    const askedAt = Date.now();
    // The first answer is not held, so that it can say that the runner is known.
    const wait = !once && !isFirst && askedAt - activeAt < ACTIVE_MS;
    const claim = await persistently(() => service.claim([...commands.keys()], wait), stop);
    if (isFirst && claim) printNote(`Serving ${[...commands.keys()].join(", ")} for "${service.project.name}".`);
    if (claim?.run) {
      await perform(runner, claim.run);
      activeAt = Date.now();
    } else if (claim?.again) await pause(wait ? 0 : FIRST_RETRY_MS, stop);
    else if (once) return;
    else if (!isFirst) await pause(askedAt + POLL_MS - Date.now(), stop);
    isFirst = false;
  }
}

async function perform(runner: Runner, run: Assignment): Promise<void> {
  const { service } = runner;
  const { lease_id, position } = run;
  const lost = new AbortController();
  const cancel = AbortSignal.any([runner.stop, lost.signal]);
  const renew = async (): Promise<void> => {
    // Through an outage, the run may still be ours.
    const isOurs = await service.renew(lease_id).catch((error) => !hasCode(error, ...FATAL_CODES));
    if (!isOurs) lost.abort();
  };
  const renewals = setInterval(renew, RENEW_MS);
  const outcome = await execute(runner, run, cancel).finally(() => clearInterval(renewals));
  // A result that cannot be delivered must not keep its run from other runners.
  const patience = AbortSignal.any([cancel, AbortSignal.timeout(REPORT_MS)]);
  if (outcome && (await persistently(() => service.report({ lease_id, position, ...outcome }), patience))) {
    runner.onResult(run, outcome);
  } else if (!runner.stop.aborted) printNote(`The service took back the run of ${run.name}, so its result is lost.`);
}

/** Undefined if the run was cancelled before its command could start. */
async function execute(runner: Runner, run: Assignment, cancel: AbortSignal): Promise<Outcome | undefined> {
  const { service, workdir, commands, timeoutMs } = runner;
  const { name, paths } = run;
  try {
    const prepare = (): Promise<string[]> => workdir.prepare(run.files, (files) => service.texts(files));
    const notes = await persistently(prepare, cancel, failsRun);
    if (!notes) return undefined;
    const command = commands.get(name);
    if (command === undefined) throw new FolderError(`This runner has no check ${name}.`);
    const outcome = await runCommand({ name, command, paths, folder: workdir.root, timeoutMs }, cancel);
    workdir.reclaim();
    return { ...outcome, output: notes.map((note) => `[runner] ${note}\n`).join("") + outcome.output };
  } catch (error) {
    if (!failsRun(error)) throw error;
    return { cause: "not_started", output: `[runner] ${error.message.toWellFormed()}\n` };
  }
}

/** A failure of the folder or the machine, or a text that the service cannot give. It is the run's result. */
function failsRun(error: unknown): error is Error {
  const isOfSystem = error instanceof Error && "syscall" in error;
  return isOfSystem || error instanceof FolderError || hasCode(error, "stored_text_damaged", "internal_error");
}

/** Tries until the service answers. Undefined once `cancel` fires. */
async function persistently<Result>(
  work: () => Promise<Result>,
  cancel: AbortSignal,
  isFinal?: (error: unknown) => boolean,
): Promise<Result | undefined> {
  for (let failures = 0; !cancel.aborted; failures++) {
    try {
      return await work();
    } catch (error) {
      if (isFinal?.(error) || hasCode(error, ...FATAL_CODES)) throw error;
      if (cancel.aborted) break;
      if (failures === 0) printNote(`${(error as Error).message} The runner will keep trying.`);
      await pause(Math.min(POLL_MS, FIRST_RETRY_MS * 2 ** failures), cancel);
    }
  }
  return undefined;
}

async function pause(ms: number, cancel: AbortSignal): Promise<void> {
  await sleep(Math.max(0, ms), undefined, { signal: cancel }).catch(() => {});
}
