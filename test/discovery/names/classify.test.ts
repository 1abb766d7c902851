import { createRequire } from "node:module";
import { describe, expect, test } from "vitest";
import { freeUses } from "../../../src/core/names/name.ts";
import { repeatedNames } from "../../../src/core/names/repeats.ts";
import { importWasmAsWorkerd } from "../wasm-imports.ts";
import { SAMPLES } from "./samples.ts";

importWasmAsWorkerd();
// Through Node's own loader, which is the one that knows `.wasm` now.
const require = createRequire(import.meta.url);
const { findName, readRanges } = require("../../../src/discovery/names/read-names.ts");
const { findProse } = require("../../../src/discovery/names/prose.ts");

const codeOf = (language: string, text: string) => ({ language, text, owner: "" });
const allNames = async (language: string, text: string) =>
  (await readRanges(codeOf(language, text), [{ start: 0, end: text.length }])).names;

function withMarks(text: string, marks: [offset: number, mark: string][]) {
  const sorted = marks.toSorted(([a], [b]) => b - a);
  return sorted.reduce((marked, [at, mark]) => marked.slice(0, at) + mark + marked.slice(at), text);
}

describe.each(Object.entries(SAMPLES))("%s", (language, sample) => {
  test.each(["", "\uFEFF"])("has its definitions, imports, unbound uses and prose, after %j", async (bom) => {
    const text = bom + sample.replace(/[§¶°‹›]/g, "");
    const names = await allNames(language, text);
    const free = [...Map.groupBy(names, ({ text }) => text).values()].flatMap(freeUses);
    const markOf = (name) => ({ definition: "§", import: "¶" })[name.kind] ?? (free.includes(name) ? "°" : "");
    const { ranges } = await findProse(codeOf(language, text));
    const marks = [
      ...names.filter(({ quoted }) => !quoted).map((name) => [name.start, markOf(name)]),
      ...ranges.flatMap(({ start, end }) => [
        [start, "‹"],
        [end, "›"],
      ]),
    ];
    expect(withMarks(text, marks)).toBe(bom + sample);
    expect(repeatedNames(names)).toEqual([]);
  });

  // Long lines make the walk jump to each place, rather than step there.
  test.each([0, 2100])(
    "a search for one name finds what reading them all does, with %i blanks a line",
    async (blanks) => {
      const text = sample.replace(/[§¶°‹›]/g, "").replaceAll("\n", `${" ".repeat(blanks)}\n`);
      const names = (await allNames(language, text)).filter(({ quoted }) => !quoted);
      for (const word of new Set(text.match(/\w+/g))) {
        const found = await findName(codeOf(language, text), word);
        expect(found.names).toMatchObject(names.filter(({ text }) => text === word));
      }
    },
  );
});

test.each([
  [
    "python",
    "if a:\n  def f(): pass\nelse:\n  def f(): pass\nx = 1\nx = 2\nMAX = 1\nMAX = MAX + 1\nimport a.b\nimport a.c",
    [],
  ],
  [
    "python",
    "class A:\n  @property\n  def v(s): pass\n  @v.setter\n  def v(s, x): pass\n  def _(s): pass\n  def _(s): pass",
    [],
  ],
  ["python", "MAX = 1\nMAX = 2\nf(a=1, a=2)\nclass A:\n  x: int\n  x: str\nlambda p, p: 1", ["MAX", "a", "x", "p"]],
  [
    "typescript",
    "class A { get v() {} set v(x) {} static v() {} m(a: 1); m(a) {} }\ninterface A {}\ninterface A {}",
    [],
  ],
  ["typescript", "const T = 1; type T = 2; var v; var v; { const T = 2; } for (let i;;) {} for (let i;;) {}", []],
  ["tsx", "class A { m() {} m() {} }\nenum E { X, X }\nf({ k: 1, 'k': 2 }, <a b b />)", ["m", "X", "k", "b"]],
  [
    "go",
    "package p\nfunc init() {}\nfunc init() {}\nvar _ = 1\nvar _ = 2\nfunc f(_, _ int) { a, e := g(); b, e := g() }",
    [],
  ],
  ["go", "package p\ntype S struct { A int; A int }\nfunc (s S) M() {}\nfunc (t *S) M() {}", ["A", "M"]],
  ["java", "class A { int v; int v() {} A() {} A(int a) {} void f() { { int i; } { int i; } } }", []],
  ["java", "class A { void f(int a) {} void f(int b) {} int v; int v; }", ["f", "v"]],
  ["rust", "fn f() { let a = 1; let a = 2; }\nmod f {}\nimpl A for S { fn m() {} }\nimpl B for S { fn m() {} }", []],
  ["rust", "struct S { a: u8, a: u8 }\nenum E { X, X }", ["a", "X"]],
  ["cpp", "int f(int);\nint f(int a) {}\nint f(char a) {}\n#if A\nint g() {}\n#else\nint g() {}\n#endif", []],
  ["csharp", "partial class A { void F(int a) {} void F(string a) {} }\npartial class A {}", []],
  ["ruby", "class A\n  def f; end\n  def self.f; end\n  def f=(v); end\nend\nclass A\nend", []],
  ["php", "<?php class A { private $f; function f() {} function g() {} function g() {} }", ["g"]],
])("%s: %j repeats %j", async (language, text, repeats) => {
  expect(repeatedNames(await allNames(language, text)).map(({ name }) => name)).toEqual(repeats);
});

test("a language without a parser, and a text past the limit, are refused", async () => {
  expect(await findName(codeOf("markdown", "a"), "a")).toEqual({ ok: false, code: "no_parser" });
  expect(await findProse(codeOf("python", "a\n".repeat(600_000)))).toEqual({ ok: false, code: "too_large" });
});

test("deep nesting does not overflow", async () => {
  const text = `${"[".repeat(20_000)}a${"]".repeat(20_000)}; ${"b.".repeat(20_000)}a`;
  expect((await findName(codeOf("javascript", text), "a")).names).toHaveLength(2);
});
