import { expect, test } from "vitest";
import { pathClaimer } from "../../../src/core/tree/path-clashes.ts";

test.each([
  ["a/b/c", { code: "path_exists", obstacle: "a/b/c" }],
  ["a/b/c/d/e", { code: "path_conflict", obstacle: "a/b/c", detail: expect.stringContaining("not a folder") }],
  ["a", { code: "path_conflict", obstacle: "a/b/c", detail: expect.stringContaining("It is a folder") }],
])("%s clashes with a/b/c", (path, clash) => expect(pathClaimer(["a/b/c"])(path)).toMatchObject(clash));

test.each(["a/b/cd", "a/b/C", "a/b.c", "b"])("%s is clear of a/b/c", (path) => {
  expect(pathClaimer(["a/b/c"])(path)).toBeUndefined();
});

test("a clear path is taken, and a refused one is not", () => {
  const claim = pathClaimer([]);
  const codes = ["a/b", "a/b", "a", "a/c"].map((path) => claim(path)?.code);
  expect(codes).toEqual([undefined, "path_exists", "path_conflict", undefined]);
});
