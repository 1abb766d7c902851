import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { stateAtRev } from "../../../src/core/change/timeline.ts";
import { editProblem, type ProjectEdit } from "../../../src/core/edit/edit.ts";
import { spanOperations } from "../../../src/core/record/span-operations.ts";
import type { Outline } from "../../../src/core/symbols/symbols.ts";
import { syntaxRegression } from "../../../src/core/symbols/syntax.ts";
import { File, smallText } from "./file.ts";

/** Symbols given as name -> [source, attached comment]. */
function outlineOf(text: string, sources: Record<string, string[]>, extensionAt?: null): Outline {
  const symbols = Object.entries(sources).map(([name, [source, comment = source]]) => {
    const [start, commentStart] = [text.indexOf(source), text.indexOf(comment)];
    return { name, kind: "method", parent: null, signature: "", start, end: start + source.length, commentStart };
  });
  return { ok: true, language: "any", symbols, syntaxErrorAt: null, extensionAt };
}

const CODE = "class A:\n  # one\n  def f(): x\n  def g(): x\n";
const outline = outlineOf(CODE, { f: ["def f(): x", "# one"], g: ["def g(): x"] });
const swap = (match: string, replace: string, more = {}) => ({ match, replace, ...more });
const append = (insert_after: string) => ({ symbol: "<file>", insert_after });
const prepend = (insert_before: string) => ({ symbol: "<file>", insert_before });

describe("at the head", () => {
  test.each<[string, string, ProjectEdit[] | string, string]>([
    ["CRLF in an edit", "w=1\nh=2\n", [swap("1\r\nh=2", "1\r\nh=3\rd=4")], "w=1\nh=3\nd=4\n"],
    ["special characters", "a\n", [swap("a", "$& \\1 '; \"")], "$& \\1 '; \"\n"],
    ["line", "x\nx\n", [swap("x", "y", { line: 2 })], "x\ny\n"],
    ["whole_word", "éx x", [swap("x", "y", { whole_word: true })], "éx y"],
    ["occurrence_index", "aaa", [swap("aa", "b", { occurrence_index: 2 })], "ab"],
    ["expected_count", "aaaaa", [swap("aa", "b", { expected_count: 2 })], "bba"],
    ["edits do not see each other", "a b", [swap("a", "b"), swap("b", "a")], "b a"],
    ["symbol narrows", CODE, [swap("x", "y", { symbol: "g" })], CODE.replace("g(): x", "g(): y")],
    ["replace_symbol", CODE, [{ symbol: "g", replace_symbol: "  g = 1" }], CODE.replace("def g(): x", "g = 1")],
    ["delete", CODE, [{ symbol: "f", delete: true }], "class A:\n  def g(): x\n"],
    ["insert_before", CODE, [{ symbol: "f", insert_before: "  n" }], CODE.replace("  #", "  n\n  #")],
    ["insert_after", CODE, [{ symbol: "g", insert_after: "  n", replace: "" }], `${CODE}  n\n`],
    [
      "lines around a match",
      "abc\nd\n",
      [
        { match: "b", insert_before: "1" },
        { match: "c\n", insert_after: "2" },
      ],
      "1\nabc\n2\nd\n",
    ],
    ["prepend after a shebang", "#!/bin/sh\na\n", [prepend("b")], "#!/bin/sh\nb\na\n"],
    ["prepend after a BOM", "\uFEFFa\n", [prepend("b")], "\uFEFFb\na\n"],
    ["two appends with no final LF", "a", [append("b"), append("c")], "a\nb\nc\n"],
    ["append to an empty file", "", [append("b")], "b\n"],
    ["a BOM survives content", "\uFEFFa\n", "b\n", "\uFEFFb\n"],
    ["a BOM survives once", "\uFEFFa\n", [{ symbol: "<file>", replace_symbol: "\uFEFFb" }], "\uFEFFb"],
  ])("%s", (_name, text, change, expected) => {
    const file = new File(text);
    expect(file.commit(change, { outline })).toMatchObject({ ok: true, rebased: false });
    expect(file.text).toBe(expected);
  });

  test.each<[string, string, ProjectEdit[], object?]>([
    [
      "match_absent",
      "if ok:\n\tgo()\n",
      [swap("if ok:\n    go()", "")],
      { diagnostic: { near_misses: [{ text: "if ok:\n\tgo()" }] } },
    ],
    [
      "match_ambiguous",
      "[a]\nttl=5\n[b]\nttl=5\n",
      [swap("ttl=5", "")],
      { diagnostic: { candidates: [{ line: 2 }, { line: 4 }] } },
    ],
    [
      "match_absent",
      CODE,
      [swap("# one", "", { symbol: "f" })],
      { failure_detail: expect.stringMatching(/^The match occurs on line 2, but/) },
    ],
    ["disambiguation_invalid", "a a", [swap("a", "", { occurrence_index: 3 })]],
    ["disambiguation_invalid", "a\nb\n", [swap("a", "", { line: 2 })]],
    ["count_mismatch", "a a a", [swap("a", "", { expected_count: 2 })], { diagnostic: { occurrence_count: 3 } }],
    ["depends_on_edit", "a", [swap("a", "new"), swap("new", "")], { edit_index: 1, other_edit_index: 0 }],
    ["edits_overlap", "abc", [swap("ab", ""), swap("bc", "")], { edit_index: 1, other_edit_index: 0 }],
    ["SCOPE_NOT_FOUND", CODE, [{ symbol: "h", delete: true }]],
  ])("refuses with %s", (code, text, edits, fields) => {
    expect(new File(text).commit(edits, { outline })).toMatchObject({ failures: [{ code, ...fields }] });
  });

  test.each<[string, string, ProjectEdit[] | string]>([
    ["indent_mismatch", CODE, [{ symbol: "g", insert_after: "\nn" }]],
    ["large_shrink", "line\n".repeat(400), "line\n# rest unchanged\n"],
    ["no_op_change", "a", [swap("a", "a")]],
  ])("warns of %s", (code, text, change) => {
    expect(new File(text).commit(change, { outline })).toMatchObject({ ok: true, warnings: [{ code }] });
  });

  test.each(['{"a":1, "b":2, "c":3}', '{\n "a":1,\n "b":2,\n "c":3\n}\n'])(
    "deleting members of %j leaves JSON",
    (text) => {
      const json = outlineOf(text, { a: ['"a":1'], b: ['"b":2'], c: ['"c":3'] }, null);
      for (const names of ["a", "b", "c", "ab", "ac", "cb", "abc"]) {
        const file = new File(text);
        file.commit(
          [...names].map((symbol) => ({ symbol, delete: true })),
          { outline: json },
        );
        expect(Object.keys(JSON.parse(file.text))).toEqual([..."abc"].filter((name) => !names.includes(name)));
        expect(file.text).not.toContain(" }");
      }
    },
  );

  test("a rewrite of 3,000 hunks lands as 1,000 splices", () => {
    const text = (tag: string) => Array.from({ length: 3000 }, (_, n) => `keep ${n}\n${tag} ${n}\n`).join("");
    const file = new File(text("old"));
    expect(file.commit(text("new"))).toMatchObject({ splices: { length: 1000 } });
    expect(file.text).toBe(text("new"));
  });

  test.each(["0-00000000", "1-ca978112", "latest"])("%s is an unknown rev", (rev) => {
    expect(stateAtRev(new File("a").timeline, rev)).toBeUndefined();
  });

  test("content gives that content, and so do its spans", () => {
    const law = fc.property(smallText, smallText, (text, content) => {
      const file = new File(text);
      const plan = file.commit(content);
      const points = [...text];
      for (const span of spanOperations(text, plan.ok ? plan.splices : [])) {
        expect(points.splice(span.start, span.end - span.start, ...span.replace).join("")).toBe(span.expected_text);
      }
      expect([file.text, points.join("")]).toEqual([content, content]);
    });
    return fc.assert(law, { numRuns: 3000 });
  });
});

describe("from an older rev", () => {
  const six = [..."123456"];
  test.each<[string, string, (ProjectEdit[] | string)[], string]>([
    ["a stale overwrite merges", "x=1\ny=1\n", [[swap("y=1", "y=2")], "x=2\ny=1\n"], "x=2\ny=2\n"],
    ["abutting is no touch", "ab", [[swap("a", "1")], [swap("b", "2")]], "12"],
    ["lines left as they were are free", "a\nb\nc\n", [[swap("a\nb\nc", "A\nb\nC")], [swap("b", "B")]], "A\nB\nC\n"],
    ["a shared append", "- z\n#\n", six.map((n) => [swap("- z", `- z\n${n}`)]), "- z\n1\n2\n3\n4\n5\n6\n#\n"],
    ["appends with no final LF", "a", [[append("b")], "a\nc", [append("d")], "a\ne\n"], "a\nb\nc\nd\ne\n"],
    ["the last line changes under an append", "a\nb", ["a\nb\nc", "a\nB\n"], "a\nB\nc"],
  ])("%s, and no retry writes twice", (_name, text, changes, expected) => {
    const file = new File(text);
    for (const [n, change] of changes.entries()) {
      expect(file.commit(change, { at: 0 })).toMatchObject({ ok: true, rebased: n > 0 });
    }
    for (const [n, change] of changes.entries()) {
      const failure = { code: "already_applied", changeset_id: `c${n + 1}` };
      expect(file.commit(change, { at: 0 })).toMatchObject({ failures: [failure] });
    }
    expect(file.text).toBe(expected);
  });

  test.each<[string, string, ProjectEdit, ProjectEdit, object]>([
    ["overlap", "z\nx=1\n", swap("x=1", "x=12"), swap("x=1", "x=3"), { current_text: "x=12", current_line: 2 }],
    [
      "an insertion inside the match",
      "a\nb\n",
      { match: "a", insert_after: "n" },
      swap("a\nb", "a\nB"),
      { current_text: "a\nn\nb" },
    ],
    ["a change around the point", CODE, swap("x\n  def", "y\n  fn"), { symbol: "f", insert_after: "  n" }, {}],
    ["a change inside the symbol", CODE, swap("g()", "g(a)"), { symbol: "g", delete: true }, { changeset_id: "c1" }],
    ["a new copy", "f\nz\n", append("f"), swap("f", "g", { expected_count: 1 }), { code: "count_mismatch" }],
  ])("%s is refused", (_name, text, rival, mine, fields) => {
    const file = new File(text);
    file.commit([rival]);
    const failure = { code: "conflict", edit_index: 0, current_rev: file.revs[1], ...fields };
    expect(file.commit([mine], { at: 0, outline })).toMatchObject({ failures: [failure] });
  });

  test.each([
    ["x=1\n\ny=2\n", "This very change"],
    ["x=2\n\ny=2\n", "Only a part"],
  ])("content %j is told how much of it was already made", (content, detail) => {
    const file = new File("x=1\n\ny=1\n");
    file.commit("x=1\n\ny=2\n");
    const failure = { code: "already_applied", failure_detail: expect.stringContaining(detail) };
    expect(file.commit(content, { at: 0 })).toMatchObject({ failures: [failure] });
  });

  test("a count looks only inside its symbol, and strict refuses any newer rev", () => {
    const file = new File(CODE);
    file.commit([prepend("x = x")]);
    const edits = [swap("x", "y", { symbol: "g", expected_count: 1 })];
    expect(file.commit(edits, { at: 0, outline, strict: true })).toMatchObject({ failures: [{ code: "conflict" }] });
    expect(file.commit(edits, { at: 0, outline })).toMatchObject({ ok: true, rebased: true });
  });

  test("edits at least one character apart give the same text in any order", () => {
    const site = fc.record({
      gap: fc.constantFrom(" ", "\n", "\n\n"),
      before: smallText,
      after: smallText,
      keep: fc.boolean(),
      turn: fc.nat(),
    });
    const law = fc.property(fc.array(site, { maxLength: 6 }), (sites) => {
      const edits = sites.map((s, n) => ({
        ...s,
        match: `<${n}>`,
        replace: s.before + (s.keep ? `<${n}>` : n) + s.after,
      }));
      const file = new File(edits.map((edit) => edit.match + edit.gap).join(""));
      for (const { match, replace } of edits.toSorted((a, b) => a.turn - b.turn))
        file.commit([{ match, replace }], { at: 0 });
      expect(file.text).toBe(edits.map((edit) => edit.replace + edit.gap).join(""));
    });
    return fc.assert(law, { numRuns: 1000 });
  });
});

test.each<[ProjectEdit, string | undefined]>([
  [{ match: "a", replace: "" }, undefined],
  [{ symbol: "f", delete: true, replace: "", replace_symbol: "" }, undefined],
  [{ match: "a" }, "It has no action"],
  [{ match: "a", replace: "b", insert_after: "c" }, "It has both replace and insert_after"],
  [{ symbol: "f", replace: "b" }, "replace needs match"],
  [{ symbol: "f", delete: true, line: 3 }, "line narrows a match"],
])("the problem with %j", (edit, problem) => {
  expect(editProblem(edit)?.split(".")[0]).toBe(problem);
});

test.each([
  [{}, { syntaxErrorAt: 0 }, 0],
  [{ syntaxErrorAt: 1 }, { syntaxErrorAt: 4 }, undefined],
  [{ extensionAt: null }, { extensionAt: 4 }, 4],
  [{ extensionAt: 1 }, { extensionAt: 4 }, undefined],
])("syntax going from %j to %j regresses at %s", (before, after, at) => {
  expect(syntaxRegression({ ...outline, ...before }, { ...outline, ...after })).toBe(at);
});
