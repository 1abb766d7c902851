import { expect, test } from "vitest";
import type { Json } from "../../support/mcp-client.ts";
import { hasPostgres, useService } from "../../support/service.ts";
import { workOf } from "../../support/work.ts";
import { newProject, numbered, swap } from "../project/support.ts";

const service = useService({ ownServer: true });
const VERSIONS = 600;

test("a commit reads none of its file's old history, whatever the planner knows of the tables", async () => {
  const { land } = await newProject(service);
  async function commit(...files: object[]) {
    const reply = await land(files, { client_request_id: crypto.randomUUID() });
    return reply.files.map(({ rev }: Json) => rev);
  }
  const bump = (count: number) => [swap(`n=${count};`, `n=${count + 1};`)];
  let [rev] = await commit({ path: "hot.txt", content: "n=0;\n" });
  let count = 0;
  async function edit() {
    [rev] = await commit({ path: "hot.txt", rev, edits: bump(count++) });
  }
  async function expectFewRowsAfter(statement: string) {
    await service.sql(statement);
    const { rows } = await workOf(service, edit);
    expect(rows, statement).toBeGreaterThan(0);
    expect(rows, statement).toBeLessThan(VERSIONS / 4);
  }

  while (count < VERSIONS) await edit();
  await expectFewRowsAfter("select");
  // Autovacuum passes through this state: table sizes are known, and nothing about the columns.
  if (hasPostgres) await expectFewRowsAfter("vacuum");
  await expectFewRowsAfter("analyze");

  // Now the average file has one edit.
  for (let batch = 0; batch < 4; batch++) {
    const paths = numbered(250, (index) => `${batch}/${index}.txt`);
    const revs = await commit(...paths.map((path) => ({ path, content: "n=0;\n" })));
    await commit(...paths.map((path, index) => ({ path, rev: revs[index], edits: bump(0) })));
  }
  await expectFewRowsAfter("analyze");
});

test("a taken path and a missing one are looked up in none of another tenant's rows", async () => {
  const [own, other] = [await newProject(service, { "old.txt": "" }), await newProject(service)];
  await own.land([{ ...own.at("old.txt"), move_to: "new.txt" }]);
  for (let batch = 0; batch < 4; batch++) {
    await other.land(numbered(250, (index) => ({ path: `${batch}/${index}.txt`, content: "" })));
  }

  for (const statement of ["select", "analyze"]) {
    await service.sql(statement);
    const { rows } = await workOf(service, async () => {
      await own.land([{ path: `${statement}.txt`, content: "" }]);
      expect(await own.commit([{ path: "new.txt", content: "a" }])).toMatchObject({ code: "path_exists" });
      expect(await own.read("old.txt")).toMatchObject({ moved_to: "new.txt" });
    });
    expect(rows, statement).toBeLessThan(250);
  }
});

test("a new file costs no more because other tenants have its path", async () => {
  const own = await newProject(service, { "a.txt": "" });
  for (let tenant = 0; tenant < 40; tenant++) await newProject(service, { "common.txt": "" });
  const rowsOf = async (path: string) => (await workOf(service, () => own.land([{ path, content: "" }]))).rows;
  const rare = await rowsOf("rare.txt");
  expect(await rowsOf("common.txt")).toBeLessThan(rare + 20);
});
