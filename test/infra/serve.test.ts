import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { defaultDataDir } from "../../infra/local/data-place.ts";
import { type LocalAccess, readLocalAccess } from "../../infra/local/local-access.ts";
import { packageRoot } from "../../infra/paths.ts";
import manifest from "../../package.json" with { type: "json" };
import { shellWords } from "../../src/cli/runner/box.ts";
import { built, newFolder } from "../cli/support.ts";
import { readFixture, unpackFolder } from "../releases/frozen.ts";
import { gitEnvironment } from "../releases/release.ts";
import { connectClient } from "../support/mcp-client.ts";
import { createDatabase, freePort } from "../support/postgres.ts";
import { hasPostgres } from "../support/service.ts";

/** The variables for a new data directory and port. Postgres, if there is one, starts faster than PGlite. */
async function newHome({ embedded = !hasPostgres } = {}) {
  const dataDir = mkdtempSync(join(tmpdir(), "patchdiff-test-"));
  onTestFinished(() => rmSync(dataDir, { recursive: true, force: true }));
  const database = embedded ? undefined : await createDatabase(process.env.TEST_DATABASE_URL as string);
  if (database) onTestFinished(database.drop);
  return { PATCHDIFF_DATA_DIR: dataDir, PORT: String(await freePort()), DATABASE_URL: database?.url };
}

/** Runs what `npm start` runs, until it has printed its greeting or has ended. */
async function start(home: Awaited<ReturnType<typeof newHome>>, command = manifest.scripts.start, cwd = packageRoot) {
  const env = { ...home, PATH: dirname(process.execPath) };
  const child = spawn(command, { shell: true, cwd, env });
  // The pipes close only once every process that inherited them has gone.
  const ended = once(child, "close").then(([code]) => code);
  const stop = (signal: NodeJS.Signals) => {
    child.kill(signal);
    return ended;
  };
  onTestFinished(async () => void (await stop("SIGTERM")));
  let output = "";
  const greeted = new Promise((resolve) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => {
        output += chunk;
        if (output.includes("mcpServers")) resolve(undefined);
      });
    }
  });
  const exitCode = await Promise.race([greeted, ended]);
  const access = readLocalAccess(home.PATCHDIFF_DATA_DIR || defaultDataDir(cwd)) as LocalAccess;
  return { output, exitCode, stop, access, pid: String(child.pid), ending: ended.then((code) => ({ code, output })) };
}

async function expectServing({ url, api_key }: LocalAccess) {
  const { client } = await connectClient(url, api_key);
  expect(await client.ping()).toEqual({});
  await client.close();
}

test("a first start prints a working key, which survives SIGINT and kill -9", { timeout: 120_000 }, async () => {
  const home = await newHome({ embedded: true });
  const first = await start(home);
  const url = `http://127.0.0.1:${home.PORT}`;
  expect(first.output).toContain(`${url}/console`);
  const [configuration] = /^\{$.*^\}$/ms.exec(first.output) ?? [""];
  expect(JSON.parse(configuration).mcpServers.patchdiff).toEqual({
    type: "http",
    url: `${url}/mcp`,
    headers: { Authorization: `Bearer ${first.access.api_key}` },
  });
  expect(first.output).not.toContain(first.access.admin_token);
  expect(statSync(join(home.PATCHDIFF_DATA_DIR, "local.json")).mode & 0o777).toBe(0o600);
  expect(readFileSync(join(home.PATCHDIFF_DATA_DIR, ".gitignore"), "utf8")).toBe("*\n");
  await expectServing(first.access);
  const asAdmin = { headers: { authorization: `Bearer ${first.access.admin_token}` } };
  const listed = await fetch(`${url}/admin/tenants/${first.access.tenant_id}/keys`, asAdmin);
  expect(await listed.json()).toMatchObject({ keys: [{ name: "local", bypass_rules: true }] });
  expect(await first.stop("SIGINT")).toBe(0);
  await expect(fetch(url)).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } });

  await (await start(home)).stop("SIGKILL");
  const third = await start(home);
  expect(third).toMatchObject({ exitCode: undefined, access: first.access });
  await expectServing(third.access);
});

const STRACE = "/usr/bin/strace";
const canWatchFiles = spawnSync(STRACE, ["-o", "/dev/null", "prlimit"]).status === 0;

test.runIf(canWatchFiles)(
  "PGlite syncs each commit before its reply; a failed write ends it, and loses none",
  async () => {
    const home = await newHome({ embedded: true });
    const trace = join(home.PATCHDIFF_DATA_DIR, "trace");
    // With -D the traced program keeps this process id.
    const server = await start(
      home,
      manifest.scripts.start.replace("exec", `exec ${STRACE} -D -y -e fsync -o ${shellWords([trace])}`),
    );
    const logSyncs = () => readFileSync(trace, "utf8").match(/^fsync.*pg_wal\/0.*= 0$/gm)?.length ?? 0;
    const agent = await connectClient(server.access.url, server.access.api_key);
    const create = (path: string) => agent.call("commit", { intent: "Add", files: [{ path, content: "text\n" }] });
    for (const path of ["a.txt", "b.txt", "c.txt"]) {
      const before = logSyncs();
      expect(await create(path)).toMatchObject({ status: "accepted" });
      expect(logSyncs()).toBeGreaterThan(before);
    }

    execFileSync("prlimit", ["--pid", server.pid, "--fsize=1000"]);
    expect(await create("d.txt").catch(() => ({}))).not.toMatchObject({ status: "accepted" });
    expect(await server.ending).toEqual({ code: 2, output: expect.stringContaining("EFBIG: file too large") });

    const { access } = await start(home);
    const { files } = await (await connectClient(access.url, access.api_key)).call("search");
    expect(files).toMatchObject([{ path: "a.txt" }, { path: "b.txt" }, { path: "c.txt" }]);
  },
);

test("a second start on the same data directory or port is refused, and the first goes on", async () => {
  const [home, other] = [await newHome(), await newHome()];
  const first = await start(home);
  expect(await start({ ...home, PORT: other.PORT })).toMatchObject({
    exitCode: 2,
    output: expect.stringContaining(`already running on ${home.PATCHDIFF_DATA_DIR}`),
  });
  expect(await start({ ...other, PORT: home.PORT })).toMatchObject({
    exitCode: 2,
    output: expect.stringContaining(`Port ${home.PORT} is already in use`),
  });
  await expectServing(first.access);
  expect(await first.stop("SIGTERM")).toBe(0);
  await expect(fetch(first.access.url)).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } });
});

test("a stored key that no longer works is replaced, for the same tenant if it exists", async () => {
  const home = await newHome();
  const first = await start(home);
  await first.stop("SIGTERM");
  writeFileSync(join(home.PATCHDIFF_DATA_DIR, "local.json"), JSON.stringify({ ...first.access, api_key: "stale" }));
  const second = await start(home);
  expect(second.access.tenant_id).toBe(first.access.tenant_id);
  await expectServing(second.access);
  await second.stop("SIGTERM");

  const unknown = { ...first.access, api_key: "stale", tenant_id: crypto.randomUUID() };
  writeFileSync(join(home.PATCHDIFF_DATA_DIR, "local.json"), JSON.stringify(unknown));
  await expectServing((await start(home)).access);
});

test("0.2.0's data moves out of git clean's reach, and serve stops once it is gone", { timeout: 180_000 }, async () => {
  const repo = newFolder({}, { "sub/a.txt": "a\n", ".patchdiff/history.ndjson": "" });
  for (const command of ["init", "add sub", "commit -m First"]) repo.git(command);
  unpackFolder("0.2.0", "data-dir", repo.at(".patchdiff"));
  const home = { PATCHDIFF_DATA_DIR: "", PORT: "0", DATABASE_URL: undefined };
  const command = shellWords(["node", join(packageRoot, "src/cli/main.ts"), "serve"]);
  const serve = () => start(home, `exec ${command}`, repo.dir);
  const first = await serve();
  expect(first.access.api_key).toBe(readFixture("0.2.0", "calls.json").keys.local);
  expect(readdirSync(repo.at(".patchdiff")).sort()).toEqual([".gitignore", "history.ndjson", "lock"]);
  repo.git("clean -xdff");

  // The command and the helper find the service, and its first key writes a main that requires a check.
  await repo.ok("admin", "rules", "local", "fresh", "--require", "test");
  const env = { ...gitEnvironment(built, newFolder().dir, ""), PATCHDIFF_API_KEY: undefined };
  const push = ["push", `patchdiff::${first.access.url}/fresh`, "HEAD:refs/heads/main"];
  execFileSync("git", push, { cwd: repo.at("sub"), env, stdio: "pipe" });
  await first.stop("SIGINT");

  mkdirSync(repo.at(".patchdiff/pglite"), { recursive: true });
  expect(await serve()).toMatchObject({ exitCode: 2, output: expect.stringContaining("hold a service's data") });
  repo.git("clean -xdff");

  const second = await serve();
  const agent = await connectClient(second.access.url, second.access.api_key);
  expect(await agent.call("search", { project: "fresh" })).toMatchObject({ files: [{ path: "sub/a.txt" }] });
  rmSync(repo.at(".git/patchdiff-data"), { recursive: true });
  const late = agent.call("commit", { project: "fresh", intent: "Add", files: [{ path: "b.txt", content: "b\n" }] });
  expect(await late.catch(() => ({}))).not.toMatchObject({ status: "accepted" });
  expect(await second.ending).toEqual({ code: 2, output: expect.stringContaining("was deleted or moved") });
});

test("each folder of a repository has its own data directory, in the folder that git shares", () => {
  const { at, git } = newFolder({}, { "app/sub/a.txt": "" });
  expect(defaultDataDir(at("app"))).toBe(at("app/.patchdiff"));
  for (const command of ["init", "add .", "commit -m First", "worktree add ../linked"]) git(`-C app ${command}`);
  const places = ["app", "app/sub", "linked"].map((folder) => defaultDataDir(at(folder)));
  expect(places.map(dirname)).toEqual(Array(3).fill(at("app/.git")));
  expect(new Set(places).size).toBe(3);
});
