import { describe, expect, test } from "vitest";
import { keyConflict } from "../../../src/core/judge/judge.ts";
import { LIMITS } from "../../../src/core/limits.ts";
import { canonicalJson } from "../../../src/core/record/canonical-json.ts";
import { checkSubmission, fingerprint } from "../../../src/core/record/submission.ts";
import { isStorableText } from "../../../src/core/text/encoding.ts";
import { sha256 } from "../../../src/core/text/hash.ts";
import { accepted, group, judged, match, run, span, submissionOf, targetOf } from "../record/support.ts";

const edit = { match: "a", replace: "b" };

test.each([
  [{ edits: [edit] }, "patchdiff-tx/1", "0.2.2"],
  [{ operations: [span(0, 1, "a", "b")] }, "patchdiff-tx/2", "0.3.0"],
  [{ operations: [span(0, 1, "a", "b", { expected_after: "!" })] }, "patchdiff-tx/2", "0.5.0"],
  [{ replacement: "b!" }, "patchdiff-tx/3", "0.4.0"],
])("records %j", (payload, protocol, runtime) => {
  const { record, verdict } = judged("a!", { ...payload, target_file_id: "TARGET-A" });
  expect(verdict).toMatchObject({ text: "b!", hash: sha256("b!") });
  expect(record).toMatchObject({ protocol_version: protocol, runtime_version: `patchdiff-mvp-${runtime}` });
  expect(JSON.parse(canonicalJson(record.content))).toMatchObject({ ...payload, target_file_id: "target-a" });
});

test("states each change in code points, and stores the replacement as sent", () => {
  const { text, ledger } = accepted(run("😀 é😀", match("é😀", "$& \\1", { rationale: "Why", risk: "low" })));
  expect(text).toBe("😀 $& \\1");
  expect(ledger).toEqual([
    {
      change_id: "chg_001",
      change_index: 1,
      span_start: 2,
      span_end: 4,
      matched_chars: 2,
      replacement_chars: 5,
      matched_sha256: sha256("é😀"),
      replacement_sha256: sha256("$& \\1"),
      rationale: "Why",
      risk: "low",
      metadata: null,
    },
  ]);
});

describe("the first failure wins", () => {
  const absent = { edits: [{ match: "z", replace: "" }] };
  const badHash = { ...absent, expected_current_hash: "0".repeat(64) };
  const badVersion = { ...badHash, expected_target_version: 0 };
  const badParent = { ...badVersion, parent_pdcp_log_id: "log" };
  test.each([
    ["target_encoding_invalid", { ...badParent, intent: "\0" }, false, null],
    ["target_encoding_invalid", { ...badParent, edits: [{ match: "\uD83D", replace: "" }] }, false, null],
    ["context_invalid", badParent, false, null],
    ["target_version_mismatch", badVersion, null, null],
    ["target_hash_mismatch", badHash, null, null],
    ["match_absent", absent, true, false],
    ["target_too_large", { edits: [{ match: "a", replace: "é".repeat(LIMITS.targetBytes / 2 + 1) }] }, true, false],
  ])("%s", (code, payload, protocol_valid, transaction_valid) => {
    const { record, verdict } = judged("a", payload);
    expect(verdict).toMatchObject({ failure_reason: code, code, validity: { protocol_valid, transaction_valid } });
    expect(isStorableText(canonicalJson(record.content))).toBe(true);
  });
});

test("accepts a rejected parent and an upper-case hash", () => {
  const payload = { edits: [edit], parent_pdcp_log_id: "log", expected_current_hash: sha256("a").toUpperCase() };
  expect(judged("a", payload, { parentIsRejectedAttempt: true }).verdict.ok).toBe(true);
});

test("a key conflict is a guard-stage rejection", () => {
  expect(keyConflict(targetOf("a"), submissionOf({ edits: [edit] })).verdict).toMatchObject({
    failure_reason: "context_invalid",
    diagnostic: { code: "request_key_conflict", validation_stage: "precondition_guard" },
  });
});

test.each([
  [undefined, { edits: Array(1000).fill(edit) }],
  ["too_many_operations", { edits: Array(1001).fill(edit) }],
  ["duplicate_change_id", { edits: [{ ...edit, change_id: "chg_002" }, edit] }],
  [undefined, { replacement: "a".repeat(1_000_000) }],
  ["replacement_too_large", { replacement: "a".repeat(1_000_001) }],
  ["replacement_too_large", { replacement: "é".repeat(524_289) }],
  [undefined, { groups: Array(32).fill(group("o", ...Array(4).fill(match("a", "b")))) }],
  ["BATCH_LIMIT_EXCEEDED", { groups: Array(33).fill(group("o", match("a", "b"))) }],
  ["BATCH_LIMIT_EXCEEDED", { groups: [group("o", ...Array(129).fill(match("a", "b")))] }],
  ["INVALID_BATCH_REQUEST", { groups: [group("o", ...Array(2).fill(match("a", "b", { change_id: "x" })))] }],
])("limits: %s", (code, payload) => {
  expect(checkSubmission(submissionOf(payload))?.code).toBe(code);
});

test("a fingerprint ignores member order and nulls, and nothing else", () => {
  expect(fingerprint({ a: [{ x: 1, y: null, z: 2 }], b: "" })).toBe(fingerprint({ b: "", a: [{ z: 2, x: 1 }] }));
  const distinct = ["\uD800", "\uD801", "\uFFFD", "a", "A", "\n", "\r\n", [1, 2], [2, 1]];
  expect(new Set(distinct.map((a) => fingerprint({ a }))).size).toBe(distinct.length);
});

test.each([
  ["overlapping changes merge", [match("bc", "XY"), match("Yd", "Z")], ["1:bcd>XZ"]],
  ["abutting changes stay apart", [match("b", "X"), match("c", "Y")], ["1:b>X", "2:c>Y"]],
  [
    "insertions keep their order",
    [span(1, 1, "", "Y"), span(1, 1, "", "X"), span(3, 3, "", "Z")],
    ["1:>X", "1:>Y", "1:>Z"],
  ],
  [
    "descending spans come out as sent",
    [span(2, 2, "", "Y"), span(1, 2, "b", ""), span(1, 1, "", "X")],
    ["1:>X", "1:b>", "2:>Y"],
  ],
  ["an undone change leaves none", [match("b", "X"), match("X", "b")], []],
  ["unchanged lines are left out", [match("abcd\ne\n", "abcd\nE\n")], ["5:e\n>E\n"]],
])("splices: %s", (_name, operations, expected) => {
  const { splices } = accepted(run("abcd\ne\n", ...operations));
  expect(splices.map(({ at, removed, inserted }) => `${at}:${removed}>${inserted}`)).toEqual(expected);
});

const nth = (occurrence_index: number) => match("x", "y", { occurrence_index });

test.each([
  ["ab", { operations: [match("a", "a"), match("b", "c")] }, ["no_op_change"]],
  ["ab", { operations: [match("a", "c"), match("c", "a")] }, ["no_op_transaction"]],
  ["e\u0301", { operations: [match("e", "a")] }, ["grapheme_boundary_split"]],
  ["👩‍💻", { operations: [match("💻", "🚀")] }, ["grapheme_boundary_split"]],
  ["🇫🇷🇩🇪é", { operations: [match("🇩🇪", "🇮🇹")] }, []],
  ["x x x", { operations: [nth(1), nth(2)] }, ["occurrence_index_basis_shift"]],
  ["x x x", { operations: [nth(3), nth(1)] }, []],
  ["a".repeat(1000), { replacement: "a".repeat(499) }, ["large_shrink"]],
  ["a".repeat(1000), { replacement: "a".repeat(500) }, []],
  ["a".repeat(999), { replacement: "" }, []],
])("warnings, case %#", (text, payload, codes) => {
  expect(accepted(judged(text, payload).verdict).warnings.map((warning) => warning.code)).toEqual(codes);
});

test("a thousand warnings are cut to a few, with a count", () => {
  const { warnings } = accepted(run("a", ...Array(1000).fill(match("a", "a"))));
  expect(warnings).toHaveLength(11);
  expect(warnings[9].detail).toContain("990");
});
