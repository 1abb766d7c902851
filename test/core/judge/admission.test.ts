import { describe, expect, test } from "vitest";
import { openObservation } from "../../../src/core/judge/admission.ts";
import { needsOutline } from "../../../src/core/judge/judge.ts";
import { sha256 } from "../../../src/core/text/hash.ts";
import {
  accepted,
  group,
  judged,
  match,
  OUTLINE,
  observationsOf,
  SOURCE,
  span,
  submissionOf,
  targetOf,
} from "../record/support.ts";

const bump = match("x = 1", "x = 22");
const observed = (payload: object, changes = {}) =>
  judged(SOURCE, payload, { observations: observationsOf(changes), outline: OUTLINE }).verdict;

describe("the single form", () => {
  const single = (...operations: object[]) => ({ observation_id: "OBS-B", operations });

  test("matches see only the scope, and spans are absolute up to its moving end", () => {
    const verdict = accepted(observed(single(bump, span(40, 41, "2", "3"))));
    expect(verdict.text).toBe(SOURCE.replace("b(): x = 1", "b(): x = 23"));
    expect(verdict.consumedObservationIds).toEqual(["obs-b"]);
    expect(verdict.ledger[0]).toMatchObject({ span_start: 35, metadata: { scope_start: 26, scope_local_start: 9 } });
  });

  const stale = { target_version: 2 };
  const consumed = { ...stale, consumed_by_log_id: "log" };
  const closed = { ...consumed, editing_cycle_id: "old" };
  test.each([
    ["UNKNOWN_OBSERVATION_ID", { observation_id: "other" }],
    ["UNKNOWN_OBSERVATION_ID", { ...closed, target_file_id: "other" }],
    ["OBSERVATION_CYCLE_MISMATCH", closed],
    ["OBSERVATION_ALREADY_CONSUMED", consumed],
    ["STALE_OBSERVATION_VERSION", stale],
    ["STALE_OBSERVATION_VERSION", { target_hash: "other" }],
  ])("%s comes before the guards, needs no parse, and stops paging", (code, changes) => {
    const payload = { ...single(bump), expected_target_version: 2 };
    expect(observed(payload, changes)).toMatchObject({ failure_reason: "context_invalid", code });
    const rows = observationsOf(changes);
    expect(needsOutline(targetOf(SOURCE), submissionOf(payload), rows)).toBe(false);
    const row = rows.find((each) => each.observation_id === "obs-b");
    expect(openObservation(targetOf(SOURCE), "target-a", row)).toMatchObject({ code });
  });

  test.each([{ symbol_name: "c" }, { symbol_kind: "class" }, { symbol_parent: "P" }, { scope_hash: "other" }])(
    "%j is drift",
    (changes) => expect(observed(single(bump), changes)).toMatchObject({ code: "OBSERVED_SCOPE_DRIFT" }),
  );

  test("only a symbol needs an outline", () => {
    const whole = { symbol_name: "<file>", symbol_kind: "file", scope_start: 0, scope_end: 48 };
    const observations = observationsOf({ ...whole, scope_hash: sha256(SOURCE) });
    const payload = single(match("tail", "end"));
    expect(needsOutline(targetOf(SOURCE), submissionOf(payload), observationsOf())).toBe(true);
    expect(needsOutline(targetOf(SOURCE), submissionOf(payload), observations)).toBe(false);
    expect(judged(SOURCE, payload, { observations }).verdict.ok).toBe(true);
  });

  const guards = { expected_before: "d", expected_after: "e" };
  test.each([
    ["OPERATION_OUTSIDE_OBSERVED_SCOPE", span(25, 27, "\nd", "")],
    ["OPERATION_OUTSIDE_OBSERVED_SCOPE", span(39, 41, "1\n", "")],
    ["OPERATION_OUTSIDE_OBSERVED_SCOPE", span(26, 26, "", "x", guards)],
    ["OPERATION_OUTSIDE_OBSERVED_SCOPE", span(40, 40, "", "x", guards)],
    ["OBSERVED_INSERTION_GUARDS_REQUIRED", span(27, 27, "", "x", { expected_before: "d" })],
    ["span_expected_text_mismatch", span(27, 27, "", "x", { ...guards, expected_before: "1\nd" })],
    ["match_absent", match("secret", "")],
    ["match_ambiguous", match(" ", "")],
    ["disambiguation_invalid", match("x", "", { anchor_after: "#" })],
  ])("%s quotes nothing outside the scope", (code, operation) => {
    const verdict = observed(single(operation));
    expect(verdict).toMatchObject({ code, diagnostic: { failure_context: { start: 26, end: 40 } } });
    expect(JSON.stringify(verdict)).not.toMatch(/secret|a\(\)|# tail/);
  });
});

describe("the batch form", () => {
  const batch = (...groups: object[]) => ({ observation_bundle_id: "BUNDLE-A", groups });
  const both = batch(group("obs-b", bump), group("OBS-A", bump));

  test("groups run in their own scopes, in the order sent", () => {
    const insert = span(4, 4, "", "_", { expected_before: " ", expected_after: "a" });
    const verdict = accepted(observed(batch(group("obs-b", bump), group("obs-a", insert, bump))));
    expect(verdict.text).toBe("# 😀 secret\ndef _a(): x = 22\ndef b(): x = 22\n# tail\n");
    expect(verdict.splices.map((splice) => splice.at)).toEqual([16, 21, 36]);
    expect(verdict.groups?.map((summary) => summary.change_count)).toEqual([1, 2]);
    expect(verdict.ledger[2]).toMatchObject({ change_id: "g1:chg_002", change_index: 3, span_start: 10 });
    expect(verdict.ledger[2].metadata).toEqual({
      group_index: 1,
      bundle_ordinal: 0,
      operation_index: 1,
      observation_id: "obs-a",
      scope_start: 11,
      scope_end: 25,
      scope_local_start: 10,
      scope_local_end: 15,
    });
  });

  test("one idle group is no idle transaction", () => {
    const { warnings } = accepted(observed(batch(group("obs-a", match("x", "x")), group("obs-b", bump))));
    expect(warnings).toMatchObject([{ code: "no_op_change", change_id: "g0:chg_001" }]);
  });

  const stale = { target_version: 2, target_hash: "other" };
  const consumed = { ...stale, consumed_by_log_id: "log" };
  const closed = { ...consumed, editing_cycle_id: "old" };
  test.each([
    ["BUNDLE_VERSION_MISMATCH", { ...both, expected_target_version: 2 }, closed],
    ["BUNDLE_HASH_MISMATCH", { ...both, expected_current_hash: "other" }, closed],
    ["BUNDLE_NOT_FOUND", both, { observation_bundle_id: null }],
    ["BUNDLE_TARGET_MISMATCH", both, { ...closed, target_file_id: "other" }],
    ["BUNDLE_CYCLE_MISMATCH", both, closed],
    ["BUNDLE_ALREADY_CONSUMED", both, consumed],
    ["BUNDLE_VERSION_MISMATCH", both, stale],
    ["BUNDLE_HASH_MISMATCH", both, { target_hash: "other" }],
    ["BATCH_GROUP_INVALID", batch(group("obs-c", bump)), {}],
    ["BATCH_GROUP_INVALID", batch(group("obs-a", bump), group("OBS-A", bump)), {}],
    ["BATCH_GROUP_INVALID", both, { symbol_kind: "class" }],
  ])("%s, case %#", (code, payload, changes) => {
    expect(observed(payload, changes)).toMatchObject({
      code,
      diagnostic: { failure_context: { buffer_stage: "batch_scope_not_evaluated", text: null } },
    });
  });

  test.each([
    ["BATCH_OPERATION_OUTSIDE_SCOPE", "OPERATION_OUTSIDE_OBSERVED_SCOPE", [span(13, 15, "1\n", "")], "original"],
    ["BATCH_OPERATION_REJECTED", "OBSERVED_INSERTION_GUARDS_REQUIRED", [span(1, 1, "", "x")], "original"],
    ["BATCH_OPERATION_REJECTED", "match_absent", [bump, match("def a", "")], "intermediate_buffer"],
  ])("%s for %s", (code, underlying_code, operations, stage) => {
    expect(observed(batch(group("obs-a", bump), group("obs-b", ...operations)))).toMatchObject({
      code,
      diagnostic: {
        group_index: 1,
        observation_id: "obs-b",
        underlying_code,
        failure_context: { buffer_stage: `scope_local_${stage}`, start: 0 },
      },
    });
  });
});
