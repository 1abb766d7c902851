import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { hasPostgres, type Service, startService, useService } from "../../support/service.ts";
import { editorOf, isCommit, newProject, numbered, overtaken, swap } from "./support.ts";

// One isolate makes its writers take turns, so real races need two Workers on one database.
describe.skipIf(!hasPostgres)("two Workers", () => {
  const service = useService();
  let second: Service;
  beforeAll(async () => {
    second = await startService({ databaseUrl: service.databaseUrl });
  });
  afterAll(() => second?.stop());

  async function rivals(files: Record<string, string>) {
    const project = await newProject(service, files);
    return { project, rival: await editorOf(second, project.tenantId) };
  }

  /** Lets both Workers' next commits reach Postgres together. Gives the errors that Postgres raises. */
  function collide() {
    const errors: object[] = [];
    const both = Promise.withResolvers<void>();
    let arrived = 0;
    for (const stack of [service, second]) {
      stack.setInterceptor(async (request, run) => {
        if (isCommit(request)) await (++arrived < 2 ? both.promise : both.resolve());
        const reply = await run();
        if (reply.status !== 200) errors.push(reply.body);
        return reply;
      });
    }
    return errors;
  }

  test("64 edits of one rev all land, whichever Worker takes them", async () => {
    const text = (value: number) => numbered(64, (n) => `<${n}>=${value}\n`).join("");
    const { project, rival } = await rivals({ a: text(0) });
    await Promise.all(
      numbered(64, (n) =>
        (n % 2 ? project : rival).land([{ ...project.at("a"), edits: [swap(`<${n}>=0`, `<${n}>=1`)] }]),
      ),
    );
    expect(await rival.text("a")).toBe(text(1));
    await project.expectReplay("a", 64);
  });

  // The Worker would retry after a deadlock and hide it, so these watch what Postgres answers.
  test("edits of the same files in opposite orders never deadlock", async () => {
    const paths = numbered(12, (n) => `f${n}`);
    const { project, rival } = await rivals(Object.fromEntries(paths.map((path) => [path, "start\n"])));
    const append = (line: string) =>
      paths.map((path) => ({ ...project.at(path), edits: [{ symbol: "<file>", insert_after: line }] }));
    for (let round = 0; round < 8; round++) {
      const errors = collide();
      await Promise.all([project.land(append(`a${round}`)), rival.land(append(`b${round}`).reverse())]);
      expect(errors).toEqual([]);
    }
    const texts = new Set(Object.values(await project.tree()));
    expect([...texts].map((text) => text.trim().split("\n").length)).toEqual([17]);
  });

  test("creates of the same paths in opposite orders never deadlock, and one wins them all", async () => {
    for (let round = 0; round < 8; round++) {
      const { project, rival } = await rivals(round % 2 ? { seed: "" } : {});
      const files = (content: string) => numbered(12, (n) => ({ path: `f${n}`, content }));
      const errors = collide();
      const replies = await Promise.all([project.commit(files("a")), rival.commit(files("b").reverse())]);
      expect(errors).toEqual([]);
      expect(replies.map(({ status, code }) => code ?? status).sort()).toEqual(["accepted", "path_exists"]);
      expect((await project.call("search", { text: replies[0].code ? "b" : "a" })).files).toHaveLength(12);
    }
  });

  test("a file and a folder of one name cannot both be created", async () => {
    const { project, rival } = await rivals({});
    const create = (path: string) => [{ path, content: "x" }];
    const reply = await overtaken(
      service,
      () => project.commit(create("a")),
      () => rival.land(create("a/b")),
    );
    expect(reply).toMatchObject({ code: "path_conflict" });
  });

  test("one change sent to both Workers applies once, and so does one revert", async () => {
    const { project, rival } = await rivals({ a: "x\n" });
    const files = [{ ...project.at("a"), edits: [{ match: "x", insert_after: "y" }] }];
    collide();
    const [one, other] = await Promise.all([project, rival].map((editor) => editor.commit(files)));
    expect([one, other].map(({ status, code }) => code ?? status).sort()).toEqual(["accepted", "already_applied"]);
    const { changeset_id } = one.code ? other : one;
    collide();
    const reverts = await Promise.all([project, rival].map((editor) => editor.revert([changeset_id])));
    expect(reverts.map(({ status, code }) => code ?? status).sort()).toEqual(["accepted", "already_reverted"]);
    expect(await project.tree()).toEqual({ a: "x\n" });
  });

  const [edit, move, remove] = [{ edits: [swap("x", "y")] }, { move_to: "b" }, { delete: true }];
  const missing = (fields: object) => ({ code: "path_not_found", failures: [fields] });
  test("a pin holds up to the moment of the commit", async () => {
    const { project, rival } = await rivals({ a: "x\n" });
    const files = [
      { ...project.at("a"), pin: true },
      { path: "b", content: "" },
    ];
    const reply = await overtaken(
      service,
      () => project.commit(files),
      () => rival.edit("a", swap("x", "y")),
    );
    expect([reply.code, await project.tree()]).toEqual(["conflict", { a: "y\n" }]);
  });

  test.each([
    ["an edit overtaken by a move is told where", edit, move, missing({ moved_to: "b" }), { b: "x\n" }],
    ["an edit overtaken by a delete is told by whom", edit, remove, missing({ deleted_by: expect.any(String) }), {}],
    ["a move overtaken by an edit carries it", move, edit, { files: [{ path: "b", rebased: true }] }, { b: "y\n" }],
    ["a delete overtaken by an edit is refused", remove, edit, { code: "conflict" }, { a: "y\n" }],
  ])("%s", async (_name, slow, fast, outcome, tree) => {
    const { project, rival } = await rivals({ a: "x\n" });
    const reply = await overtaken(
      service,
      () => project.commit([{ ...project.at("a"), ...slow }]),
      () => rival.land([{ ...project.at("a"), ...fast }]),
    );
    expect(reply).toMatchObject(outcome);
    expect(await project.tree()).toEqual(tree);
  });

  test("two edits that parse alone but not together are not both taken", async () => {
    const { project, rival } = await rivals({ "a.json": '{\n"a": 1,\n"b": 2\n}\n' });
    const commit = (...edits: object[]) => [{ ...project.at("a.json"), edits }];
    const reply = await overtaken(
      service,
      () => project.commit(commit(swap("2", '2, "c": [3'), swap("}", "]}"))),
      () => rival.land(commit({ match: '"b"', insert_after: ', "d": 4' })),
    );
    expect(reply).toMatchObject({ code: "syntax_broken" });
  });
});
