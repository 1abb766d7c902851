import * as fc from "fast-check";
import { expect, test } from "vitest";
import { writeJson } from "../../../src/core/json/write.ts";
import { canonicalJson, isCanonicalJsonOf } from "../../../src/core/record/canonical-json.ts";

function piecesOf(value: unknown) {
  const pieces: string[] = [];
  writeJson(value, (piece) => pieces.push(piece));
  return pieces;
}

test("sorts members, and drops null ones only from objects", () => {
  const value = { b: [null, { d: undefined, c: "\0\ud800" }], a: 1, e: null };
  const json = '{"a":1,"b":[null,{"c":"\\u0000\\ud800"}]}';
  expect(canonicalJson(value)).toBe(json);
  expect([json, `${json} `, json.slice(0, -1)].map((text) => isCanonicalJsonOf(value, text))).toEqual([
    true,
    false,
    false,
  ]);
});

test("the pieces add up to JSON.stringify", async () => {
  await fc.assert(fc.property(fc.jsonValue(), (value) => piecesOf(value).join("") === JSON.stringify(value)));
});

test.each(["", "x"])("a long string is cut between characters, after %j", (shift) => {
  const value = [shift + "😀".repeat(50_000)];
  const pieces = piecesOf(value);
  expect(pieces.length).toBeGreaterThan(2);
  expect(pieces.every((piece) => piece.isWellFormed())).toBe(true);
  expect(pieces.join("")).toBe(JSON.stringify(value));
});
