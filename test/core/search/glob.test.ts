import { expect, test } from "vitest";
import { compileGlob } from "../../../src/core/search/glob.ts";

test.each<[string, string[], string[]]>([
  ["*.py", ["a.py", "x/y/.b.py"], ["a.pyc", "apy"]],
  ["src/*.ts", ["src/a.ts"], ["src/x/a.ts", "lib/src/a.ts"]],
  ["src/**/*.{ts,tsx}", ["src/a.ts", "src/x/y/a.tsx"], ["src/a.js", "srca.ts"]],
  ["src", ["src", "src/a", "lib/src/a"], ["src2/a"]],
  ["./src/", ["src/a"], ["lib/src/a"]],
  ["/a", ["a"], ["x/a"]],
  ["src/**", ["src/a/b"], ["lib/a"]],
  [".", ["a", "x/b"], []],
  ["./", ["a", "x/b"], []],
  ["!{*.md,test}", ["a.ts", "tests/a"], ["x/a.md", "x/test/a.ts"]],
  ["\\!a", ["!a"], ["b"]],
  ["?.md", ["a.md", "😀.md"], ["ab.md", ".md"]],
  ["{a,b{c,d}}", ["a", "bd"], ["b"]],
  ["v[1-3]", ["v2"], ["v4", "v-"]],
  ["v[3-1]", ["v3", "v-"], ["v2"]],
  ["a[!b]c", ["axc"], ["abc", "a/c"]],
  ["a[^b]c", ["axc"], ["abc"]],
  ["app/[id]/page.tsx", ["app/[id]/page.tsx", "app/i/page.tsx"], ["app/id/page.tsx"]],
  ["a+(b)|c,$^[", ["a+(b)|c,$^["], ["aab", "c"]],
  ["\\{\\*", ["{*"], ["{a"]],
])("%s", (glob, selected, others) => {
  const { pattern: source = "", prefix = "" } = compileGlob(glob) ?? {};
  const pattern = new RegExp(source, "u");
  expect(selected.filter((path) => path.startsWith(prefix))).toEqual(selected);
  expect([...selected, ...others].filter((path) => pattern.test(path))).toEqual(selected);
});

test.each(["{a", "a}", "}{"])("%s has unpaired braces", (glob) => expect(compileGlob(glob)).toBeUndefined());
