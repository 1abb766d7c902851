import { expect, onTestFinished, test } from "vitest";
import { withClient } from "../../../infra/migrate.ts";
import { framed } from "../../../src/core/wire/frames.ts";
import type { Json } from "../../support/mcp-client.ts";
import { auditPass, commit, counter, fullAudit, rowsOf, tablesHolding, targetAt } from "../../support/operations.ts";
import { type Agent, hasPostgres, useService } from "../../support/service.ts";
import { stager } from "../../support/staging.ts";
import { leakSecret, SECRET } from "./leaked-secret.ts";

const service = useService();
const newAgent = () => service.newAgent({ profile: "full" });
const erase = async ({ tenantId }: Agent, targetId?: string) =>
  (await service.admin("DELETE", `/admin/tenants/${tenantId}${targetId ? `/targets/${targetId}` : ""}`)).status;

test("erasing a target leaves no trace of it, keeps request keys, and spares the files beside it", async () => {
  const [agent, neighbour] = [await newAgent(), await newAgent()];
  const { targetId, path, keyed, mixedChangesetId } = await leakSecret(agent);
  await leakSecret(neighbour);
  await auditPass(service);
  const untouched = await rowsOf(service, neighbour.tenantId);

  expect(await erase(agent, targetId)).toBe(204);
  expect(await tablesHolding(service, agent.tenantId, SECRET)).toEqual([]);
  expect(await rowsOf(service, neighbour.tenantId)).toEqual(untouched);
  for (const [tool, request] of keyed) expect(await agent.call(tool, request), tool).toMatchObject({ code: "erased" });
  expect(await tablesHolding(service, agent.tenantId, SECRET)).toEqual([]);
  // A request key on a target is scoped by its id.
  expect((await tablesHolding(service, agent.tenantId, targetId)).sort()).toEqual(["changesets", "erasures"]);

  expect(await agent.call("revert", { intent: "Undo", changeset_ids: [mixedChangesetId] })).toMatchObject({
    code: "erased",
  });
  expect(await agent.call("read_target", { target_file_id: targetId })).toMatchObject({ status: "not_found" });
  expect((await agent.call("history", { path: "kept.txt" })).changes).toMatchObject([
    { changeset_id: mixedChangesetId, intent: null, erased: true, files: [{ path: "kept.txt" }] },
    { intent: "Innocent" },
  ]);
  expect((await agent.call("history", { changeset_id: mixedChangesetId })).diff).toContain("-one\n+two\n");
  const kept = await targetAt(service, agent.tenantId, "kept.txt");
  expect(await agent.call("replay", { target_file_id: kept })).toMatchObject({ status: "success", current_version: 1 });
  expect((await fullAudit(service)).failed).toEqual([]);
  await commit(agent, [{ path, content: "" }]);
});

test("erasing a tenant leaves only the record, and stops its keys", async () => {
  const [agent, neighbour] = [await newAgent(), await newAgent()];
  await leakSecret(agent);
  await counter(neighbour, 1);
  await auditPass(service);
  const untouched = await rowsOf(service, neighbour.tenantId);
  expect(await erase(agent)).toBe(204);
  expect(await tablesHolding(service, agent.tenantId, agent.tenantId)).toEqual(["erasures"]);
  expect(await rowsOf(service, neighbour.tenantId)).toEqual(untouched);
  await expect(agent.call("search")).rejects.toThrow("unauthorized");
  expect(await erase(agent)).toBe(404);
});

test("an unknown, malformed or foreign id erases nothing", async () => {
  const [agent, other] = [await newAgent(), await newAgent()];
  const id = await counter(agent, 1);
  const before = await rowsOf(service, agent.tenantId);
  expect([await erase(other, id), await erase(agent, crypto.randomUUID()), await erase(agent, "null")]).toEqual([
    404, 404, 404,
  ]);
  expect((await service.admin("DELETE", `/admin/tenants/${agent.tenantId}/targets/`)).status).toBe(404);
  expect((await service.admin("DELETE", "/admin/tenants/x")).status).toBe(404);
  expect(await rowsOf(service, agent.tenantId)).toEqual(before);
});

test.each(["history_entries", "finish_audit"])("an erasure just before an audit's %s is no failure", async (step) => {
  await fullAudit(service);
  const agent = await newAgent();
  const id = await counter(agent, 1);
  service.setInterceptor(async ({ queries }, run) => {
    if (queries.at(-1)?.query.includes(step)) {
      service.setInterceptor(undefined);
      await erase(agent, id);
    }
    return run();
  });
  expect(await auditPass(service)).toMatchObject({ remaining: 0, failed: [] });
  expect(await tablesHolding(service, agent.tenantId, id)).toEqual(["erasures"]);
});

const waiting = async () =>
  (await service.sql("select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"))
    .length;

test.runIf(hasPostgres)("an erasure waits for a commit that holds the lock, and blanks that one too", async () => {
  const agent = await newAgent();
  const [{ rev }] = (await commit(agent, [{ path: "a.txt", content: "a\n" }])).files;
  const id = await targetAt(service, agent.tenantId, "a.txt");
  await withClient(service.databaseUrl as string, async (blocker) => {
    await blocker.query("begin; lock table changeset_files in share mode");
    const committing = commit(agent, [{ path: "a.txt", rev, move_to: SECRET }], { intent: SECRET });
    await expect.poll(waiting, { timeout: 15_000 }).toBe(1);
    const erasing = erase(agent, id);
    await expect.poll(waiting, { timeout: 15_000 }).toBe(2);
    await blocker.query("commit");
    await committing;
    expect(await erasing).toBe(204);
  });
  expect(await tablesHolding(service, agent.tenantId, SECRET)).toEqual([]);
});

test("a commit decided before an erasure writes none of its files after it", async () => {
  const agent = await newAgent();
  const files = ["a.txt", "b.txt"].map((path) => ({ path, content: `${path === "a.txt" ? SECRET : "b"}\n` }));
  const made = await commit(agent, files);
  const id = await targetAt(service, agent.tenantId, "a.txt");
  service.setInterceptor(async ({ queries }, run) => {
    if (queries.at(-1)?.query.includes("commit_changeset")) {
      service.setInterceptor(undefined);
      await erase(agent, id);
    }
    return run();
  });
  const edits = made.files.map(({ path, rev }: Json) => ({ path, rev, content: "new\n" }));
  expect(await agent.call("commit", { intent: "Late", files: edits })).toMatchObject({ code: "path_not_found" });
  expect((await agent.call("read", { files: [{ path: "b.txt" }] })).files[0].text).toBe("b\n");
  expect(await tablesHolding(service, agent.tenantId, SECRET)).toEqual([]);
});

test.runIf(hasPostgres).each([
  ["a loose file", "cloud_target_files", "changeset_files"],
  ["an upload", "chunks", "chunk_uploads"],
])("%s that is being written goes with its tenant", async (_what, table, lastTable) => {
  const agent = await newAgent();
  await withClient(service.databaseUrl as string, async (blocker) => {
    // A trigger holds the writer once it has written all its rows.
    await service.sql(`
      create function hold() returns trigger language plpgsql as 'begin perform pg_advisory_xact_lock(1); return null; end';
      create trigger hold after insert on ${lastTable} for each statement execute function hold()`);
    onTestFinished(async () => void (await service.sql("drop function hold cascade")));
    await blocker.query("select pg_advisory_lock(1)");
    const writing =
      table === "chunks"
        ? stager(service, agent.key).send("upload", framed([Buffer.from(SECRET)]))
        : agent.call("initialize_target", { filename: "a.txt", content: SECRET });
    await expect.poll(waiting, { timeout: 15_000 }).toBe(1);
    const erasing = erase(agent);
    await expect.poll(waiting, { timeout: 15_000 }).toBe(2);
    await blocker.query("select pg_advisory_unlock(1)");
    expect([(await writing).status, await erasing]).toEqual([table === "chunks" ? 200 : "ok", 204]);
  });
  expect(await tablesHolding(service, agent.tenantId, agent.tenantId)).toEqual(["erasures"]);
});

test("a tenant is erased while its agents are creating files", async () => {
  const agent = await newAgent();
  let created = 0;
  const create = async (lane: number) => {
    for (;;) {
      const project = [undefined, "shared", `project-${lane}-${created}`][lane % 3];
      await agent.call("initialize_target", { filename: crypto.randomUUID(), content: "text", project });
      created++;
    }
  };
  const writers = Array.from({ length: 9 }, (_, lane) => create(lane).catch(String));
  await expect.poll(() => created, { timeout: 30_000 }).toBeGreaterThan(30);
  expect(await erase(agent)).toBe(204);
  for (const ending of await Promise.all(writers)) expect(ending).toContain("unauthorized");
  expect(await tablesHolding(service, agent.tenantId, agent.tenantId)).toEqual(["erasures"]);
});
