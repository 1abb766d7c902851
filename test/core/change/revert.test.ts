import * as fc from "fast-check";
import { expect, test } from "vitest";
import { stateAtRev } from "../../../src/core/change/timeline.ts";
import { sha256 } from "../../../src/core/text/hash.ts";
import { File } from "../edit/file.ts";
import { smallText } from "./support.ts";

function fileThrough([first, ...later]: string[]) {
  const file = new File(first);
  for (const text of later) file.commit(text);
  return file;
}

test.each([
  ["other work stays", ["a\nb\n", "A\nb\n", "A\nB\n"], "a\nB\n"],
  ["deleted lines return", ["a\nb\nc\n", "a\nc\n", "z\na\nc\n"], "z\na\nb\nc\n"],
  ["a later append keeps its own line", ["a", "a\nb\n", "a\nb\nc\n"], "a\nc\n"],
])("%s", (_name, texts, expected) => {
  const file = fileThrough(texts);
  file.revert(1);
  expect(file.text).toBe(expected);
});

test("what another has undone already is undone once, and the rest follows", () => {
  const file = fileThrough(["a\n\nb\n", "A\n\nB\n", "a\n\nB\n"]);
  expect(file.revert(1)).toMatchObject({ shared: [{ start: 0, end: 2 }], sharedWith: ["c2"] });
  expect(file.text).toBe("a\n\nb\n");
});

test.each([
  [[3], [2], [1]],
  [[3], [1], [2]],
  [[3], [1, 2]],
])("lines stay apart when an append is redone after the reverts %j %j", (...reverts) => {
  const file = new File("a\nb\nc");
  file.commit([{ match: "\nc", replace: "" }]);
  for (const line of ["d", "e"]) file.commit([{ symbol: "<file>", insert_after: line }]);
  for (const versions of reverts) file.revert(...versions);
  expect(file.text).toMatch(/^a\nb\nc\n?$/);
  file.revert(4);
  expect(file.text).toBe("a\nb\nc\ne\n");
});

test("a later change blocks until it is itself reverted", () => {
  const file = fileThrough(["x=0\ny=0\n", "x=1\ny=0\n", "x=2\ny=0\n", "x=2\ny=1\n"]);
  expect(file.revert(1)).toEqual({ ok: false, blocking_changeset_ids: ["c2"] });
  file.revert(2);
  file.revert(1);
  expect(file.text).toBe("x=0\ny=1\n");
});

test("one revert undoes 40 commits to one line and keeps the work between them", () => {
  const file = new File("x=0\n");
  for (let n = 0; n < 40; n++) {
    file.commit([{ match: `x=${n}`, replace: `x=${n + 1}` }]);
    file.commit([{ symbol: "<file>", insert_before: "other" }]);
  }
  file.revert(...Array.from({ length: 40 }, (_, n) => 2 * n + 1));
  expect(file.text).toBe(`${"other\n".repeat(40)}x=0\n`);
});

const histories = fc.array(smallText, { minLength: 2, maxLength: 8 });

test("every old rev has its text and hash", () => {
  const law = fc.property(histories, (texts) => {
    const { timeline, revs } = fileThrough(texts);
    const states = texts.map((text, version) => ({ text, version, hash: sha256(text) }));
    expect(revs.map((rev) => stateAtRev(timeline, rev))).toEqual(states);
  });
  return fc.assert(law, { numRuns: 2000 });
});

test("reverting the latest commits restores every byte", () => {
  const law = fc.property(histories, fc.nat(), (texts, pick) => {
    const file = fileThrough(texts);
    const kept = pick % texts.length;
    file.revert(...[...texts.keys()].slice(kept + 1));
    expect(file.text).toBe(texts[kept]);
  });
  return fc.assert(law, { numRuns: 2000 });
});

test("any revert fits the head text, or names a later commit that blocks it", () => {
  const law = fc.property(histories, fc.subarray([1, 2, 3, 4, 5, 6, 7]), (texts, versions) => {
    const file = fileThrough(texts);
    const head = file.text;
    const plan = file.revert(...versions);
    if (!plan.ok) expect(plan.blocking_changeset_ids).not.toEqual([]);
    else for (const { at, removed } of plan.splices) expect(head.slice(at, at + removed.length)).toBe(removed);
  });
  return fc.assert(law, { numRuns: 3000 });
});
