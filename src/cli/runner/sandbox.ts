// Two bubblewraps, one inside the other. The outer holds a network, a process table and a temporary file system of a
// fixed size, and in it waits a shell that takes orders from the runner alone. It starts the inner one, which is the
// command's. So what the command wrote can be looked at after its last process has gone, and goes with the outer one.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, statfsSync, statSync, writeFileSync } from "node:fs";
import type { Server } from "node:net";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import type { Cause } from "../../core/wire/runner.ts";
import { PLAIN_GIT } from "../git/run.ts";
import { type Box, type Exit, readOutput, shellWords, type Task } from "./box.ts";
import { interiorOf, type SandboxPlan, scratchOf, settingsOf, withGitMove } from "./interior.ts";
import { Gateway, listenerScript } from "./network.ts";
import { copyContents, MachineError, openUp } from "./programs.ts";

export const MAX_PROCESSES = 1024;
/** The kernel's own limit counts threads too, and does not hold for root. */
const MAX_THREADS = 16 * MAX_PROCESSES;
const WATCH_MS = 100;
const FULL_BELOW_BYTES = 64 * 1024;
const OWNER_MAY_LIST = 0o500;
const GIT_DIR_INSIDE = "/run/patchdiff/git";
/** The outer shell's descriptors, beside its orders on 0 and the output of an inspection on 1. */
const FD = { output: 3, status: 4, info: 5, channel: 6 };

/** The first process of a command's sandbox. When it exits, the kernel ends all others. */
const INIT = `
ulimit -c 0; ulimit -f "$1"; { ulimit -p ${MAX_THREADS} || ulimit -u ${MAX_THREADS}; } 2>/dev/null
echo 1000 >/proc/self/oom_score_adj
shift; /bin/sh -c "$@"; exit`;

export class Sandbox implements Box {
  readonly #plan: SandboxPlan;
  readonly #online: boolean;
  readonly #outer: ChildProcess;
  readonly #gateway: Gateway;
  readonly #exited: Promise<unknown>;
  readonly #ready: Promise<void>;
  /** The outer sandbox's files, as the runner reaches them. */
  #root = "";

  /** It starts at once, so that it can be made ahead of its command. One that is `online` has the machine's network. */
  constructor(plan: SandboxPlan, online: boolean) {
    this.#plan = plan;
    this.#online = online;
    this.#gateway = new Gateway(plan.hosts);
    const args = [
      ["--unshare-user", "--unshare-pid", "--die-with-parent", "--new-session", "--info-fd", String(FD.info)],
      online ? [] : ["--unshare-net"],
      ["--ro-bind", "/", "/", "--dev-bind", "/dev", "/dev", "--proc", "/proc"],
      // The kernel lets the inner one mount its /proc only beside one of which nothing is covered.
      ["--bind", "/proc", join(plan.mounts, "proc")],
      settingsOf(plan),
      ["--size", String(plan.diskBytes), "--tmpfs", this.#scratch(), "--chdir", "/", "/bin/sh"],
    ];
    const pipes = Array.from({ length: FD.channel }, () => "pipe" as const);
    const options = { env: { PATH: process.env.PATH }, detached: true };
    this.#outer = spawn("bwrap", args.flat(), { ...options, stdio: [...pipes, "ipc"] });
    this.#outer.stdin?.on("error", () => {});
    this.#exited = new Promise((resolve) => this.#outer.on("exit", resolve).on("error", resolve));
    this.#ready = this.#start();
    // It is reported to the command that comes to use this.
    this.#ready.catch(() => {});
  }

  get hasEnded(): boolean {
    return this.#outer.exitCode !== null || this.#outer.signalCode !== null;
  }

  async run(task: Task, stop: AbortSignal): Promise<Exit> {
    await this.#ready;
    if (stop.aborted) return { cause: stop.reason, output: "" };
    const blocks = String(Math.floor(this.#plan.diskBytes / 512));
    const command = withGitMove(task.command);
    const inner = this.#inner(task, [], ["/bin/sh", "-c", INIT, "sh", blocks, command, ...task.args]);

    let cause: Cause | undefined;
    const end = (why: Cause): void => {
      cause ??= why;
      this.#outer.kill("SIGKILL");
    };
    const onStop = (): void => end(stop.reason);
    stop.addEventListener("abort", onStop);
    const watch = setInterval(() => {
      const excess = this.#excess();
      if (excess) end(excess);
    }, WATCH_MS);

    // `cat` gives the command a real pipe. On Node's socket, it could not open /dev/stderr.
    this.#order(`{ ${inner}; echo $? >&${FD.status}; } 2>&1 | cat >&${FD.output}; exec ${FD.output}>&-`);
    const [printed, status] = await Promise.all([
      readOutput(this.#stream(FD.output), () => end("output_limit")),
      this.#status(),
    ]);
    clearInterval(watch);
    stop.removeEventListener("abort", onStop);

    const refused = [...this.#gateway.refused].join(", ");
    const note = refused && status !== "0" ? `[runner] Not reached, for want of --allow-host: ${refused}\n` : "";
    const output = printed + note;
    cause ??= status === undefined ? "killed" : this.#excess();
    return cause ? { cause, output } : { exit_code: Number(status), output };
  }

  hasWritten(): boolean {
    const work = this.#root + this.#scratch("work");
    const isShut = (statSync(work).mode & OWNER_MAY_LIST) !== OWNER_MAY_LIST;
    return isShut || readdirSync(work).length > 0;
  }

  inspect(task: Task, script: string): Readable {
    const env = { PATH: process.env.PATH ?? "", ...PLAIN_GIT, GIT_DIR: GIT_DIR_INSIDE, GIT_WORK_TREE: "." };
    const mounts = ["--overlay-src", join(task.files, ".git"), "--tmp-overlay", GIT_DIR_INSIDE];
    this.#order(`${this.#inner({ ...task, env }, mounts, ["/bin/sh", "-c", script])} 2>/dev/null; exit`);
    return this.#stream(1);
  }

  async keep(layer: string): Promise<void> {
    for (const part of ["work", "home"]) {
      await openUp(this.#root + this.#scratch(part));
      await copyContents(this.#root + this.#scratch(part), join(layer, part));
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    // One that is killed while it starts may not yet have tied its life to its parent's.
    await this.#ready.catch(() => {});
    this.#outer.kill("SIGKILL");
    this.#gateway[Symbol.dispose]();
    await this.#exited;
    for (const stream of this.#outer.stdio) stream?.destroy();
  }

  async #start(): Promise<void> {
    let complaint = "";
    this.#outer.on("error", ({ message }) => (complaint = message));
    this.#stream(2).on("data", (chunk) => (complaint += chunk));
    const listens = !this.#online && this.#plan.hosts.length > 0;
    const listening = listens && this.#serveSockets();
    const listen = listens ? shellWords([process.execPath, "-e", listenerScript(this.#plan.hosts)]) : ":";
    this.#order(`${listen} </dev/null || exit; exec ${FD.channel}>&-; echo 0 >&${FD.status}`);
    const [info, status] = await Promise.all([json(this.#stream(FD.info)).catch(() => {}), this.#status()]);
    if (status === undefined) throw new MachineError(complaint.trim() || "The sandbox ended as it started.");
    await Promise.race([listening, this.#exited]);

    this.#root = `/proc/${(info as { "child-pid": number })["child-pid"]}/root`;
    for (const name of ["work", "work.overlay", "home", "home.overlay", "tmp", "shm"]) {
      mkdirSync(this.#root + this.#scratch(name));
    }
  }

  /** A message without a socket is the last. */
  #serveSockets(): Promise<unknown> {
    const serving: Promise<void>[] = [];
    return new Promise((resolve) =>
      this.#outer.on("message", (address: { host: string; port: number }, server) => {
        if (server) serving.push(this.#gateway.serve(server as Server, address));
        else resolve(Promise.all(serving));
      }),
    );
  }

  /** The order that starts an inner sandbox. Its options go by a file, since they hold the values of variables. */
  #inner(task: Task, mounts: string[], command: string[]): string {
    const options = interiorOf(this.#plan, task, this.#online, mounts);
    const file = this.#scratch("options");
    writeFileSync(this.#root + file, `${options.join("\0")}\0`);
    const closed = `${FD.output}>&- ${FD.status}>&-`;
    return `env -i PATH="$PATH" bwrap --args 9 -- ${shellWords(command)} 9<${shellWords([file])} </dev/null ${closed}`;
  }

  #excess(): Cause | undefined {
    try {
      const { bavail, bsize, ffree } = statfsSync(this.#root + this.#scratch());
      if (bavail * bsize < FULL_BELOW_BYTES || ffree === 0) return "disk_full";
      const processes = readdirSync(`${this.#root}/proc`).filter((name) => /^\d/.test(name));
      return processes.length > MAX_PROCESSES ? "process_limit" : undefined;
    } catch {
      return "killed";
    }
  }

  #order(line: string): void {
    this.#outer.stdin?.write(`${line}\n`);
  }

  /** Undefined if the outer sandbox has ended. */
  async #status(): Promise<string | undefined> {
    const said = once(this.#stream(FD.status), "data").then(String, () => undefined);
    return (await Promise.race([said, this.#exited.then(() => undefined)]))?.trim();
  }

  #stream(descriptor: number): Readable {
    return this.#outer.stdio[descriptor] as Readable;
  }

  #scratch(name = ""): string {
    return scratchOf(this.#plan, name);
  }
}
