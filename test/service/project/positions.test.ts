import { execFileSync } from "node:child_process";
import { globSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { seededRandom } from "../../simulation/random.ts";
import { seed } from "../../support/seed.ts";
import { hasPostgres, startService, useService } from "../../support/service.ts";
import { expectView } from "../branch/support.ts";
import { type Editor, editorOf, type Files, newProject, numbered, overtaken, swap } from "./support.ts";

const service = useService();

/** What a changeset did: a text for each path that it filled, and null for each that it left. */
type Effect = Record<string, string | null>;

/** Works on files of its own, so that its effects do not depend on the order of the writers. */
async function write(editor: Editor, writer: number, effects: Map<number, Effect>) {
  const random = seededRandom(seed, `writer ${writer}`);
  const files: Files = {};
  let last: { id: string; undo: Effect } | undefined;
  for (let step = 0; step < 10; step++) {
    const [path, fresh, text] = [random.pick(Object.keys(files)), `w${writer}/${step}.txt`, `${writer} at ${step}\n`];
    const action = path ? random.pick(["create", "edit", "edit", "move", "delete", "revert"]) : "create";
    const named = path && { path, rev: (await editor.read(path)).rev };
    const [entry, effect] = {
      create: [{ path: fresh, content: text }, { [fresh]: text }],
      edit: [{ ...named, content: files[path] + text }, { [path]: files[path] + text }],
      move: [
        { ...named, move_to: fresh },
        { [path]: null, [fresh]: files[path] },
      ],
      delete: [{ ...named, delete: true }, { [path]: null }],
      revert: [undefined, last?.undo],
    }[action];
    const reply = entry ? await editor.land([entry]) : await editor.revert([last.id]);
    expect(effects.has(reply.position), `position ${reply.position} twice`).toBe(false);
    effects.set(reply.position, effect);
    last = {
      id: reply.changeset_id,
      undo: Object.fromEntries(Object.keys(effect).map((each) => [each, files[each] ?? null])),
    };
    apply(files, effect);
  }
}

function apply(files: Files, effect: Effect) {
  for (const [path, text] of Object.entries(effect)) {
    if (text === null) delete files[path];
    else files[path] = text;
  }
}

function patchedFolder() {
  const dir = mkdtempSync(join(tmpdir(), "patchdiff-patched-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const files = () =>
    globSync("**/*.txt", { cwd: dir, withFileTypes: true }).map((file) => join(file.parentPath, file.name));
  return {
    apply: (input: string) => input && execFileSync("git", ["apply"], { cwd: dir, input }),
    tree: () => Object.fromEntries(files().map((file) => [relative(dir, file), readFileSync(file, "utf8")])),
  };
}

test.runIf(hasPostgres)("writers on two Workers leave no gap, and each position shows what it held", async () => {
  const second = await startService({ databaseUrl: service.databaseUrl });
  onTestFinished(() => second.stop());
  const project = await newProject(service, { "first.txt": "first\n" });
  const editors = await Promise.all(numbered(4, (n) => editorOf(n % 2 ? service : second, project.tenantId)));
  const effects = new Map<number, Effect>([[1, { "first.txt": "first\n" }]]);
  let writing = true;
  const written = Promise.all(editors.map((editor, n) => write(editor, n, effects))).finally(() => {
    writing = false;
  });

  const polled: number[] = [];
  const mirror = patchedFolder();
  for (let since_position = 0, isLast = false; !isLast; ) {
    isLast = !writing;
    const pages = await project.pages("history", { since_position, net_diff: true });
    polled.push(...pages.flatMap((page) => page.changes.map(({ position }) => position)).reverse());
    mirror.apply(pages.map((page) => page.diff).join(""));
    since_position = pages.at(-1).position;
  }
  await written;
  expect(polled).toEqual(numbered(41, (n) => n + 1));

  const { key } = await service.createKey(project.tenantId);
  const files: Files = {};
  for (const at of polled) {
    apply(files, effects.get(at));
    await expectView(service, project, key, { at }, files);
  }
  expect(mirror.tree()).toEqual(files);
});

test("an old position has its own paths, symbols and line counts, and a future one is refused", async () => {
  const project = await newProject(service, { "a.py": "def old():\n    pass\n" });
  await project.edit("a.py", swap("old", "middle"));
  await project.land([
    { path: "a.py", rev: (await project.read("a.py")).rev, content: "def new(): pass\n", move_to: "b.py" },
  ]);
  expect(await project.call("outline", { paths: ["a.py", "b.py"], at: 2 })).toMatchObject({
    position: 2,
    files: [{ symbols: [{ name: "middle" }] }, { code: "path_not_found" }],
  });
  expect((await project.call("search", { at: 2 })).files).toMatchObject([{ path: "a.py", lines: 2 }]);
  expect((await project.call("search", { at: 2, text: "new" })).files).toEqual([]);
  expect(await project.call("search", { at: 4 })).toMatchObject({ code: "unknown_position" });
  expect(await project.call("history", { since_position: 4 })).toMatchObject({ code: "unknown_position" });
});

test("a net diff is paged, and stays that of its first page", async () => {
  const texts = Object.fromEntries(numbered(120, (n) => [`f${n}.txt`, `line ${n}\n`.repeat(n === 7 ? 9000 : 3)]));
  const project = await newProject(service, texts);
  const pages = [await project.call("history", { net_diff: true })];
  await project.land([{ ...project.at("f99.txt"), delete: true }]);
  while (pages.at(-1).next_cursor)
    pages.push(await project.call("history", { net_diff: true, cursor: pages.at(-1).next_cursor }));
  expect(pages.length).toBeGreaterThan(3);
  const folder = patchedFolder();
  folder.apply(pages.map((page) => page.diff).join(""));
  expect(folder.tree()).toEqual(texts);
});

test("expected_position holds under the lock", async () => {
  const project = await newProject(service, { "a.txt": "a\n", "b.txt": "b\n" });
  const commit = (expected_position: number) =>
    project.commit([{ ...project.at("a.txt"), edits: [swap("a", "A")] }], { expected_position });
  const overtake = () => project.edit("b.txt", swap("b", "B"));
  expect(await overtaken(service, () => commit(1), overtake)).toMatchObject({ code: "conflict", position: 2 });
  expect(await commit(2)).toMatchObject({ status: "accepted", position: 3 });
});

test("since_rev on a folder says that it needs a file", async () => {
  const project = await newProject(service, { "src/a.txt": "a\n" });
  const reply = await project.call("history", { path: "src", since_rev: project.at("src/a.txt").rev });
  expect(reply.failure_detail).toContain("needs a file");
});
