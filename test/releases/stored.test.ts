import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { packageRoot } from "../../infra/paths.ts";
import { built } from "../cli/support.ts";
import type { Json } from "../support/mcp-client.ts";
import { createDatabase } from "../support/postgres.ts";
import { hasPostgres, startService } from "../support/service.ts";
import { type Address, newCaller, type Recording, repeatCalls } from "./calls.ts";
import { loadRows, readFixture, readTree, unpackFolder, writeTree } from "./frozen.ts";
import { fixturesOf, gitEnvironment, RELEASES, runCommand, startServe } from "./release.ts";

const execute = promisify(execFile);

function newFolder() {
  const dir = mkdtempSync(join(tmpdir(), "patchdiff-test-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  return dir;
}

/** Today's service on what a release stored. */
const UPGRADES = {
  async PGlite(version: string, cleanUp: AsyncDisposableStack): Promise<Address> {
    const dataDir = mkdtempSync(join(tmpdir(), "patchdiff-test-"));
    cleanUp.defer(() => rmSync(dataDir, { recursive: true }));
    unpackFolder(version, "data-dir", dataDir);
    const service = await startServe(packageRoot, dataDir);
    cleanUp.defer(service.stop);
    expect(service.firstKey).toBe(readFixture(version, "calls.json").keys.local);
    return service;
  },
  async Postgres(version: string, cleanUp: AsyncDisposableStack): Promise<Address> {
    const database = await createDatabase(process.env.TEST_DATABASE_URL as string);
    cleanUp.defer(database.drop);
    await loadRows(version, database.url);
    const service = await startService({ databaseUrl: database.url });
    cleanUp.defer(service.stop);
    return service;
  },
};

describe.each(Object.keys(RELEASES))("what release %s stored", (version) => {
  const { keys, reads, sequel }: Recording = readFixture(version, "calls.json");
  const { tables } = readFixture(version, "database.json");
  const stored = JSON.stringify(tables);

  test("its history file replays offline", async () => {
    const file = join(fixturesOf(version), "history.ndjson");
    const report = await runCommand(built, newFolder(), {}, "verify", "--file", file);
    expect(report).toMatchObject({ exit: 0, status: "ok", project: "default", targets: 7 });
  });

  // These go on from one another, in one database.
  describe.each(hasPostgres ? (["PGlite", "Postgres"] as const) : (["PGlite"] as const))("upgraded on %s", (engine) => {
    let service: Address;
    let caller: ReturnType<typeof newCaller>;
    const cleanUp = new AsyncDisposableStack();
    beforeAll(async () => {
      service = await UPGRADES[engine](version, cleanUp);
      caller = newCaller(service, keys);
      cleanUp.defer(async () => void (await caller.close()));
    });
    afterAll(() => cleanUp.disposeAsync());
    const run = (dir: string, key: string, ...args: string[]): Promise<Json> =>
      runCommand(built, dir, { PATCHDIFF_URL: service.url, PATCHDIFF_API_KEY: keys[key] }, ...args);

    test("every read, resend and replay gives what the release gave", async () => {
      expect(await repeatCalls(caller, reads)).toEqual([]);
    });

    describe.runIf(tables.branches)("with git and the queue", () => {
      /** Runs git in the clone that the release left, whose remote is now today's service. */
      async function frozenClone() {
        const [cwd, env] = [newFolder(), gitEnvironment(built, newFolder(), keys.alice)];
        const git = async (...args: string[]) => (await execute("git", args, { cwd, env })).stdout;
        unpackFolder(version, "clone", cwd);
        await git("remote", "set-url", "patchdiff", `patchdiff::${service.url}/app`);
        return { cwd, git };
      }
      const app = (key: string, tool: string, args: object) => caller.send(key, tool, { project: "app", ...args });

      test.each(["with", "without"])(
        "a fetch %s the helper's cache gives the same commits as before",
        async (cache) => {
          const { cwd, git } = await frozenClone();
          const refs = await git("for-each-ref", "refs/remotes");
          if (cache === "without") rmSync(join(cwd, ".git/patchdiff"), { recursive: true });
          await git("-c", "remote.patchdiff.followRemoteHEAD=never", "fetch", "--prune", "patchdiff");
          expect(await git("for-each-ref", "refs/remotes")).toBe(refs);
        },
      );

      test("queued, proposed and pushed branches land, git pulls them, and a merge reverts", async () => {
        const runner = [
          "runner",
          newFolder(),
          "--project",
          "app",
          "--check",
          "test=./test.sh",
          "--once",
          "--no-sandbox",
        ];
        const env = { PATH: process.env.PATH, PATCHDIFF_URL: service.url, PATCHDIFF_API_KEY: keys.ci };
        const runChecks = () => execute(process.execPath, [join(built, "bin/patchdiff.js"), ...runner], { env });
        await runChecks();
        for (const branch of ["proposed", "pushed"]) {
          expect(await app("alice", "branch", { action: "merge", branch })).toMatchObject({ state: "queued" });
        }
        await runChecks();
        const { changes } = await app("alice", "history", {});
        const landed = changes.flatMap(({ branch }: Json) => branch ?? []);
        expect(landed).toEqual(["pushed", "proposed", "second", "first", "landed"]);

        const { git } = await frozenClone();
        await git("pull", "--ff-only", "patchdiff", "main");
        expect(await git("show", "HEAD:config.py", "HEAD:proposed.txt", "HEAD:pushed.txt", "HEAD:settings.py")).toBe(
          "host = 'b'\n\nport = 2\n\nretries = 5\n\ndebug = False\nWaiting\nFrom git and an agent\nconfig.py",
        );
        const rules = `PUT /admin/tenants/${tables.project_rules[0].tenant_id}/projects/app/rules`;
        await caller.send("admin", rules, { required_checks: [], auto_merge: false });
        const revert = { intent: "Undo", changeset_ids: [changes[4].changeset_id] };
        expect(await app("alice", "revert", revert)).toMatchObject({ status: "accepted" });
      });

      test("one more push brings the entries that the release skipped, and no commit changes", async () => {
        const { git } = await frozenClone();
        const before = (await git("rev-parse", "patchdiff/main")).trim();
        await git("pull", "--ff-only", "patchdiff", "main");
        await git("commit", "--allow-empty", "-m", "Once more");
        await git("push", "patchdiff", "main");
        await git("merge-base", "--is-ancestor", before, "patchdiff/main");
        const copy = newFolder();
        await git("clone", `patchdiff::${service.url}/app`, copy);
        expect(await git("-C", copy, "ls-tree", "-r", "HEAD")).toBe(await git("ls-tree", "-r", "HEAD"));
        expect(await git("-C", copy, "ls-files")).toMatch(/logo.png.*mixed.txt.*settings.py/s);
      });
    });

    test("old revs and branches merge, old changesets revert, and an open observation commits", async () => {
      expect(await repeatCalls(caller, sequel, { fresh: true, stored })).toEqual([]);
    });

    test("a full audit passes", async () => {
      const { body } = await caller.send("admin", "POST /admin/audits", { full: true });
      expect(body).toMatchObject({ remaining: 0, failed: [] });
      expect(body.checked).toBeGreaterThanOrEqual(tables.cloud_target_files.length);
    });

    test.each([
      ["alice", "default", 7],
      ["alice", "other", 1],
      ["docs", "default", 2],
    ])("verify passes for the key %s in the project %s", async (key, project, targets) => {
      expect(await run(newFolder(), key, "verify", "--project", project)).toMatchObject({ exit: 0, targets });
    });

    test("a checkout pulls and pushes from its sync state", async () => {
      const dir = newFolder();
      writeTree(dir, readFixture(version, "checkout.json"));
      for (const command of ["pull", "push"]) expect(await run(dir, "alice", command)).toMatchObject({ exit: 0 });
      expect(await run(dir, "alice", "verify")).toMatchObject({ exit: 0, project: "site", differences: [] });
      const files = Object.entries(readTree(dir)).filter(([path]) => !path.startsWith(".patchdiff/"));
      expect(Object.fromEntries(files)).toEqual({
        "added.txt": { text: "added\n", executable: false },
        "both.txt": { text: "theirs\r\nb 😀\r\nC\r\nd\r\nours\r\n", executable: false },
        "build.sh": { text: "make\n", executable: true },
        "sub/moved.txt": { text: "\uFEFFmoved", executable: false },
      });
      const { body } = await caller.send("alice", "GET /v1/projects/site/files");
      expect(body.map(({ path }: Json) => path)).toEqual(files.map(([path]) => path));
    });
  });
});
