import { expect, test } from "vitest";
import type { Json } from "../../support/mcp-client.ts";
import { useService } from "../../support/service.ts";
import { newProject, numbered, swap } from "./support.ts";

const service = useService();

test("one revert undoes 40 commits of one key and keeps another key's work between them", async () => {
  const lines = (value: string) => numbered(40, (n) => `mine<${n}>=0\ntheirs<${n}>=${value}\n`).join("");
  const project = await newProject(service, { a: lines("0"), counter: "n=0\n" });
  const rogue = await project.rival({ name: "rogue" });
  let counter = project.at("counter");
  for (let n = 0; n < 40; n++) {
    const { files } = await rogue.land([
      { ...counter, edits: [swap(`n=${n}`, `n=${n + 1}`)] },
      { ...project.at("a"), edits: [swap(`mine<${n}>=0`, `mine<${n}>=1\nextra`)] },
      { path: `junk/${n}`, content: "junk" },
    ]);
    counter = { path: "counter", rev: files[0].rev };
    await project.land([{ ...project.at("a"), edits: [swap(`theirs<${n}>=0`, `theirs<${n}>=kept`)] }]);
  }
  const ids = (await project.pages("history", { key_name: "rogue" })).flatMap((page) =>
    page.changes.map((change: Json) => change.changeset_id),
  );
  expect(ids).toHaveLength(40);
  expect(await project.revert(ids)).toMatchObject({ status: "accepted" });
  expect(await project.tree()).toEqual({ a: lines("kept"), counter: "n=0\n" });
  await project.expectReplay("a", 81);
});

test("it follows a move, revives the same target, and happens once", async () => {
  const project = await newProject(service, { a: "x\r\n", gone: "y\r\n" });
  const { target_file_id } = await project.onTarget("export_target", "gone");
  const change = await project.land([
    { ...project.at("a"), edits: [swap("x", "z")], executable: true },
    { ...project.at("gone"), delete: true },
  ]);
  await project.land([{ path: "a", rev: change.files[0].rev, move_to: "b" }]);
  const undo = await project.revert([change.changeset_id], { client_request_id: "k" });
  expect(undo.files[0].diff).toContain("old mode 100755\nnew mode 100644");
  expect(await project.tree()).toEqual({ b: "x\n", gone: "y\n" });
  expect(await project.onTarget("export_target", "gone", { format: "original_eol" })).toMatchObject({
    target_file_id,
    content: "y\r\n",
  });
  expect(await project.revert([change.changeset_id], { client_request_id: "k" })).toEqual({
    ...undo,
    deduplicated: true,
  });
  expect(await project.revert([change.changeset_id])).toMatchObject({
    code: "already_reverted",
    reverted_by: undo.changeset_id,
  });
});

test("a changeset and its own revert can be undone together", async () => {
  const project = await newProject(service, { a: "x\ny\n" });
  const first = await project.edit("a", swap("x", "1"));
  const undo = await project.revert([first.changeset_id]);
  const last = await project.edit("a", swap("y", "2"));
  expect(await project.revert([first, undo, last].map((each) => each.changeset_id))).toMatchObject({
    status: "accepted",
  });
  expect(await project.tree()).toEqual({ a: "x\ny\n" });
  expect(await project.revert([first.changeset_id])).toMatchObject({ code: "already_reverted" });
});

const edit = (match: string, replace: string) => ({ edits: [swap(match, replace)] });
test.each<[string, object, object]>([
  ["its text was touched", { path: "a", ...edit("x", "y") }, { path: "a", ...edit("y", "z") }],
  ["its file was deleted", { path: "a", ...edit("x", "y") }, { path: "a", delete: true }],
  ["a created file has changed", { path: "b", content: "1\n" }, { path: "b", ...edit("1", "1\n2") }],
  ["a deleted path is taken", { path: "a", delete: true }, { path: "a", content: "new" }],
  ["a vacated path is a folder", { path: "a", move_to: "b" }, { path: "a/c", content: "new" }],
  ["its file moved again", { path: "a", move_to: "b" }, { path: "b", move_to: "c" }],
])("it names what is in the way when %s, and works along with that", async (_name, ...entries) => {
  const project = await newProject(service, { a: "x\n" });
  const ids: string[] = [];
  for (const entry of entries as Json[]) {
    ids.push((await project.land([{ ...entry, rev: (await project.read(entry.path)).rev }])).changeset_id);
  }
  const before = await project.tree();
  expect(await project.revert(ids.slice(0, 1))).toMatchObject({ code: "conflict", blocking_changeset_ids: [ids[1]] });
  expect(await project.tree()).toEqual(before);
  expect(await project.revert(ids)).toMatchObject({ status: "accepted" });
  expect(await project.tree()).toEqual({ a: "x\n" });
});

test("it undoes what the strict tools wrote", async () => {
  const project = await newProject(service, { a: "😀 x\n" });
  const request = { intent: "Strict", expected_target_version: 0, ...edit("x", "y") };
  const { changeset_id } = await project.onTarget("submit_edits", "a", request);
  expect((await project.call("history")).changes[0]).toMatchObject({
    changeset_id,
    intent: "Strict",
    key_name: "full",
  });
  await project.revert([changeset_id]);
  expect(await project.text("a")).toBe("😀 x\n");
});

test("it refuses what it cannot undo", async () => {
  const project = await newProject(service, { "in/a": "x", "out/b": "y" });
  const rejected = await project.commit([{ path: "in/a", content: "z" }]);
  const { changeset_id } = project.created;
  for (const id of [rejected.changeset_id, crypto.randomUUID(), "nonsense"]) {
    expect(await project.revert([id])).toMatchObject({ status: "not_found", code: "changeset_not_found" });
  }
  expect(await project.revert([changeset_id], { intent: "\0" })).toMatchObject({ code: "target_encoding_invalid" });
  const scoped = await project.rival({ path_prefix: "in" });
  expect(await scoped.revert([changeset_id])).toMatchObject({ code: "outside_key_scope" });
  expect(await project.tree()).toEqual({ "in/a": "x", "out/b": "y" });
});

test("it keeps later work on a revived file, as on a created one", async () => {
  const project = await newProject(service, { a: "x\ny\n" });
  const earlier = await project.edit("a", swap("x", "1"));
  const deletion = await project.land([{ path: "a", rev: earlier.files[0].rev, delete: true }]);
  const revival = await project.revert([deletion.changeset_id]);
  const later = await project.edit("a", swap("y", "2"));
  expect(await project.revert([revival.changeset_id])).toMatchObject({
    code: "conflict",
    blocking_changeset_ids: [later.changeset_id],
  });
  expect(await project.tree()).toEqual({ a: "1\n2\n" });
  expect(await project.revert([revival.changeset_id, later.changeset_id])).toMatchObject({ status: "accepted" });
  expect(await project.tree()).toEqual({});
});

test("a deleted file whose move was undone is revived at its first path, if that is free", async () => {
  const project = await newProject(service, { a: "x\n" });
  const move = await project.land([{ ...project.at("a"), move_to: "b" }]);
  const deletion = await project.land([{ ...project.at("a"), path: "b", delete: true }]);
  await project.revert([move.changeset_id]);
  const taker = await project.land([{ path: "a", content: "new" }]);
  expect(await project.revert([deletion.changeset_id])).toMatchObject({
    code: "conflict",
    blocking_changeset_ids: [taker.changeset_id],
  });
  await project.revert([deletion.changeset_id, taker.changeset_id]);
  expect(await project.tree()).toEqual({ a: "x\n" });
});

/** Each key in turn makes its edits, and gives its changeset's id. */
async function inTurn(
  project: Awaited<ReturnType<typeof newProject>>,
  turns: Record<string, [string, string, string][]>,
) {
  const ids: Record<string, string> = {};
  for (const [name, edits] of Object.entries(turns)) {
    const files = [];
    for (const [path, match, replace] of edits) {
      files.push({ path, rev: (await project.read(path)).rev, edits: [swap(match, replace)] });
    }
    ids[name] = (await (await project.rival({ name })).land(files, { intent: `By ${name}` })).changeset_id;
  }
  return ids;
}

test("only live blockers are named, with author and intent", async () => {
  const project = await newProject(service, { a: "x=0\n" });
  const { ann, bob, cy } = await inTurn(project, {
    ann: [["a", "0", "1"]],
    bob: [["a", "1", "2"]],
    cy: [["a", "2", "3"]],
  });
  expect(await project.revert([ann])).toMatchObject({ blocking_changeset_ids: [cy, bob] });
  const undo = await project.revert([cy]);
  const blocker = { changeset_id: bob, key_name: "bob", intent: "By bob" };
  expect(await project.revert([ann])).toMatchObject({
    blocking_changeset_ids: [bob],
    blockers: [blocker],
    failures: [{ ...blocker, blocking_changeset_ids: [bob] }],
  });
  await project.revert([undo.changeset_id]);
  expect(await project.revert([ann])).toMatchObject({ blocking_changeset_ids: [cy, bob] });
  expect(await project.revert([ann, bob, cy])).toMatchObject({ status: "accepted" });
  expect(await project.text("a")).toBe("x=0\n");
});

test("the blockers include their own blockers, in other files too", async () => {
  const project = await newProject(service, { a: "0\n", b: "0\n", c: "0\n\nz\n" });
  const { first, second, third, fourth } = await inTurn(project, {
    first: [["a", "0", "1"]],
    second: [
      ["a", "1", "2"],
      ["b", "0", "2"],
    ],
    third: [
      ["b", "2", "3"],
      ["c", "0", "3"],
    ],
    bystander: [["c", "z", "Z"]],
    fourth: [["c", "3", "4"]],
  });
  const refusal = await project.revert([first]);
  expect([refusal.blocking_changeset_ids, refusal.blockers_incomplete]).toEqual([[fourth, third, second], undefined]);
  await project.revert([first, ...refusal.blocking_changeset_ids]);
  expect(await project.tree()).toEqual({ a: "0\n", b: "0\n", c: "0\n\nZ\n" });
});

test("a blocker that reaches outside the key's scope keeps its intent to itself, and the list says that it is short", async () => {
  const project = await newProject(service, { "in/a": "0\n", out: "0\n" });
  const { own, wide } = await inTurn(project, {
    own: [["in/a", "0", "1"]],
    wide: [
      ["in/a", "1", "2"],
      ["out", "0", "2"],
    ],
  });
  expect(await (await project.rival({ path_prefix: "in" })).revert([own])).toMatchObject({
    blockers: [{ changeset_id: wide, key_name: "wide", intent: null }],
    blockers_incomplete: true,
  });
});

test("a changeset whose revert was reverted is live, and can be reverted again", async () => {
  const project = await newProject(service, { a: "x\n" });
  const { changeset_id } = await project.edit("a", swap("x", "y"));
  for (let round = 0; round < 2; round++) {
    const undo = (await project.revert([changeset_id])).changeset_id;
    expect(await project.text("a")).toBe("x\n");
    expect(await project.revert([changeset_id])).toMatchObject({ code: "already_reverted", reverted_by: undo });
    await project.revert([undo]);
    expect(await project.text("a")).toBe("y\n");
  }
});

test("what a commit has undone already is refused as such", async () => {
  const project = await newProject(service, { a: "x\n" });
  const { ann, bob } = await inTurn(project, { ann: [["a", "x", "y"]], bob: [["a", "y", "x"]] });
  expect(await project.revert([ann])).toMatchObject({ code: "already_applied", failures: [{ changeset_id: bob }] });
});
