import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { applySplices, type Splice } from "../../../src/core/change/splice.ts";
import { unifiedDiff } from "../../../src/core/change/unified-diff.ts";

test("a plain edit has the shortest header and three lines of context", () => {
  const diff = unifiedDiff({ beforePath: "f", afterPath: "f" }, "1\n2\n3\n4\n5", [
    { at: 8, removed: "5", inserted: "5\n" },
  ]);
  expect(diff).toBe("--- a/f\n+++ b/f\n@@ -2,4 +2,4 @@\n 2\n 3\n 4\n-5\n\\ No newline at end of file\n+5\n");
});

const text = (maxLength: number) => fc.string({ unit: fc.constantFrom("a", "\n", "b\n", "-- c\n", "😀"), maxLength });
const change = fc.record({
  kind: fc.constantFrom("edit", "edit", "create", "delete", "move"),
  name: fc.constantFrom("f", "a b", 'q"q', "é文😀", "end ", "x 2020-01-01", "it's"),
  modes: fc.tuple(fc.boolean(), fc.boolean()),
  parts: fc.array(fc.tuple(fc.oneof(text(1), text(10)), text(2), text(2)), { maxLength: 4 }),
  tail: text(3),
});

test("git applies a patch of many files and yields each next version", async () => {
  const dir = mkdtempSync(join(tmpdir(), "patchdiff-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const files = (await fc.sample(change, { numRuns: 1000 })).map(({ kind, name, modes, parts, tail }, n) => {
    let before = "";
    let splices: Splice[] = parts.map(([gap, removed, inserted]) => {
      before += gap + removed;
      return { at: before.length - removed.length, removed, inserted };
    });
    before += tail;
    if (kind === "delete") splices = [{ at: 0, removed: before, inserted: "" }];
    if (kind === "create") [before, splices] = ["", [{ at: 0, removed: "", inserted: before }]];
    const beforePath = kind === "create" ? null : `${n}${name}`;
    const afterPath = kind === "delete" ? null : `${kind === "move" ? "to/" : ""}${n}${name}`;
    if (beforePath) writeFileSync(join(dir, beforePath), before, { mode: modes[0] ? 0o755 : 0o644 });
    return { beforePath, afterPath, beforeExecutable: modes[0], afterExecutable: modes[1], before, splices };
  });
  const input = files.map((file, n) => unifiedDiff(file, file.before, file.splices, n % 2 ? "least" : 3)).join("");
  execFileSync("git", ["apply", "--whitespace=nowarn"], { cwd: dir, input, stdio: "pipe" });

  for (const { beforePath, afterPath, afterExecutable, before, splices } of files) {
    if (beforePath && beforePath !== afterPath) expect(existsSync(join(dir, beforePath))).toBe(false);
    if (afterPath === null) continue;
    expect(readFileSync(join(dir, afterPath), "utf8")).toBe(applySplices(before, splices));
    expect((statSync(join(dir, afterPath)).mode & 0o100) !== 0).toBe(afterExecutable);
  }
});

test("a diff with a limit is the head of the whole one, and stops just past that limit", () => {
  const file = { beforePath: null, afterPath: "a" };
  const splices = [{ at: 0, removed: "", inserted: "line\n".repeat(10_000) }];
  const head = unifiedDiff(file, "", splices, 3, 100);
  expect(unifiedDiff(file, "", splices).slice(0, head.length)).toBe(head);
  expect(head.length).toBeGreaterThan(100);
  expect(head.length).toBeLessThan(150);
});
