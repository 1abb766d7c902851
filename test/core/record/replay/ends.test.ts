import { expect, test } from "vitest";
import { checkHead, checkImport, checkPathEvents } from "../../../../src/core/record/replay/ends.ts";
import { sha256 } from "../../../../src/core/text/hash.ts";
import type { Placement } from "../../../../src/core/tree/target.ts";

const hash = sha256("a");

test.each([
  ["a", {}, undefined],
  ["b", {}, "replay_hash_mismatch"],
  ["b", { version: 1, textHash: "other" }, "replay_hash_mismatch"],
  ["b", { textHash: sha256("b") }, "materialized_state_mismatch"],
])("an import of %j under a head with %j", (text, change, reason) => {
  const stored = { version: 0, hash, textHash: hash, ...change };
  expect(checkImport({ text, version: 0, hash }, stored)?.failure_reason).toBe(reason);
});

test.each([
  [{}, undefined],
  [{ version: 3 }, "materialized_state_mismatch"],
  [{ hash: "other" }, "materialized_state_mismatch"],
  [{ textHash: "other" }, "materialized_state_mismatch"],
])("a head with %j", (change, reason) => {
  const stored = { version: 2, hash, textHash: hash, ...change };
  expect(checkHead({ text: "a", version: 2, hash }, stored)?.failure_reason).toBe(reason);
});

const at = (path: string): Placement => ({
  path,
  deleted: false,
  executable: false,
  line_endings: "lf",
  export_ending: "lf",
});
const create = { event_index: 0, changeset_id: "c0", before: null, after: at("a") };
const move = { event_index: 1, changeset_id: "c1", before: at("a"), after: at("b") };

test("path events may form a chain", () => {
  expect(checkPathEvents([create, move], at("b"), 2)).toBeUndefined();
});

test.each([
  ["a wrong end", [create, move], 2, "c"],
  ["a wrong count", [create, move], 3, "b"],
  ["no create", [move], 1, "b"],
  ["no events", [], 0, "b"],
  ["a broken link", [create, { ...move, before: at("z") }], 2, "b"],
  ["a gap", [create, { ...move, event_index: 2 }], 2, "b"],
])("path events fail with %s", (_name, events, count, path) => {
  expect(checkPathEvents(events, at(path), count)?.failure_reason).toBe("replay_evidence_mismatch");
});
