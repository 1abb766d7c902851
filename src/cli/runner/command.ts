import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Report } from "../../core/wire/runner.ts";
import { hasCode } from "../terminal/errors.ts";
import { OutputEnds } from "./output.ts";

/** Between SIGTERM, which `docker run` passes on to its container, and SIGKILL. */
const GRACE_MS = 2000;

/**
 * Runs the command in $1, with the rest as its "$@". Descriptor 3 leads to the runner, and carries the exit code.
 * If it closes, the runner was killed, and the first job ends the process group in its place. `cat` gives the command
 * a real pipe, where Node would give it a socket, on which Linux cannot open /dev/stderr.
 */
const SUPERVISOR = `
command=$1; shift
(trap '' TERM; read -r _ <&3; kill -TERM 0; sleep 1; kill -KILL 0) >/dev/null 2>&1 &
(trap : TERM; /bin/sh -c "$command" "$0" "$@" 3>&-; echo $? >&3) 2>&1 | (trap '' TERM; exec cat)
`;

export interface Invocation {
  name: string;
  /** Shell code, from the runner's own command line and nowhere else. */
  command: string;
  /** An agent's text, so only ever arguments. "./" keeps one from being read as an option. */
  paths: string[];
  folder: string;
  timeoutMs: number;
}

export type Outcome = Pick<Report, "exit_code" | "cause" | "output">;

/** Runs a check in a process group of its own, of which nothing is left when this returns. */
export async function runCommand(invocation: Invocation, cancel: AbortSignal): Promise<Outcome> {
  const { name, command, paths, folder, timeoutMs } = invocation;
  const child = spawn("/bin/sh", ["-c", SUPERVISOR, name, command, ...paths.map((path) => `./${path}`)], {
    cwd: folder,
    env: Object.fromEntries(Object.entries(process.env).filter(([variable]) => !variable.startsWith("PATCHDIFF_"))),
    detached: true,
    stdio: ["ignore", "pipe", "ignore", "pipe"],
  });
  await once(child, "spawn");
  const [stdout, status] = [child.stdio[1], child.stdio[3]] as [Readable, Readable];
  const output = new OutputEnds();
  stdout.on("data", (chunk: Buffer) => output.add(chunk));
  const [drained, supervisorGone] = [closing(stdout), closing(status)];

  const ending = Promise.withResolvers<"ended" | "timeout">();
  const end = (): void => ending.resolve("ended");
  let exitCode: number | undefined;
  status.on("data", (line: Buffer) => {
    exitCode = Number.parseInt(line.toString(), 10);
    end();
  });
  child.on("exit", end);
  cancel.addEventListener("abort", end);
  if (cancel.aborted) end();
  const timer = setTimeout(() => ending.resolve("timeout"), timeoutMs);
  const how = await ending.promise;
  clearTimeout(timer);
  cancel.removeEventListener("abort", end);

  signalGroup(child.pid as number, "SIGTERM");
  // A process that has left the group may hold the pipe open for good.
  await Promise.race([drained, sleep(GRACE_MS, undefined, { ref: false })]);
  signalGroup(child.pid as number, "SIGKILL");
  await supervisorGone;
  stdout.destroy();

  if (how === "timeout") return { cause: "timeout", output: output.text() };
  return { ...(exitCode === undefined ? { cause: "killed" } : { exit_code: exitCode }), output: output.text() };
}

function closing(stream: Readable): Promise<void> {
  return new Promise((resolve) => stream.on("close", resolve).on("error", () => resolve()));
}

function signalGroup(leader: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-leader, signal);
  } catch (error) {
    // It is empty already. macOS says EPERM of one that holds only zombies.
    if (!hasCode(error, "ESRCH", "EPERM")) throw error;
  }
}
