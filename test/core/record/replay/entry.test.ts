import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { canonicalJson } from "../../../../src/core/record/canonical-json.ts";
import { type HistoryEntry, historyEntrySchema, replayEntry } from "../../../../src/core/record/replay/entry.ts";
import { sha256 } from "../../../../src/core/text/hash.ts";
import { validTransaction } from "../oracle.ts";
import { accepted, group, judged, match, OUTLINE, observationsOf, SOURCE, targetOf } from "../support.ts";

function commit(text: string, payload: object) {
  const {
    record: { content, ...record },
    verdict,
  } = judged(text, payload, { observations: observationsOf(), outline: OUTLINE });
  const result = accepted(verdict);
  const splices = JSON.stringify(result.splices);
  const entry: HistoryEntry = {
    ...record,
    pdcp_content: canonicalJson(content),
    pdcp_log_id: "log-a",
    editing_cycle_id: "cycle-a",
    parent_pdcp_log_id: null,
    before_version: 3,
    after_version: 4,
    before_hash: sha256(text),
    after_hash: result.hash,
    splices,
    splices_hash: sha256(splices),
    ledger: result.ledger,
    observations: observationsOf({ consumed_by_log_id: "log-a" }).filter((row) =>
      result.consumedObservationIds.includes(row.observation_id),
    ),
  };
  return { entry, state: { text: result.text, version: 4, hash: result.hash } };
}

const replay = (text: string, entry: unknown) =>
  replayEntry("target-a", targetOf(text), historyEntrySchema.parse(entry));

/** Edits the record and its hash together. */
function forge(entry: HistoryEntry, from: string, to: string) {
  const pdcp_content = entry.pdcp_content.replace(from, to);
  const runtime_version = entry.runtime_version.replace(from, to);
  return { ...entry, runtime_version, pdcp_content, pdcp_content_hash: sha256(pdcp_content) };
}

/** Every copy of `value` with one leaf changed, or one item dropped or repeated. */
function alterations(value: unknown, path = ""): [string, unknown][] {
  if (typeof value === "number") return [[path, value + 1]];
  if (typeof value === "string" || value === null) return [[path, `${value}x`]];
  if (Array.isArray(value)) {
    return value.flatMap((item, index): [string, unknown][] => [
      [`${path} less one`, value.toSpliced(index, 1)],
      [`${path} repeated`, [...value, item]],
      ...alterations(item, `${path}[${index}]`).map(([at, to]): [string, unknown] => [at, value.with(index, to)]),
    ]);
  }
  return Object.entries(value as object).flatMap(([name, member]) =>
    alterations(member, `${path}.${name}`).map(([at, to]): [string, unknown] => [at, { ...value, [name]: to }]),
  );
}

test("invariant 3: replay gives the committed state", () => {
  return fc.assert(
    fc.property(validTransaction, ([text, operations]) => {
      const { entry, state } = commit(text, { operations });
      expect(replay(text, JSON.parse(JSON.stringify(entry)))).toEqual({ ok: true, state });
    }),
    { numRuns: 300 },
  );
});

const bump = match("x = 1", "x = 2\r\n", { rationale: "Why" });

describe.each([
  ["tx/1", { edits: [{ match: "tail", replace: "end" }] }],
  ["tx/3", { replacement: "new\n" }],
  ["observed", { observation_id: "OBS-B", operations: [bump] }],
  ["batch", { observation_bundle_id: "BUNDLE-A", groups: [group("obs-b", bump), group("OBS-A", bump)] }],
])("%s", (form, payload) => {
  const { entry, state } = commit(SOURCE, payload);

  test("replays", () => expect(replay(SOURCE, entry)).toEqual({ ok: true, state }));

  test("fails if any one stored piece is altered", () => {
    for (const [path, altered] of alterations(entry)) {
      // A row's id is evidence only where an observation links to it.
      if (path === ".pdcp_log_id" && entry.observations.length === 0) continue;
      const outcome = replay(SOURCE, altered);
      expect(outcome, path).toMatchObject({ ok: false, version: 4 });
      expect("code" in outcome, path).toBe(form === "batch");
    }
  });
});

describe("reasons", () => {
  const { entry } = commit("aba", { edits: [{ match: "b", replace: "c", occurrence_index: 1 }] });
  const withSplices = (...list: object[]) => {
    const splices = JSON.stringify(list);
    return { ...entry, splices, splices_hash: sha256(splices) };
  };
  const badIndex = forge(entry, '"occurrence_index":1', '"occurrence_index":2');

  test.each([
    ["replay_protocol_invalid", { ...entry, pdcp_content: "{" }],
    ["replay_protocol_invalid", forge(entry, "0.2.2", "9.9.9")],
    ["replay_protocol_invalid", forge(entry, "{", "{ ")],
    ["replay_protocol_invalid", forge(entry, "target-a", "target-b")],
    ["replay_protocol_invalid", { ...entry, before_version: 4, after_version: 5 }],
    ["replay_protocol_invalid", { ...entry, observations: observationsOf() }],
    ["replay_hash_mismatch", { ...entry, before_hash: sha256("") }],
    ["replay_hash_mismatch", forge(entry, '"replace":"c"', '"replace":"d"')],
    ["replay_transaction_invalid", badIndex],
    ["replay_evidence_mismatch", { ...entry, pdcp_content: entry.pdcp_content.replace("Test", "Other") }],
    ["replay_evidence_mismatch", { ...entry, ledger: [] }],
    ["replay_evidence_mismatch", withSplices({ at: 1, removed: "z", inserted: "c" })],
    ["replay_evidence_mismatch", withSplices({ at: 1, removed: "b", inserted: "z" })],
  ])("%s, case %#", (failure_reason, altered) => {
    expect(replay("aba", altered)).toMatchObject({ failure_reason, pdcp_log_id: "log-a" });
  });

  test("a record runs under its own runtime", () => {
    expect(replay("aba", forge(badIndex, "0.2.2", "0.2.1")).ok).toBe(true);
  });

  test("splices may be narrowed in another way", () => {
    expect(replay("aba", withSplices({ at: 0, removed: "aba", inserted: "aca" })).ok).toBe(true);
  });
});
