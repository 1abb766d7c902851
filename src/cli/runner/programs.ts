import { execFile } from "node:child_process";

export interface Invocation {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string | Buffer;
}

/** A failure of the runner's own folder or machine. It is the result of the run that meets it. */
export class MachineError extends Error {}

/** Runs a program of the runner's own choice, outside the sandbox, and beside other jobs. */
export function execute(program: string, args: string[], { input = "", ...options }: Invocation = {}): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const child = execFile(
      program,
      args,
      { ...options, encoding: "buffer", maxBuffer: Infinity },
      (error, out, said) => {
        if (error) reject(new MachineError(`${program} failed: ${said.toString().trim() || error.message}`));
        else resolve(out);
      },
    );
    // A program that fails leaves its input unread.
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** Copies what is in a folder. It follows no link, and takes along no owner or extended attribute. */
export async function copyContents(from: string, to: string): Promise<void> {
  const keeping = process.platform === "linux" ? ["--preserve=mode,timestamps,links", "--reflink=auto"] : ["-p"];
  await execute("cp", ["-RP", ...keeping, `${from}/.`, to]);
}

/** Also where a command has closed a folder to its own owner, as Go does with its downloads. */
export async function openUp(folder: string): Promise<void> {
  await execute("chmod", ["-R", "u+rwX,ug-s", folder]);
}

export async function removeFolder(folder: string): Promise<void> {
  await execute("sh", ["-c", 'rm -rf "$1" 2>/dev/null || { chmod -R u+rwX "$1"; rm -rf "$1"; }', "sh", folder]);
}
