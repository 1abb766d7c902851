import { type ChildProcess, spawn } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Cause } from "../../core/wire/runner.ts";
import { PLAIN_GIT } from "../git/run.ts";
import { hasCode } from "../terminal/errors.ts";
import { type Box, type Exit, readOutput, type Task } from "./box.ts";
import { copyContents, openUp, removeFolder } from "./programs.ts";

const DRAIN_MS = 2000;

/**
 * Runs the command in $1. Descriptor 3 leads to the runner, and carries the exit code. If it closes, the runner was
 * killed, and the first job ends the process group in its place. `cat` gives the command a real pipe. It must ignore
 * TERM from its birth: a quick command can end, and its group be signalled, before `cat` has run at all.
 */
const SUPERVISOR = `
trap '' TERM
(read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 &
(trap - TERM; /bin/sh -c "$@" 3>&-; echo $? >&3) 2>&1 | cat`;

/** For --no-sandbox: a fresh copy, and a process group. It protects nothing from the command. */
export class PlainBox implements Box {
  readonly hasEnded = false;
  readonly #folder: string;
  #inspection: ChildProcess | undefined;

  /** Always the same `folder`, since a setup may record where it ran. */
  constructor(folder: string) {
    this.#folder = folder;
  }

  async run(task: Task, stop: AbortSignal): Promise<Exit> {
    const [work, HOME, TMPDIR] = ["work", "home", "tmp"].map((name) => join(this.#folder, name)) as [
      string,
      ...string[],
    ];
    mkdirSync(TMPDIR as string, { recursive: true });
    await copyContents(task.layer, this.#folder);
    await cp(task.files, work, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
    const child = spawn("/bin/sh", ["-c", SUPERVISOR, "sh", task.command, ...task.args], {
      cwd: work,
      env: { HOME, TMPDIR, ...task.env },
      detached: true,
      stdio: ["ignore", "pipe", "ignore", "pipe"],
    });
    const { promise: ending, resolve: end } = Promise.withResolvers<{ exit_code: number } | { cause: Cause }>();
    const printing = readOutput(child.stdout as Readable, () => end({ cause: "output_limit" }));
    child.stdio[3]?.on("data", (line) => end({ exit_code: Number(line) })).on("close", () => end({ cause: "killed" }));
    child.on("exit", () => end({ cause: "killed" })).on("error", () => end({ cause: "not_started" }));
    const onStop = (): void => end({ cause: stop.reason });
    stop.addEventListener("abort", onStop);
    if (stop.aborted) onStop();
    const ended = await ending;
    stop.removeEventListener("abort", onStop);

    signalGroup(child, "SIGTERM");
    // A process that has left the group may hold the pipe open for good.
    await Promise.race([printing, sleep(DRAIN_MS, undefined, { ref: false })]);
    signalGroup(child, "SIGKILL");
    for (const stream of child.stdio) stream?.destroy();
    return { ...ended, output: await printing };
  }

  hasWritten(): boolean {
    return true;
  }

  inspect({ files }: Task, script: string): Readable {
    const env = { PATH: process.env.PATH, ...PLAIN_GIT, GIT_DIR: join(this.#folder, "git"), GIT_WORK_TREE: "." };
    // The command may have removed its folder, or shut it.
    const enter = 'cp -Rp "$1" "$GIT_DIR" && mkdir -p "$2" && cd "$2" || exit';
    const args = ["-c", `${enter}\n${script}`, "sh", join(files, ".git"), join(this.#folder, "work")];
    this.#inspection = spawn("/bin/sh", args, { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
    return this.#inspection.stdout as Readable;
  }

  async keep(layer: string): Promise<void> {
    await openUp(this.#folder);
    rmSync(join(this.#folder, "tmp"), { recursive: true, force: true });
    await copyContents(this.#folder, layer);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#inspection?.exitCode === null) signalGroup(this.#inspection, "SIGKILL");
    await removeFolder(this.#folder);
  }
}

function signalGroup({ pid }: ChildProcess, signal: NodeJS.Signals): void {
  try {
    if (pid) process.kill(-pid, signal);
  } catch (error) {
    // It is empty already. macOS says EPERM of one that holds only zombies.
    if (!hasCode(error, "ESRCH", "EPERM")) throw error;
  }
}
