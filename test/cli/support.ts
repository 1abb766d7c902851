import { execFile, execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { expect, onTestFinished } from "vitest";
import { newProject } from "../service/project/support.ts";
import { builtCommand } from "../support/builds.ts";
import type { Json } from "../support/mcp-client.ts";
import type { Service } from "../support/service.ts";

export type Contents = Record<string, string | Buffer>;
export type Folder = ReturnType<typeof newFolder>;

export const built = await builtCommand();

/** Root may read and write any file, which would hide the faults that other users meet. */
const AS_A_USER = process.getuid?.() === 0 ? ["/usr/bin/setpriv", "--bounding-set=-dac_override,-dac_read_search"] : [];

/** Starts the command with no variables but these, and keeps it out of the user's home. `ended` gives its exit code and output. */
export function startCommand(args: string[], cwd: string, env: NodeJS.ProcessEnv = {}, root = built) {
  const { promise: ended, resolve } = Promise.withResolvers<{ code: number | null; stdout: string; stderr: string }>();
  const [program, ...words] = [...AS_A_USER, process.execPath, join(root, "bin/patchdiff.js"), ...args];
  const child = execFile(
    program,
    words,
    { cwd, env: { XDG_STATE_HOME: join(built, "state"), ...env }, maxBuffer: 2 ** 26 },
    (_error, stdout, stderr) => resolve({ code: child.exitCode, stdout, stderr }),
  );
  return { child, ended };
}

/** A temporary folder, and the command as it runs there. */
export function newFolder(env: NodeJS.ProcessEnv = {}, contents: Contents = {}) {
  const dir = mkdtempSync(join(tmpdir(), "patchdiff-test-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const at = (path: string) => join(dir, path);
  const start = (...args: string[]) => startCommand(args, dir, env);
  async function json(...args: string[]): Promise<Json> {
    const { code, stdout, stderr } = await start(...args, "--json").ended;
    expect(stdout, stderr).not.toBe("");
    return { exit: code, ...JSON.parse(stdout) };
  }
  function write(files: Contents) {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(at(path)), { recursive: true });
      writeFileSync(at(path), content);
    }
  }
  write(contents);
  return {
    dir,
    at,
    write,
    start,
    json,
    run: (...args: string[]) => start(...args).ended,
    async ok(...args: string[]) {
      const report = await json(...args);
      expect(report.exit, JSON.stringify(report)).toBe(0);
      return report;
    },
    read: (path: string) => (existsSync(at(path)) ? readFileSync(at(path), "utf8") : undefined),
    tree() {
      const entries = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
      const paths = entries.map((entry) => relative(dir, join(entry.parentPath, entry.name)));
      const own = paths.filter((path) => !/^\.(git|patchdiff)(\/|$)/.test(path));
      return Object.fromEntries(own.map((path) => [path, readFileSync(at(path), "utf8")]));
    },
    git(args: string, input?: string) {
      const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
      const options = { cwd: dir, env: { PATH: process.env.PATH }, encoding: "utf8", input, stdio: "pipe" } as const;
      return execFileSync("git", [...identity, ...args.split(" ")], options);
    },
  };
}

/** A tenant, an agent in it, and a way to make folders that hold one of its keys. */
export async function newTenant(service: Service) {
  const agent = await newProject(service);
  async function folder(contents: Contents = {}, attributes: object = {}, env: NodeJS.ProcessEnv = {}) {
    const { key } = await service.createKey(agent.tenantId, { name: "person", ...attributes });
    return newFolder({ PATCHDIFF_URL: service.url, PATCHDIFF_API_KEY: key, ...env }, contents);
  }
  const change = async (path: string, entry: object) =>
    agent.land([{ path, rev: (await agent.read(path)).rev, ...entry }]);
  return { agent: { ...agent, change }, folder };
}

/** A folder with these files, already pushed. */
export async function pushed(service: Service, contents: Contents) {
  const tenant = await newTenant(service);
  const home = await tenant.folder(contents);
  await home.ok("push");
  return { ...tenant, home };
}
