import { expect, test } from "vitest";
import { newVisitor } from "../../console/support.ts";
import { ALL_PAGES, buffersOf, callsOf, growProject, ONE_PAGE } from "../../support/growth.ts";
import type { Json } from "../../support/mcp-client.ts";
import { useService } from "../../support/service.ts";
import { newProject, numbered, swap } from "./support.ts";

const service = useService({ ownServer: true });
/** An index gains a level, or a call notes its key's use. */
const SLACK = 20;

test("with three times the files, a page costs the same, and all pages three times as much", async () => {
  const tasks = { ...ONE_PAGE, ...ALL_PAGES };
  const grown = async (size: number) => callsOf(service, await growProject(service, size), size);
  const small = await buffersOf(service, await grown(1800), tasks);
  const calls = await grown(5400);
  for (const statistics of [false, true]) {
    if (statistics) await service.sql("analyze");
    for (const [name, buffers] of Object.entries(await buffersOf(service, calls, tasks))) {
      const limit = small[name] * (name in ONE_PAGE ? 1.5 : 4) + SLACK;
      expect.soft(buffers, `${name}, statistics: ${statistics}`).toBeLessThan(limit);
    }
  }
}, 180_000);

// Where over 256 files have moved in, Postgres walks back through history, and turns to them when that stops paying.
test.each([
  ["small", 3],
  ["large", 300],
  ["renamed", 300],
])("history and activity hold all of a %s folder's changes, in order", async (name, size) => {
  const project = await newProject(service, { "out/arrives": "", "in.txt": "" });
  const inside = ["Test"];
  const rejected = new Set<string>();
  async function send(folder: "in" | "out", files: object[]) {
    const intent = `${folder} ${crypto.randomUUID()}`;
    const reply = await project.commit(files, { intent });
    if (folder === "in") inside.unshift(intent);
    if (reply.status === "rejected") rejected.add(intent);
    return reply.files?.[0].rev;
  }
  const create = (folder: "in" | "out", name: string, count: number) =>
    send(
      folder,
      numbered(count, (n) => ({ path: `${folder}/${name}${n}`, content: "a\n" })),
    );

  const rev = await create("in", "a", Math.ceil(size / 2));
  await create("in", "b", Math.ceil(size / 2));
  for (const half of name === "renamed" ? ["c", "d"] : []) {
    const paths = numbered(size / 2, (n) => `${half}${n}`);
    await send(
      "in",
      paths.map((path) => ({ path: `old/${path}`, content: "a\n" })),
    );
    await send(
      "in",
      paths.map((path) => ({ path: `old/${path}`, rev, move_to: `in/deep/${path}` })),
    );
  }
  await send("in", [{ path: "in/a0", rev, move_to: "out/left" }]);
  await send("in", [{ path: "in/a1", rev, delete: true }]);
  await create("out", "many", 100);
  let hot = rev;
  for (let round = 0; round < 70; round++) {
    hot = await send("in", [{ path: "in/b0", rev: hot, content: `${round}\n` }]);
    if (round % 10 > 0) continue;
    await create("out", `few${round}-`, 2);
    await send("in", [{ path: "in/missing", rev, edits: [swap("a", "b")] }]);
  }
  await send("in", [{ path: "out/left", rev, edits: [swap("a", "b")] }]);
  await send("in", [{ ...project.at("out/arrives"), move_to: "in/arrived" }]);
  await create("out", "last", 1);

  const listed = (await project.pages("history", { path: "in" })).flatMap((page) => page.changes);
  expect(rejected.size).toBe(7);
  expect(listed.map(({ intent }: Json) => intent)).toEqual(inside.filter((intent) => !rejected.has(intent)));
  const visitor = await newVisitor(service, project.tenantId);
  expect((await visitor.pages("/activity?path=in")).flatMap((page) => page.intents)).toEqual(inside);
});
