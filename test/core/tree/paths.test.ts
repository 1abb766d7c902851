import { expect, test } from "vitest";
import { isWithin, nearestPaths, pathProblem } from "../../../src/core/tree/paths.ts";

test.each(["", "/a", "C:/a", "a\\b", "a//b", "a/", "./a", "a/../b", "a/.GIT/b", "a\tb", "\uD800", "é".repeat(513)])(
  "refuses path %#",
  (path) => expect(pathProblem(path)).toMatch(/^The path/),
);

test.each([".gitignore", "a b/…/文.md", "a..b"])("accepts %s", (path) => expect(pathProblem(path)).toBeUndefined());

test("a prefix matches whole segments", () => {
  expect(["src", "src/a", "src2/a"].map((path) => isWithin(path, "src"))).toEqual([true, true, false]);
});

test("suggests slips and namesakes", () => {
  const paths = ["lib/app.ts", "src/App.ts", "src/server.ts"];
  expect(nearestPaths("src/app.ts", paths)).toEqual(["src/App.ts", "lib/app.ts"]);
});
