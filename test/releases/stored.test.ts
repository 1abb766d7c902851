import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { packageRoot } from "../../infra/paths.ts";
import type { Json } from "../support/mcp-client.ts";
import { createDatabase } from "../support/postgres.ts";
import { hasPostgres, startService } from "../support/service.ts";
import { type Address, newCaller, type Recording, repeatCalls } from "./calls.ts";
import { loadRows, readFixture, readTree, unpackDataDir, writeTree } from "./frozen.ts";
import { fixturesOf, RELEASES, runCommand, startServe } from "./release.ts";

function newFolder() {
  const dir = mkdtempSync(join(tmpdir(), "patchdiff-test-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  return dir;
}

async function expectFullAudit(caller: ReturnType<typeof newCaller>, files: number) {
  const { body } = await caller.send("admin", "POST /admin/audits", { full: true });
  expect(body).toMatchObject({ checked: files, remaining: 0, failed: [] });
}

describe.each(Object.keys(RELEASES))("what release %s stored", (version) => {
  const { keys, reads, sequel }: Recording = readFixture(version, "calls.json");
  const { tables } = readFixture(version, "database.json");
  const stored = JSON.stringify(tables);

  test("its history file replays offline", async () => {
    const file = join(fixturesOf(version), "history.ndjson");
    const report = await runCommand(packageRoot, newFolder(), {}, "verify", "--file", file);
    expect(report).toMatchObject({ exit: 0, status: "ok", project: "default", targets: 7 });
  });

  test("its embedded data directory opens, with its keys and all its history", { timeout: 180_000 }, async () => {
    const dataDir = newFolder();
    unpackDataDir(version, dataDir);
    const service = await startServe(packageRoot, dataDir);
    const caller = newCaller(service, keys);
    try {
      expect(service.firstKey).toBe(keys.local);
      expect(await repeatCalls(caller, reads)).toEqual([]);
      expect(await repeatCalls(caller, sequel, { fresh: true, stored })).toEqual([]);
      await expectFullAudit(caller, tables.cloud_target_files.length);
    } finally {
      await caller.close();
      await service.stop();
    }
  });

  // These go on from one another, in one database.
  describe.runIf(hasPostgres)("migrated on Postgres", () => {
    let service: Address;
    let caller: ReturnType<typeof newCaller>;
    const cleanUps: (() => unknown)[] = [];
    beforeAll(async () => {
      const database = await createDatabase(process.env.TEST_DATABASE_URL as string);
      cleanUps.unshift(database.drop);
      await loadRows(version, database.url);
      const started = await startService({ databaseUrl: database.url });
      service = started;
      caller = newCaller(service, keys);
      cleanUps.unshift(caller.close, started.stop);
    });
    afterAll(async () => {
      for (const cleanUp of cleanUps) await cleanUp();
    });
    const run = (dir: string, key: string, ...args: string[]): Promise<Json> =>
      runCommand(packageRoot, dir, { PATCHDIFF_URL: service.url, PATCHDIFF_API_KEY: keys[key] }, ...args);

    test("every read, resend and replay gives what the release gave", async () => {
      expect(await repeatCalls(caller, reads)).toEqual([]);
    });

    test("old revs merge, old changesets revert, and an open observation commits", async () => {
      expect(await repeatCalls(caller, sequel, { fresh: true, stored })).toEqual([]);
    });

    test("a full audit passes", () => expectFullAudit(caller, tables.cloud_target_files.length));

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
