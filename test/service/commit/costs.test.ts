import { expect, test } from "vitest";
import type { Json } from "../../support/mcp-client.ts";
import { useService } from "../../support/service.ts";
import { guardsOf, newTarget, postMcp, toolCall } from "../../support/targets.ts";

const service = useService();
const SOURCE = "def a():\n    return 1\n\ndef b():\n    return 1\n";
const bump = [{ op: "match", match: "1", replace: "2" }];

/** Counted at the database's door, not by the Worker. */
async function tripsOf(action: () => Promise<Json>, status: string | number) {
  let trips = 0;
  service.setInterceptor((_request, run) => {
    trips++;
    return run();
  });
  const reply = await action().finally(() => service.setInterceptor(undefined));
  expect(reply.status).toBe(status);
  return trips;
}

/** What the Worker logged for a key's observations and observed submissions. */
const parsesBy = (keyId: string) => () =>
  service.logs
    .filter((line) => line.includes(keyId) && /"patchdiff_(submit_)?observe/.test(line))
    .map((line) => JSON.parse(line).parses);

test("an accepted edit takes two round trips at most, one where the isolate knows the file, and its retry one", async () => {
  const target = await newTarget(service, SOURCE, "ab.py");
  await service.restartWorker();
  await target.agent.client.ping();
  const keyed = () => target.edit("def a", "def c", { client_request_id: "k" });
  expect(await tripsOf(keyed, "accepted")).toBe(2);
  expect(await tripsOf(keyed, "accepted")).toBe(1);
  const operations = { expected_target_version: 1, operations: [{ op: "match", match: "c()", replace: "a()" }] };
  expect(await tripsOf(() => target.submit("submit_operations", operations), "accepted")).toBe(1);
  const replacement = { expected_target_version: 2, replacement: SOURCE };
  expect(await tripsOf(() => target.submit("submit_replacement", replacement), "accepted")).toBe(1);
  const bundle = await target.observe("a", "b");
  expect(await tripsOf(() => target.submitBatch(bundle, [bump, bump]), "accepted")).toBe(2);
});

test.each([
  ["read_target", {}, "ok"],
  ["find_occurrences", { text: "return" }, "ok"],
  ["export_target", {}, "ok"],
  ["get_pdcp_log", {}, "ok"],
  ["get_manifest_ledger", {}, "ok"],
  ["list_scopes", {}, "candidates"],
  ["preview", { expected_target_version: 0, replacement: "" }, "preview"],
  ["replay", {}, "success"],
  ["save", {}, "saved"],
])("%s takes one round trip", async (tool, args, status) => {
  const target = await newTarget(service, SOURCE, "ab.py");
  expect(await tripsOf(() => target.call(tool, args), status)).toBe(1);
});

test("a key new to the isolate takes one more, and finding it revoked takes none", async () => {
  const { agent, id } = await newTarget(service, SOURCE);
  const { key, key_id } = await service.createKey(agent.tenantId, { profile: "full" });
  const read = () => postMcp(service, key, toolCall("read_target", { target_file_id: id }));
  expect(await tripsOf(read, 200)).toBe(2);
  expect(await tripsOf(read, 200)).toBe(1);
  await service.admin("DELETE", `/admin/tenants/${agent.tenantId}/keys/${key_id}`);
  expect(await tripsOf(read, 401)).toBe(1);
});

test("observe then submit parses once in one isolate, in both forms", async () => {
  const target = await newTarget(service, SOURCE, "ab.py");
  await target.submitBatch(await target.observe("a"), [bump]);
  const scope = await target.call("observe_scope", { symbol_name: "b" });
  const single = { ...guardsOf(scope), observation_id: scope.observation_id, operations: bump };
  await target.submit("submit_observed_operations", single);
  expect(await target.text()).toBe(SOURCE.replaceAll("1", "2"));
  await expect.poll(parsesBy(target.agent.keyId)).toEqual([1, 0, 1, 0]);
});

test("another isolate parses again, and makes the same edit", async () => {
  const target = await newTarget(service, SOURCE, "ab.py");
  const bundle = await target.observe("a", "b");
  await expect.poll(parsesBy(target.agent.keyId)).toEqual([1]);
  await service.restartWorker();
  expect(await target.submitBatch(bundle, [bump, bump])).toMatchObject({ status: "accepted" });
  expect(await target.text()).toBe(SOURCE.replaceAll("1", "2"));
  await expect.poll(parsesBy(target.agent.keyId)).toEqual([1, 1]);
});
