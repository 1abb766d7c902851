import { InvalidArgumentError } from "commander";
import { LIMITS } from "../../core/limits.ts";
import { MAIN } from "../../core/tree/branch-names.ts";
import { type Assignment, checkName } from "../../core/wire/runner.ts";
import type { ProjectOptions } from "../remote/endpoint.ts";
import { realPath } from "../runner/adopt.ts";
import type { Outcome } from "../runner/command.ts";
import { serveRuns } from "../runner/serve-runs.ts";
import { connectRunner, ignoreFilesOf } from "../runner/service.ts";
import { Workdir } from "../runner/workdir.ts";
import { printResult } from "../terminal/output.ts";
import { projectCommand } from "./options.ts";
import { wholeNumber } from "./values.ts";

const DAY_SECONDS = 86_400;

interface RunnerOptions extends ProjectOptions {
  check: Map<string, string>;
  timeout: number;
  once?: boolean;
}

export const runnerCommand = projectCommand("runner")
  .summary("run checks, such as tests, for a project's agents")
  .description(
    "Run named commands on the project's files, when an agent or the merge queue asks. " +
      "They run agents' code with your rights: put each in a container unless you trust every key that can commit.",
  )
  .argument("<workdir>", "the runner's own folder: empty or a fresh clone, at first")
  .requiredOption("--check <name=command>", 'a shell command, which gets any paths as "$@"; repeat for more', addCheck)
  .option("--timeout <seconds>", "end a command after this long", seconds, 600)
  .option("--once", "leave when there is nothing to do")
  .action(async (dir: string, options: RunnerOptions) => {
    if (process.platform === "win32") throw new Error("The runner needs /bin/sh. Start it in WSL or a container.");
    const stopping = new AbortController();
    // Never removed: through bin/patchdiff.js, Ctrl-C can arrive twice.
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stopping.abort());

    await using cleanup = new AsyncDisposableStack();
    const service = await connectRunner(options, stopping.signal, cleanup);
    const workdir = new Workdir(realPath(dir));
    cleanup.defer(() => workdir.release());
    workdir.adoptIgnoreFiles(await ignoreFilesOf(service.project));
    // If it cannot say so, its lease runs out.
    cleanup.defer(() => service.leave().catch(() => {}));
    await serveRuns({
      service,
      workdir,
      commands: options.check,
      timeoutMs: options.timeout * 1000,
      once: options.once === true,
      stop: stopping.signal,
      onResult: (run, outcome) => printRun(options.json, run, outcome),
    });
  });

function printRun(json: boolean | undefined, run: Assignment, { exit_code, cause }: Outcome): void {
  const { name, position, paths } = run;
  const branch = run.branch ?? MAIN;
  const state = exit_code === 0 ? "passed" : "failed";
  const why = state === "failed" ? ` (${cause ?? `exit code ${exit_code}`})` : "";
  const line = `${name} ${state} on ${branch} at position ${position}${why}`;
  printResult(json, { status: "ok", name, branch, position, paths, state, exit_code, cause }, [line]);
}

function addCheck(text: string, checks: Map<string, string> = new Map()): Map<string, string> {
  const [, name = "", command = ""] = /^([^=]*)=(.*)$/s.exec(text) ?? [];
  if (command.trim() === "") throw new InvalidArgumentError(`Give a name and a command, such as test='npm test'.`);
  const [issue] = checkName.safeParse(name).error?.issues ?? [];
  if (issue) throw new InvalidArgumentError(`The name ${issue.message}.`);
  if (checks.has(name)) throw new InvalidArgumentError("That name is given twice.");
  if (checks.size >= LIMITS.checksPerProject) throw new InvalidArgumentError(`Give up to ${checks.size} checks.`);
  return checks.set(name, command);
}

function seconds(text: string): number {
  const count = wholeNumber(text);
  if (count < 1 || count > DAY_SECONDS) throw new InvalidArgumentError(`Give 1 to ${DAY_SECONDS} seconds.`);
  return count;
}
