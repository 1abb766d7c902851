import { expect, test } from "vitest";
import { targetAt } from "../support/operations.ts";
import { useService } from "../support/service.ts";
import { newTenant, pushed } from "./support.ts";

const service = useService();
const UNTRACED = { exit: 1, changes: [], conflicts: [{ path: "a", reason: expect.stringContaining("erased") }] };

/** To a checkout, an erased file looks the same as one that a restored backup never had. */
async function erase(tenantId: string, path: string) {
  const targetId = await targetAt(service, tenantId, path);
  expect((await service.admin("DELETE", `/admin/tenants/${tenantId}/targets/${targetId}`)).status).toBe(204);
}

test("a file that the service lost is neither removed nor sent again until --ours says so", async () => {
  const { agent, home } = await pushed(service, { a: "a\n", b: "b\n", c: "c\n" });
  await erase(agent.tenantId, "a");
  expect(await home.json("push")).toMatchObject(UNTRACED);
  await agent.change("b", { delete: true });
  expect(await home.json("pull")).toMatchObject({ ...UNTRACED, changes: [{ action: "deleted", path: "b" }] });
  expect(home.tree()).toEqual({ a: "a\n", c: "c\n" });

  expect((await home.ok("push", "--ours")).changes).toEqual([{ action: "created", path: "a" }]);
  expect(await agent.tree()).toEqual(home.tree());
  expect((await home.ok("pull")).changes).toEqual([]);
});

test("--theirs removes it", async () => {
  const { agent, home } = await pushed(service, { a: "a\n", b: "b\n" });
  await erase(agent.tenantId, "a");
  await home.ok("pull", "--theirs");
  expect(home.tree()).toEqual({ b: "b\n" });
  expect((await home.ok("push")).changes).toEqual([]);
});

test("a project's only file can be erased and pushed again", async () => {
  const { agent, home } = await pushed(service, { a: "a\n" });
  await erase(agent.tenantId, "a");
  await home.ok("push", "--ours");
  expect(await agent.tree()).toEqual({ a: "a\n" });
});

test("another file in its place does not replace it unasked", async () => {
  const { agent, home } = await pushed(service, { a: "mine\n", b: "b\n" });
  await erase(agent.tenantId, "a");
  await agent.land([{ path: "a", content: "other\n" }]);
  expect(await home.json("pull")).toMatchObject({ exit: 1, conflicts: [{ path: "a" }] });
  expect(home.read("a")).toBe("mine\n");
  await home.ok("pull", "--theirs");
  expect(home.read("a")).toBe("other\n");
  for (const command of ["push", "pull"]) expect((await home.ok(command)).changes).toEqual([]);
});

test("a file that moved out of the key's reach is not taken for deleted", async () => {
  const { agent, folder } = await newTenant(service);
  const narrow = await folder({ "docs/a": "a\n", "docs/b": "b\n" }, { path_prefix: "docs" });
  await narrow.ok("push");
  await agent.change("docs/a", { move_to: "src/a" });
  expect(await narrow.json("pull")).toMatchObject({ exit: 1, conflicts: [{ path: "docs/a" }] });
  expect(narrow.read("docs/a")).toBe("a\n");
});
