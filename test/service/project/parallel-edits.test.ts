import { describe, expect, test } from "vitest";
import { hasPostgres, useService } from "../../support/service.ts";
import { newProject, numbered, swap } from "./support.ts";

const settings = (value: number) => numbered(64, (n) => `key_${n}_=${value}\n`).join("");

describe.each(["PGlite", ...(hasPostgres ? ["Postgres"] : [])])("on %s", (engine) => {
  const service = useService(engine === "PGlite" ? { engine: "pglite" } : {});

  test("64 clients edit 64 lines of one rev at once, and each lands in one call", async () => {
    const project = await newProject(service, { "app.ini": settings(0) });
    const clients = await Promise.all(numbered(64, () => project.rival()));
    const reads = await Promise.all(clients.map((client) => client.read("app.ini")));
    const replies = await Promise.all(
      clients.map((client, n) =>
        client.land([{ path: "app.ini", rev: reads[n].rev, edits: [swap(`key_${n}_=0`, `key_${n}_=1`)] }]),
      ),
    );
    expect(replies.filter(({ files }) => files[0].rebased)).toHaveLength(63);
    expect(await project.text("app.ini")).toBe(settings(1));
    await project.expectReplay("app.ini", 64);
  });

  test("of two different edits to one text, one lands and the other is shown it", async () => {
    const project = await newProject(service, { "a.ini": "[a]\nx=1\n" });
    const replies = await Promise.all(
      ["x=12", "x=3"].map((text) => project.commit([{ ...project.at("a.ini"), edits: [swap("x=1", text)] }])),
    );
    const [won, lost] = replies.toSorted((a, b) => a.status.localeCompare(b.status));
    expect([won.status, lost.code]).toEqual(["accepted", "conflict"]);
    expect(lost.failures).toMatchObject([
      {
        path: "a.ini",
        edit_index: 0,
        changeset_id: won.changeset_id,
        current_rev: won.files[0].rev,
        current_line: 2,
        current_text: won === replies[0] ? "x=12" : "x=3",
      },
    ]);
  });

  test("a rename is refused once a rival has added a use", async () => {
    const project = await newProject(service, { "a.py": "def f(): pass\nf()\n", "b.py": "f()\n" });
    await project.edit("b.py", { symbol: "<file>", insert_after: "\nprint(f())" });
    const before = await project.tree();
    const rename = (path: string, expected_count: number) => ({
      ...project.at(path),
      edits: [swap("f", "g", { whole_word: true, expected_count })],
    });
    expect(await project.commit([rename("a.py", 2), rename("b.py", 1)])).toMatchObject({
      code: "count_mismatch",
      failures: [{ path: "b.py", diagnostic: { candidates: [{ line: 1 }, { line: 3 }] } }],
    });
    expect(await project.tree()).toEqual(before);
  });

  test("a rebase shows what others changed, unless strict forbids it", async () => {
    const project = await newProject(service, { a: "x=1\ny=1\n" });
    await project.edit("a", swap("y=1", "y=2"));
    const files = [{ ...project.at("a"), edits: [swap("x=1", "x=2")] }];
    expect(await project.commit(files, { strict: true })).toMatchObject({ code: "conflict" });
    expect((await project.land(files)).files).toMatchObject([
      { rebased: true, merged_diff: "@@ -2 +2 @@\n-y=1\n+y=2\n" },
    ]);
  });
});
