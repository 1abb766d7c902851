import { expect, test } from "vitest";
import { selectBundle } from "../../../src/core/observation/bundle.ts";
import { outlineOf, symbolOf } from "../record/support.ts";

const text = "x".repeat(70_000);
const ranges = { a: [0, 10], b: [10, 65_536], inner: [2, 4], over: [65_536, 65_537], empty: [5, 5] };
const symbols = Object.entries(ranges).map(([name, [start, end]]) => symbolOf(name, null, { start, end }));
const outline = outlineOf([...symbols, symbolOf("twin"), symbolOf("twin")]);
const selections = (names: string[]) => names.map((symbol_name) => ({ symbol_name }));

test("takes adjacent scopes up to the limit, in the order asked", () => {
  expect(selectBundle(text, outline, selections(["b", "a"]))).toEqual({ ok: true, symbols: [symbols[1], symbols[0]] });
});

test.each([
  ["BUNDLE_SELECTION_NOT_FOUND", ["a", "z"], 1],
  ["BUNDLE_SELECTION_AMBIGUOUS", ["twin"], 0],
  ["BUNDLE_SCOPE_DUPLICATE", ["a", "b", "a#1"], 2],
  ["BUNDLE_SCOPE_OVERLAP", ["inner", "a"], 1],
  ["BATCH_LIMIT_EXCEEDED", ["a", "b", "over"], 2],
  ["BATCH_LIMIT_EXCEEDED", Array(33).fill("a"), 32],
  ["INVALID_BATCH_REQUEST", ["empty"], 0],
  ["INVALID_BATCH_REQUEST", [], 0],
])("%s, case %#", (code, names, selection_index) => {
  expect(selectBundle(text, outline, selections(names))).toMatchObject({ ok: false, code, selection_index });
});

test("keeps an engine's code", () => {
  const failed = { ok: false, code: "UNSUPPORTED_LANGUAGE", detail: "No grammar." } as const;
  expect(selectBundle(text, failed, selections(["a"]))).toEqual({ ...failed, selection_index: 0 });
});
