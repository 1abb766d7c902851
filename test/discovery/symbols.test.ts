import { afterAll, describe, expect, test } from "vitest";
import { SAMPLES } from "./fixtures/samples.ts";
import { expectedSymbols, startDiscovery } from "./harness.ts";

const discovery = await startDiscovery();
afterAll(discovery.stop);

describe.each(Object.entries(SAMPLES))("%s", (filename, sample) => {
  test.each([
    ["as written", sample],
    ["after a BOM", `\uFEFF${sample}`],
    ["without a final LF", sample.replace(/\n$/, "")],
  ])("lists names, kinds, parents and scopes %s", async (_variant, marked) => {
    const { text, symbols } = expectedSymbols(marked);
    const outline = await discovery.parsed(filename, text);
    const found = outline.symbols.map(({ name, kind, parent, start, end }) => {
      return { name, kind, parent, start, scope: text.slice(start, end) };
    });
    expect(found).toEqual(symbols);
    expect(outline.syntaxErrorAt).toBeNull();
  });
});

test.each([
  ["a.py", "def f(): pass"],
  ["a.yml", "a: 1"],
  ["a.toml", "[a]"],
  ["a.md", "# A"],
])("%s keeps the BOM out of a scope that starts the file", async (filename, text) => {
  const { symbols } = await discovery.parsed(filename, `\uFEFF${text}`);
  expect(symbols).toMatchObject([{ start: 1, commentStart: 1, end: text.length + 1 }]);
});

test.each([
  ["A.PY", "application/json", "python"],
  ["a.d.cts", "", "typescript"],
  ["a.test.MJS", "", "javascript"],
  ["GNUmakefile", "text/plain", "make"],
  ["a.hpp", "", "cpp"],
  ["py", "Application/JSON; charset=utf-8", "json"],
  ["dir.py/notes", "text/markdown", "markdown"],
  ["a.txt", "text/x-python", "python"],
  ["a", "application/ld+json", "json"],
  ["a", "text/x-c++src", "cpp"],
  ["a", "text/x-c++", "cpp"],
])("%s as %j is %s", async (filename, contentType, language) => {
  expect(await discovery.outline(filename, "", { contentType })).toMatchObject({ language, symbols: [] });
});

test.each([
  ["a block, up to a blank line", "a.py", "# no\n\n# one\n# two\n@d\ndef f(): pass", "# one\n# two\n"],
  ["none across a blank line", "a.py", "# no\n\ndef f(): pass", ""],
  ["no shebang", "a.sh", "#!/bin/sh\n# one\nf() { :; }", "# one\n"],
  ["no shebang after a BOM", "a.py", "\uFEFF#!/bin/python\ndef f(): pass", ""],
  ["no trailing comment", "a.ts", "run(); // no\nfunction f() {}", ""],
  ["none from the body before", "a.py", "def e():\n  pass\n  # no\ndef f(): pass", ""],
  ["no string that looks like one", "a.py", "'''\n# no'''\ndef f(): pass", ""],
  ["a doc comment", "a.java", "class A {\n  /**\n   * one\n   */\n  void f() {}\n}", "/**\n   * one\n   */\n  "],
  ["outer docs only", "a.rs", "//! no\n/// one\n#[test]\nfn f() {}", "/// one\n"],
  ["in YAML", "a.yml", "a: 1 # no\n# one\nb: 2", "# one\n"],
  ["no YAML block text", "a.yml", "a: |\n  # no\nb: 2", ""],
  ["in TOML", "a.toml", "[a]\nx = 1 # no\n# one\n[b]", "# one\n"],
  ["in JSON", "a.json", '{"a": 1, // no\n  // one\n  "b": 2}', "// one\n  "],
])("attached comment: %s", async (_case, filename, text, comment) => {
  const last = (await discovery.parsed(filename, text)).symbols.at(-1);
  expect(text.slice(last.commentStart, last.start)).toBe(comment);
});

test.each([
  ["a.py", "@cached\ndef f(a,\n      b): pass", "def f(a,"],
  ["a.java", "@Entity\npublic class A {\n}", "public class A {"],
  ["a.js", `let a = "${"😀".repeat(200)}"`, `let a = "${"😀".repeat(111)}`],
])(
  "a signature in %s is the first line after decorators, cut to 120 code points",
  async (filename, text, signature) => {
    expect((await discovery.parsed(filename, text)).symbols).toMatchObject([{ signature }]);
  },
);

test("an astral identifier on the edge of a read is no error", async () => {
  for (let padding = 4085; padding < 4100; padding++) {
    const outline = await discovery.parsed("a.py", `#${"x".repeat(padding)}\n𝒳𝒳 = 1\n`);
    expect(outline).toMatchObject({ syntaxErrorAt: null, symbols: [{ name: "𝒳𝒳" }] });
  }
});
