import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { globSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import type { Json } from "../../support/mcp-client.ts";
import { useService } from "../../support/service.ts";
import { type Editor, type Files, newProject, swap } from "./support.ts";

const service = useService();

const textOf = (units: string[], maxLength: number) => fc.string({ unit: fc.constantFrom(...units), maxLength });
const text = textOf(["a", "b", "\n", "\n", "line\n", "😀", "é", " ", "\t", "\\", "-- ", "@@"], 14);

test("edits at least one character apart give the same text in any order", async () => {
  const site = fc.record({ gap: text.map((gap) => gap || "\n"), tail: text, replace: text });
  const sites = fc
    .array(site, { minLength: 2, maxLength: 4 })
    .map((all) => all.map((each, n) => ({ ...each, match: `<${n}>${each.tail}` })))
    .chain((all) => fc.tuple(fc.constant(all), fc.shuffledSubarray(all, { minLength: all.length })));
  await fc.assert(
    fc.asyncProperty(sites, async ([all, shuffled]) => {
      const whole = (side: "match" | "replace") => `${all.map((each) => each.gap + each[side]).join("")}.\n`;
      const project = await newProject(service, { a: whole("match"), b: whole("match") });
      for (const [path, order] of Object.entries({ a: shuffled, b: shuffled.toReversed() })) {
        for (const { match, replace } of order)
          await project.land([{ ...project.at(path), edits: [swap(match, replace)] }]);
      }
      expect(await project.tree()).toEqual({ a: whole("replace"), b: whole("replace") });
    }),
    { numRuns: 15 },
  );
});

const path = fc.constantFrom("a", "b.txt", "dir/c", "dir/with space", "文/é");
const action = fc.record({ path, to: path, text, kind: fc.constantFrom("write", "write", "insert", "move", "delete") });
const commits = fc.array(fc.array(action, { minLength: 1, maxLength: 4 }), { minLength: 3, maxLength: 6 });
type Action = typeof action extends fc.Arbitrary<infer Value> ? Value : never;

/** The entries for those actions that make sense together, and the files that they should leave. */
async function plan(editor: Editor, before: Files, actions: Action[]) {
  const revs = new Map((await editor.listing()).map(({ path, rev }) => [path, rev]));
  const [after, used, entries] = [{ ...before }, new Set<string>(), [] as object[]];
  for (const { path, to, text, kind } of actions) {
    if (used.has(path)) continue;
    used.add(path);
    const [old, rev] = [before[path], revs.get(path)];
    if (old === undefined || kind === "write") {
      entries.push({ path, rev, content: text });
      after[path] = text;
    } else if (kind === "insert") {
      entries.push({ path, rev, edits: [{ symbol: "<file>", insert_before: `${text}\n` }] });
      after[path] = `${text}\n${old}`;
    } else if (kind === "move" && !(to in before) && !used.has(to)) {
      entries.push({ path, rev, move_to: to, content: text });
      used.add(to);
      after[to] = text || old;
      delete after[path];
    } else {
      entries.push({ path, rev, delete: true });
      delete after[path];
    }
  }
  return { entries, after };
}

function workTree() {
  const cwd = mkdtempSync(join(tmpdir(), "patchdiff-apply-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  return (patch: string): Files => {
    if (patch) execFileSync("git", ["apply", "--whitespace=nowarn"], { cwd, input: patch });
    const files = globSync("**", { cwd, withFileTypes: true }).filter((entry) => entry.isFile());
    const paths = files.map(({ parentPath, name }) => join(parentPath, name));
    return Object.fromEntries(paths.map((file) => [relative(cwd, file), readFileSync(file, "utf8")]));
  };
}

test("git applies every diff, and reverts restore every byte and path", async () => {
  await fc.assert(
    fc.asyncProperty(commits, async (all) => {
      const project = await newProject(service);
      const [applyReceipt, applyHistory] = [workTree(), workTree()];
      async function expectFiles({ files, changeset_id }: Json, expected: Files) {
        expect(await project.tree()).toEqual(expected);
        expect(applyReceipt(files.map((file: Json) => file.diff).join(""))).toEqual(expected);
        expect(applyHistory((await project.call("history", { changeset_id })).diff)).toEqual(expected);
      }
      const undo: [string, Files][] = [];
      let files: Files = {};
      for (const actions of all) {
        const { entries, after } = await plan(project, files, actions);
        const receipt = await project.land(entries);
        await expectFiles(receipt, after);
        undo.unshift([receipt.changeset_id, files]);
        files = after;
      }
      for (const [id, before] of undo) await expectFiles(await project.revert([id]), before);
    }),
    { numRuns: 10 },
  );
});

test("each old rev reads as its text and hash, and its net diff leads to the head", async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(text, { minLength: 2, maxLength: 6 }), async (texts) => {
      const project = await newProject(service);
      const revs: string[] = [];
      for (const content of texts)
        revs.push((await project.land([{ path: "a", rev: revs.at(-1), content }])).files[0].rev);
      expect(revs).toEqual(texts.map((content, n) => `${n}-${hash("sha256", content).slice(0, 8)}`));
      const { files } = await project.call("read", { files: revs.map((rev) => ({ path: "a", rev })) });
      expect(files).toMatchObject(texts.map((content, n) => ({ rev: revs[n], text: content })));

      const apply = workTree();
      apply(
        (await project.call("history", { changeset_id: (await project.call("history")).changes.at(-1).changeset_id }))
          .diff,
      );
      expect(apply((await project.call("history", { path: "a", since_rev: revs[0] })).diff)).toEqual({
        a: texts.at(-1),
      });
      await project.expectReplay("a", texts.length - 1);
    }),
    { numRuns: 10 },
  );
});
