import { expect, test } from "vitest";
import { anyCasePattern, foldCase } from "../../../src/core/search/case-pattern.ts";

const passes = (needle: string, text: string) => new RegExp(anyCasePattern(needle), "u").test(text);

test.each([
  ["getUser", "GETUSER()", true],
  ["οδος", "ΟΔΟΣ", true],
  ["istanbul", "İSTANBUL", true],
  ["k", "\u212A", true],
  ["𐐀", "𐐨", true],
  ["a.b-[c]\\\n", "A.B-[C]\\\n", true],
  ["a.b", "axb", false],
  ["é", "e", false],
])("%j in %j", (needle, text, expected) => expect(passes(needle, text)).toBe(expected));

test("folding keeps every offset, and the filter drops no letter that folding would match", () => {
  const faults: string[] = [];
  for (let code = 1; code < 0x20000; code++) {
    const char = String.fromCodePoint(code);
    const folded = foldCase(char);
    if (folded === char) continue;
    if (folded.length !== char.length || !passes(folded, char) || !passes(char, folded)) faults.push(char);
  }
  expect(faults).toEqual([]);
});

test("a long needle is filtered by its head", () => {
  expect(anyCasePattern("a".repeat(100_000))).toBe("[Aa]".repeat(64));
});
