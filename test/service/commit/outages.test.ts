import { afterEach, expect, test } from "vitest";
import type { Statement } from "../../../infra/local/database.ts";
import type { Interceptor } from "../../../infra/local/gateway.ts";
import { withClient } from "../../../infra/migrate.ts";
import { useHostedService } from "../../support/hosted.ts";
import { hasPostgres } from "../../support/service.ts";
import { newTarget, storedState } from "../../support/targets.ts";

const service = useHostedService();
afterEach(() => service.setInterceptor(undefined));

const KEYED = { client_request_id: "jam" };
const loseReply: Interceptor = (_request, run) => run().then(() => "drop");
const loseRequest: Interceptor = async () => "drop";

function disturb(sqlFunction: string, fault: Interceptor) {
  service.setInterceptor((request, run) =>
    request.queries.some(({ query }) => query.includes(sqlFunction)) ? fault(request, run) : run(),
  );
}

test.each([
  ["reply", loseReply, true],
  ["request", loseRequest, false],
])("a commit whose %s is lost is outcome_unknown, and resending it writes once", async (_, fault, deduplicated) => {
  const target = await newTarget(service, "- tea\n");
  disturb("commit_changeset", fault);
  const unknown = await target.edit("- tea\n", "- tea\n- jam\n", KEYED);
  expect(unknown).toMatchObject({
    status: "outcome_unknown",
    failure_detail: expect.stringContaining("same client_request_id"),
  });

  service.setInterceptor(undefined);
  expect(await target.edit("- tea\n", "- tea\n- jam\n", KEYED)).toMatchObject({ status: "accepted", deduplicated });
  expect(await storedState(service, target.id)).toMatchObject({ text: "- tea\n- jam\n", version: 1, attempts: 1 });
});

test("a commit that the network delivers twice writes once, even without a key", async () => {
  const target = await newTarget(service, "- tea\n");
  disturb("commit_changeset", (_request, run) => run().then(run));
  expect(await target.edit("- tea\n", "- tea\n- jam\n")).toMatchObject({ status: "accepted" });
  expect(await storedState(service, target.id)).toMatchObject({ text: "- tea\n- jam\n", attempts: 1 });
});

test("a save whose reply is lost is outcome_unknown", async () => {
  const target = await newTarget(service, "x");
  disturb("save_target", loseReply);
  expect(await target.call("save")).toMatchObject({ status: "outcome_unknown" });
});

test("a failure before the commit is plainly a failure", async () => {
  const target = await newTarget(service, "x");
  // An isolate that has seen the file would go straight to the commit.
  await service.restartWorker();
  await target.agent.client.ping();
  service.setInterceptor(loseRequest);
  expect(await target.edit("x", "y")).toMatchObject({ status: "failed", code: "database_unavailable" });
  expect(await storedState(service, target.id)).toMatchObject({ version: 0, attempts: 0 });
});

test("an error late in a commit leaves no part of it", async () => {
  const target = await newTarget(service, "def a():\n    pass\n", "a.py");
  const bundle = await target.observe("a");
  const before = await storedState(service, target.id);
  const operations = [[{ op: "match", match: "pass", replace: "return" }]];
  // The last table that a commit writes, after the log, the ledger, the links and the text.
  await service.sql("alter table changeset_files add constraint full_disk check (false) not valid");
  const reply = await target.submitBatch(bundle, operations, KEYED);
  await service.sql("alter table changeset_files drop constraint full_disk");

  expect(reply).toMatchObject({ status: "failed" });
  expect(await storedState(service, target.id)).toEqual(before);
  expect(await target.submitBatch(bundle, operations, KEYED)).toMatchObject({
    status: "accepted",
    deduplicated: false,
  });
});

test.runIf(hasPostgres)("20 seconds of contention end in busy, with nothing written or bound", async () => {
  const target = await newTarget(service, "x");
  await withClient(service.databaseUrl as string, async (holder) => {
    await holder.query("begin");
    await holder.query("select from cloud_target_files where target_file_id = $1 for update", [target.id]);
    // Each wait for the lock is cut short, and the Worker's clock is moved on by what was cut.
    let waited = 0;
    service.setInterceptor(async ({ queries }, run) => {
      const { query, params } = queries.at(-1) as Statement;
      if (!/commit_changeset|save_target/.test(query)) return run();
      const onlyNumber = params.findIndex((param) => /^\d+$/.test(param ?? ""));
      const [wait] = params.splice(onlyNumber, 1, "10");
      waited += Number(wait);
      await service.advance(Number(wait));
      return run();
    });
    for (const write of [() => target.edit("x", "y", KEYED), () => target.call("save")]) {
      waited = 0;
      expect(await write()).toMatchObject({ status: "busy", retry_after_ms: expect.any(Number) });
      expect(waited).toBeGreaterThan(15_000);
      expect(waited).toBeLessThanOrEqual(20_000);
    }
    expect(await target.text()).toBe("x");
  });
  expect(await storedState(service, target.id)).toMatchObject({ version: 0, attempts: 0 });
  expect(await target.edit("x", "other", KEYED)).toMatchObject({ status: "accepted", deduplicated: false });
});
