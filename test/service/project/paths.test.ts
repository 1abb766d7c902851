import { expect, test } from "vitest";
import { useService } from "../../support/service.ts";
import { newProject, swap } from "./support.ts";

const service = useService();

test("two files trade places, and a revert trades them back", async () => {
  const project = await newProject(service, { a: "1", b: "2" });
  const { changeset_id } = await project.land([
    { ...project.at("a"), move_to: "b", edits: [swap("1", "3")] },
    { ...project.at("b"), move_to: "a" },
  ]);
  expect(await project.tree()).toEqual({ a: "2", b: "3" });
  await project.revert([changeset_id]);
  expect(await project.tree()).toEqual({ a: "1", b: "2" });
});

test("one commit turns a file into a folder, a folder into a file, and refills a path", async () => {
  const files = { util: "1", "lib/only": "2", again: "3" };
  const project = await newProject(service, files);
  const { changeset_id } = await project.land([
    { path: "lib", content: "4" },
    { path: "again", content: "5" },
    { ...project.at("util"), move_to: "util/index" },
    { ...project.at("lib/only"), delete: true },
    { ...project.at("again"), delete: true },
  ]);
  expect(await project.tree()).toEqual({ lib: "4", again: "5", "util/index": "1" });
  await project.revert([changeset_id]);
  expect(await project.tree()).toEqual(files);
});

test("an entry that cannot be done says why", async () => {
  const project = await newProject(service, { a: "1", "dir/b": "2" });
  const create = (path: string) => ({ path, content: "x" });
  const a = project.at("a");
  const cases: [string, ...object[]][] = [
    ["path_exists", create("a")],
    ["path_exists", { ...a, move_to: "dir/b" }],
    ["path_conflict", create("a/c")],
    ["path_conflict", create("dir")],
    ["path_conflict", create("n"), create("n/m")],
    ["duplicate_path", create("n"), { ...a, move_to: "n" }],
    ["duplicate_path", { ...a, delete: true }, { ...a, move_to: "n" }],
    ["unknown_rev", { path: "a", rev: "9999999999-00000000", content: "x" }],
    ["unknown_rev", { ...project.at("dir/b"), path: "a", delete: true }],
    ["invalid_argument", create("../a")],
    ["invalid_argument", { ...a, move_to: ".git/config" }],
    ["invalid_argument", { ...a, edits: [{ replace: "x" }] }],
    ["invalid_argument", { path: "a", edits: [swap("1", "2")] }],
  ];
  for (const [code, ...files] of cases) expect((await project.commit(files)).code, JSON.stringify(files)).toBe(code);
  expect(await project.tree()).toEqual({ a: "1", "dir/b": "2" });
});

test("a missing path says where its file went, or what is near", async () => {
  const project = await newProject(service, { old: "1", gone: "2", "src/server.ts": "" });
  const { changeset_id } = await project.land([
    { ...project.at("old"), move_to: "middle" },
    { ...project.at("gone"), delete: true },
  ]);
  await project.land([{ ...project.at("old"), path: "middle", move_to: "new" }]);
  const paths = ["old", "gone", "Server.ts", "new"];
  const expected = [{ moved_to: "new" }, { deleted_by: changeset_id }, { nearest: ["src/server.ts"] }].map(
    (fields) => ({ code: "path_not_found", ...fields }),
  );
  const present = { rev: project.at("old").rev };
  expect((await project.call("read", { files: paths.map((path) => ({ path })) })).files).toMatchObject([
    ...expected,
    present,
  ]);
  expect((await project.call("outline", { paths })).files).toMatchObject([...expected, present]);
});

test("reading an unknown project names those that exist", async () => {
  const project = await newProject(service);
  await project.land([{ path: "a", content: "" }], { project: "site" });
  const calls = { search: {}, history: {}, read: { files: [{ path: "a" }] }, outline: { paths: ["a"] } };
  for (const [tool, args] of Object.entries(calls)) {
    expect(await project.call(tool, args)).toMatchObject({ code: "project_not_found", projects: ["site"] });
  }
  expect(await (await project.rival({ project: "site" })).tree()).toEqual({ a: "" });
});

test("line endings are set by a create or an attribute, and by nothing else", async () => {
  const project = await newProject(service, { dos: "a\r\nb\r\n", unix: "a\n", mixed: "a\r\nb\r\nc\n" });
  await project.land([
    { ...project.at("dos"), content: "a\nc\n" },
    { ...project.at("mixed"), move_to: "moved" },
    { path: "new", content: "a\n", line_endings: "crlf" },
  ]);
  const { changeset_id, files } = await project.land([{ ...project.at("unix"), line_endings: "cr" }]);
  expect(files[0].rev).toBe(project.at("unix").rev);
  const exports = await Promise.all(["dos", "moved", "new", "unix"].map(project.exported));
  expect(exports).toEqual(["a\r\nc\r\n", "a\r\nb\r\nc\r\n", "a\r\n", "a\r"]);
  await project.revert([changeset_id]);
  expect(await project.exported("unix")).toBe("a\n");
});

test.each(["0-00000000", "1-ca978113", "latest"])(
  "the unknown rev %s is answered with the current one",
  async (rev) => {
    const project = await newProject(service, { a: "a" });
    expect(await project.commit([{ path: "a", rev, content: "" }])).toMatchObject({
      failures: [{ code: "unknown_rev", current_rev: "0-ca978112" }],
    });
  },
);
