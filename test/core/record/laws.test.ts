import * as fc from "fast-check";
import { expect, test } from "vitest";
import { applySplices, invertSplices } from "../../../src/core/change/splice.ts";
import { applyScopes } from "../../../src/core/record/apply.ts";
import { ledgerOf } from "../../../src/core/record/facts.ts";
import { RUNTIMES, type RuntimeVersion } from "../../../src/core/record/runtimes.ts";
import { scopesOf } from "../../../src/core/record/scopes.ts";
import { anyTransaction, oracle, PROFILES, validTransaction } from "./oracle.ts";
import { accepted, run, submissionOf } from "./support.ts";

function apply(text: string, payload: object, runtime: RuntimeVersion) {
  const applied = applyScopes(text, scopesOf(text, submissionOf(payload), []), RUNTIMES[runtime]);
  if (!applied.ok) return { cause: applied.cause };
  return { text: applied.text, spans: ledgerOf(applied.runs).map((fact) => [fact.span_start, fact.span_end]) };
}

test.each(Object.keys(RUNTIMES) as RuntimeVersion[])("%s agrees with the code-point oracle", (runtime) => {
  return fc.assert(
    fc.property(fc.oneof({ weight: 5, arbitrary: anyTransaction }, validTransaction), ([text, operations]) => {
      expect(apply(text, { operations }, runtime)).toEqual(oracle(text, operations, PROFILES[runtime]));
    }),
    { numRuns: 1000 },
  );
});

test.each(Object.keys(RUNTIMES) as RuntimeVersion[])("%s replaces a whole target only if it may", (runtime) => {
  expect(apply("😀", { replacement: "a\r\n" }, runtime)).toEqual(
    PROFILES[runtime][3] === "1" ? { text: "a\n", spans: [[0, 1]] } : { cause: "operation_unsupported" },
  );
});

test("invariant 1: an operation keeps all that is outside its span", () => {
  return fc.assert(
    fc.property(validTransaction, ([original, operations]) => {
      let before = [...original];
      accepted(run(original, ...operations)).changes.forEach((fact, index) => {
        const after = [...accepted(run(original, ...operations.slice(0, index + 1))).text];
        expect(after.slice(0, fact.span_start).join("")).toBe(before.slice(0, fact.span_start).join(""));
        expect(after.slice(fact.span_start + fact.replacement_chars).join("")).toBe(
          before.slice(fact.span_end).join(""),
        );
        before = after;
      });
    }),
  );
});

test("splices are ordered and lead both ways", () => {
  return fc.assert(
    fc.property(validTransaction, ([before, operations]) => {
      const { text, splices } = accepted(run(before, ...operations));
      expect(applySplices(before, splices)).toBe(text);
      expect(applySplices(text, invertSplices(splices))).toBe(before);
      for (const [index, { at, removed }] of splices.entries()) {
        expect(at + removed.length).toBeLessThanOrEqual(splices[index + 1]?.at ?? before.length);
      }
    }),
    { numRuns: 2000 },
  );
});

test("every rejection quotes its buffer truly", () => {
  return fc.assert(
    fc.property(anyTransaction, ([text, operations]) => {
      const verdict = run(text, ...operations);
      fc.pre(!verdict.ok);
      const done = operations.slice(0, Number(verdict.failed_change_id?.slice(4)) - 1);
      const buffer = [...(oracle(text, done, "11101").text ?? "")];
      const { failure_context, near_misses = [] } = verdict.diagnostic;
      for (const quote of [failure_context, ...(near_misses as (typeof failure_context)[])]) {
        expect(quote.text).toBe(buffer.slice(quote.start ?? 0, quote.end ?? 0).join(""));
      }
    }),
    { numRuns: 500 },
  );
});
