import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { fullAudit } from "../support/operations.ts";
import { hasPostgres, type Service, type ServiceOptions, startService } from "../support/service.ts";
import { newCaller, type Recording, repeatCalls } from "./calls.ts";
import { readFixture } from "./frozen.ts";
import { buildRelease, isInHistory, RELEASES, runCommand } from "./release.ts";

async function serve(options?: ServiceOptions) {
  const service = await startService(options);
  onTestFinished(service.stop);
  return service;
}

function callerOf(service: Service, keys?: Record<string, string>) {
  const caller = newCaller(service, keys);
  onTestFinished(async () => void (await caller.close()));
  return caller;
}

describe.each(Object.keys(RELEASES))("programs of release %s", { timeout: 180_000 }, (version) => {
  const { writes, sequel }: Recording = readFixture(version, "calls.json");

  test("its calls get every field that they got, from an empty database on", async () => {
    const caller = callerOf(await serve());
    expect(await repeatCalls(caller, [...writes, ...sequel], { fresh: true })).toEqual([]);
  });

  const skipped = !isInHistory(version) && process.env.REQUIRE_HISTORY !== "1";
  if (skipped) console.warn(`Not testing the Worker and command of ${version}: run \`git fetch --unshallow\` first.`);

  describe.skipIf(skipped || !hasPostgres)("built from git history", () => {
    let release: Awaited<ReturnType<typeof buildRelease>>;
    beforeAll(async () => {
      release = await buildRelease(version);
    });

    // A deployment migrates before it uploads, and the two Workers then overlap for a while.
    test.each(["released", "current"])("the %s Worker writes, and the other goes on from there", async (first) => {
      const current = await serve();
      const released = await serve({ databaseUrl: current.databaseUrl, bundleDir: release.bundleDir });
      const [writer, successor] = first === "released" ? [released, current] : [current, released];
      let caller = callerOf(writer);
      let sent = 0;
      const handingOver = {
        ...caller,
        send: (key: string, name: string, args?: object) => {
          if (sent++ === writes.length) caller = callerOf(successor, caller.keys);
          return caller.send(key, name, args);
        },
      };
      // The ledger tool of 0.1.0 lists only stored facts, and project commits no longer store theirs.
      const work = sequel.filter(({ name }) => successor === current || name !== "get_manifest_ledger");
      expect(await repeatCalls(handingOver, [...writes, ...work], { fresh: true })).toEqual([]);
      for (const auditor of [released, current]) {
        expect(await fullAudit(auditor)).toMatchObject({ checked: 9, failed: [] });
      }

      const dir = mkdtempSync(join(tmpdir(), "patchdiff-test-"));
      onTestFinished(() => rmSync(dir, { recursive: true }));
      for (const [key, project, targets] of [
        ["alice", "default", 7],
        ["alice", "other", 1],
        ["docs", "default", 2],
      ] as const) {
        const env = { PATCHDIFF_URL: current.url, PATCHDIFF_API_KEY: caller.keys[key] };
        const report = await runCommand(release.root, dir, env, "verify", "--project", project);
        expect(report).toMatchObject({ exit: 0, status: "ok", targets });
      }
    });
  });
});
