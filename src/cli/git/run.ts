import { spawnSync } from "node:child_process";
import { hasCode } from "../terminal/errors.ts";

/** Git then reads no settings but the repository's, and so knows no filter, hook or helper. */
export const PLAIN_GIT = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", GIT_ATTR_NOSYSTEM: "1" };

export interface GitOptions {
  input?: string | Buffer;
  env?: NodeJS.ProcessEnv;
}

export type GitResult =
  { ok: true; stdout: Buffer } | { ok: false; exitCode: number | null; stdout: Buffer; stderr: string };

/** Runs git in `folder`, with no shell. Its messages are in English, so that callers can tell them apart. */
export function tryGit(folder: string, args: string[], { input, env = process.env }: GitOptions = {}): GitResult {
  const options = { input, env: { ...env, LC_ALL: "C" }, maxBuffer: Infinity };
  const { error, status, stdout, stderr } = spawnSync("git", ["-C", folder, ...args], options);
  if (hasCode(error, "ENOENT")) throw new Error(`${folder} is in a git repository, but git is not on the PATH.`);
  // A git that fails leaves its input unread.
  if (error && !hasCode(error, "EPIPE")) throw error;
  return status === 0
    ? { ok: true, stdout }
    : { ok: false, exitCode: status, stdout, stderr: stderr.toString().trim() };
}

/** For a command that must succeed. */
export function git(folder: string, args: string[], options?: GitOptions): Buffer {
  const result = tryGit(folder, args, options);
  if (!result.ok) throw gitError(folder, result);
  return result.stdout;
}

/** For a search, such as `check-ignore` or `config`, which exits with 1 when it finds nothing. */
export function gitSearch(folder: string, args: string[], options?: GitOptions): Buffer {
  const result = tryGit(folder, args, options);
  if (!result.ok && result.exitCode !== 1) throw gitError(folder, result);
  return result.ok ? result.stdout : Buffer.alloc(0);
}

export function gitError(folder: string, { stderr }: { stderr: string }): Error {
  return new Error(`git failed in ${folder}: ${stderr}`);
}

/** The fields of `-z` output, as bytes, since a name need not be UTF-8. */
export function nulFields(output: Buffer): Buffer[] {
  const fields = output.toString("latin1").split("\0").slice(0, -1);
  return fields.map((field) => Buffer.from(field, "latin1"));
}
