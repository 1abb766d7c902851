import * as fc from "fast-check";
import type { Operation } from "../../../src/core/record/operations.ts";

/** overlap_aware, enforce_singleton, span_ops, replace_all_ops, span_context. */
export const PROFILES = {
  "patchdiff-mvp-0.1.0": "00000",
  "patchdiff-mvp-0.2.0": "10000",
  "patchdiff-mvp-0.2.1": "10000",
  "patchdiff-mvp-0.2.2": "11000",
  "patchdiff-mvp-0.3.0": "11100",
  "patchdiff-mvp-0.4.0": "11110",
  "patchdiff-mvp-0.5.0": "11101",
  "patchdiff-observed-batch-r1": "11101",
} as const;

const points = (text = "") => [...text.replaceAll("\r\n", "\n").replaceAll("\r", "\n")];
const canon = (text = "") => points(text).join("");

/** The transaction model, word for word, on arrays of code points. */
export function oracle(text: string, operations: Operation[], profile: string) {
  let buffer = points(text);
  const spans: number[][] = [];
  for (const operation of operations) {
    const found = resolve(buffer, operation, profile);
    if (found === "match_absent" && operation.op === "match" && text.includes(canon(operation.match))) {
      return { cause: "sequential_match_invalid" };
    }
    if (typeof found === "string") return { cause: found };
    buffer = [...buffer.slice(0, found[0]), ...points(operation.replace), ...buffer.slice(found[1])];
    spans.push(found);
  }
  return { text: buffer.join(""), spans };
}

function resolve(buffer: string[], operation: Operation, profile: string): number[] | string {
  const [overlapAware, enforceSingleton, spanOps, , spanContext] = [...profile].map((bit) => bit === "1");
  const cut = (start: number, end?: number) => buffer.slice(start, end).join("");
  if (operation.op === "span") {
    const { start, end, expected_before, expected_after } = operation;
    if (!spanOps || (!spanContext && (expected_before || expected_after))) return "operation_unsupported";
    if (!(0 <= start && start <= end && end <= buffer.length)) return "span_out_of_bounds";
    if (cut(start, end) !== canon(operation.expected_text)) return "expected_text";
    if (!cut(0, start).endsWith(canon(expected_before))) return "expected_before";
    return cut(end).startsWith(canon(expected_after)) ? [start, end] : "expected_after";
  }
  const { occurrence_index, anchor_before, anchor_after } = operation;
  const length = points(operation.match).length;
  const copies: number[][] = [];
  for (let at = 0; at < buffer.length; at++) {
    if (cut(at, at + length) !== canon(operation.match)) continue;
    copies.push([at, at + length]);
    if (!overlapAware) at += length - 1;
  }
  if (copies.length === 0) return "match_absent";
  if (copies.length === 1 && !enforceSingleton) return copies[0];
  if (copies.length > 1 && !occurrence_index && !anchor_before && !anchor_after) return "match_ambiguous";
  const left = copies
    .filter((_, index) => !occurrence_index || index + 1 === occurrence_index)
    .filter(([start, end]) => cut(0, start).includes(canon(anchor_before)) && cut(end).includes(canon(anchor_after)));
  return left.length === 1 ? left[0] : "disambiguation_invalid";
}

const textOf = (units: string[], minLength: number, maxLength: number) =>
  fc.string({ unit: fc.constantFrom(...units), minLength, maxLength, size: "max" });
const UNITS = ["a", "a", "b", "\n", "😀", "é"];
const sent = (minLength: number, maxLength: number) => textOf([...UNITS, "\r\n"], minLength, maxLength);
const rarely = <T>(value: fc.Arbitrary<T>) => fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, value);

const anyOperation: fc.Arbitrary<Operation> = fc.oneof(
  fc.record({
    op: fc.constant("match"),
    match: sent(1, 3),
    replace: sent(0, 3),
    occurrence_index: fc.option(fc.integer({ min: 1, max: 3 }), { nil: undefined, freq: 2 }),
    anchor_before: rarely(sent(1, 2)),
    anchor_after: rarely(sent(1, 2)),
  }),
  fc.record({ start: fc.integer({ min: -1, max: 8 }), text: sent(0, 1), slip: rarely(fc.constant(-1)) }).chain((at) =>
    fc.record({
      op: fc.constant("span"),
      start: fc.constant(at.start),
      end: fc.constant(at.start + points(at.text).length + (at.slip ?? 0)),
      expected_text: fc.constant(at.text),
      replace: sent(0, 3),
      expected_before: rarely(sent(1, 1)),
      expected_after: rarely(sent(1, 1)),
    }),
  ),
);

/** Mostly rejected, in every way. */
export const anyTransaction = fc.tuple(textOf(UNITS, 0, 14), fc.array(anyOperation, { minLength: 1, maxLength: 3 }));

/** Always accepted. One in eight is long, and edits where the buffer's pieces meet. */
export const validTransaction = fc
  .tuple(
    textOf(UNITS, 0, 24),
    fc.nat(7).map((roll) => roll === 0),
    fc.array(fc.tuple(fc.nat(30), fc.nat(6), sent(0, 5), fc.boolean()), { minLength: 1, maxLength: 8 }),
  )
  .map(([middle, long, edits]) => {
    const lead = long ? 4088 : 0;
    const text = "x😀".repeat(lead / 2) + middle + "y".repeat(lead);
    const buffer = [...text];
    const operations = edits.map(([from, length, replace, byMatch]): Operation => {
      const start = Math.min(lead + from, buffer.length);
      const old = buffer.slice(start, start + length);
      const copies = buffer.filter((_, at) => at <= start && old.every((point, step) => buffer[at + step] === point));
      buffer.splice(start, old.length, ...points(replace));
      return byMatch && old.length > 0
        ? { op: "match", match: old.join(""), replace, occurrence_index: copies.length }
        : { op: "span", start, end: start + old.length, expected_text: old.join(""), replace };
    });
    return [text, operations] as const;
  });
