import { describe, expect, test } from "vitest";
import type { Json } from "../../support/mcp-client.ts";
import { useService } from "../../support/service.ts";
import { groupsOf, hashOf, importTarget, newTarget, storedState } from "../../support/targets.ts";

const service = useService();

const SOURCE =
  "# 😀 secret\ndef a():\n    return 1\n\ndef b():\n    return 1\n\nclass C:\n    def b(self):\n        return 1\n";
const bump = [{ op: "match", match: "1", replace: "22" }];
const KEYED = { client_request_id: "k" };
const times = <Item>(count: number, item: (index: number) => Item) =>
  Array.from({ length: count }, (_, at) => item(at));

async function observed() {
  const target = await newTarget(service, SOURCE, "abc.py");
  return { target, bundle: await target.observe("a", "C.b") };
}

describe("observing", () => {
  const sections = (count: number, chars: number) => times(count, (at) => `# S${at}\n`.padEnd(chars, "x")).join("\n");
  const names = (count: number) => times(count, (at) => `# S${at}`);

  test.each([
    ["BUNDLE_SELECTION_NOT_FOUND", 1, sections(2, 10), ["# S0", "# S9"]],
    ["BUNDLE_SELECTION_AMBIGUOUS", 1, "# A\n# B\n# B\n", ["# A", "# B"]],
    ["BUNDLE_SCOPE_DUPLICATE", 2, sections(2, 10), ["# S0", "# S1", "# S0"]],
    ["BUNDLE_SCOPE_OVERLAP", 1, "# A\n## B\n", ["## B", "# A"]],
    ["BUNDLE_RESPONSE_TOO_LARGE", 8, sections(9, 4000), names(9)],
    ["BATCH_LIMIT_EXCEEDED", 32, sections(33, 10), names(33)],
    ["BATCH_LIMIT_EXCEEDED", 1, sections(2, 32_769), names(2)],
    ["INVALID_BATCH_REQUEST", 0, "", ["<file>"]],
  ])("%s names selection %i and stores nothing", async (code, selection_index, text, selected) => {
    const target = await newTarget(service, text, "a.md");
    expect(await target.observe(...selected)).toMatchObject({ code, selection_index });
    expect(await service.sql("select from observations where target_file_id = $1", [target.id])).toEqual([]);
  });

  test("selections go with no other selector", async () => {
    const target = await newTarget(service, SOURCE, "abc.py");
    for (const other of [
      { symbol_name: "a" },
      { query: "a" },
      { kind: "class" },
      { observation_id: "x" },
      { offset: 1 },
    ]) {
      const reply = await target.call("observe_scope", { selections: [{ symbol_name: "a" }], ...other });
      expect(reply).toMatchObject({ status: "invalid_argument", code: "INVALID_BATCH_REQUEST" });
    }
  });

  test("a bundle at every limit at once is observed, paged and edited", async () => {
    const target = await newTarget(service, sections(32, 2048), "a.md");
    const selections = names(32).map((symbol_name) => ({ symbol_name }));
    const bundle = await target.call("observe_scope", { selections, max_chars: 1024 });
    const { observation_id, next_offset } = bundle.scopes[31];
    expect(await target.call("observe_scope", { observation_id, offset: next_offset })).toMatchObject({
      text: "x".repeat(1024),
    });
    const four = times(4, () => ({ op: "match", match: "x", replace: "y", occurrence_index: 1 }));
    expect(
      await target.submitBatch(
        bundle,
        times(32, () => four),
      ),
    ).toMatchObject({ group_count: 32, change_count: 128 });
    expect(await target.text()).toBe(sections(32, 2048).replaceAll("\nxxxx", "\nyyyy"));
  });
});

describe("submitting", () => {
  test("groups land in one version, in any order, with scope-local spans and evidence", async () => {
    const { target, bundle } = await observed();
    const rename = { op: "span", start: 4, end: 5, expected_text: "a", replace: "first", change_id: "mine" };
    const groups = groupsOf(bundle, [[rename, ...bump], bump]).reverse();
    const reply = await target.submitBatch(bundle, [], { groups });
    expect(reply).toMatchObject({
      after_version: 1,
      group_count: 2,
      change_count: 3,
      observation_bundle_id: bundle.observation_bundle_id,
    });
    expect(await storedState(service, target.id)).toMatchObject({
      text: "# 😀 secret\ndef first():\n    return 22\n\ndef b():\n    return 1\n\nclass C:\n    def b(self):\n        return 22\n",
      attempts: 1,
      consumed: 2,
    });
    const { entries } = await target.call("get_manifest_ledger");
    expect(entries.map((entry: Json) => entry.change_id)).toEqual(["g1:chg_002", "g1:mine", "g0:chg_001"]);
    const { observation_id, scope_end } = bundle.scopes[0];
    expect(entries[1].metadata).toEqual({
      group_index: 1,
      bundle_ordinal: 0,
      operation_index: 0,
      observation_id,
      scope_start: 11,
      scope_end,
      scope_local_start: 4,
      scope_local_end: 5,
    });
    expect(await target.log()).toMatchObject([
      { protocol_version: "patchdiff-observed-batch/1", runtime_version: "patchdiff-observed-batch-r1" },
    ]);
  });

  test("a retry gets the first outcome after the target has moved on, and a changed one conflicts", async () => {
    const { target, bundle } = await observed();
    const first = await target.submitBatch(bundle, [bump, bump], KEYED);
    await target.edit("secret", "open", { expected_target_version: 1 });
    await target.call("save");
    expect(await target.submitBatch(bundle, [bump, bump], KEYED)).toEqual({ ...first, deduplicated: true });
    const reordered = { ...KEYED, groups: groupsOf(bundle, [bump, bump]).reverse() };
    expect(await target.submitBatch(bundle, [], reordered)).toMatchObject({ code: "request_key_conflict" });
  });

  test("ids in capitals work, and replay", async () => {
    const { target, bundle } = await observed();
    const loud = JSON.parse(JSON.stringify(bundle).replace(/"[0-9a-f-]{36}"/g, (id) => id.toUpperCase()));
    expect(await target.submitBatch(loud, [bump], { target_file_id: loud.target_file_id })).toMatchObject({
      status: "accepted",
    });
    expect(await target.call("replay")).toMatchObject({ status: "success" });
  });

  test.each([
    ["INVALID_BATCH_REQUEST", { client_request_id: null }],
    ["INVALID_BATCH_REQUEST", { expected_current_hash: null }],
    ["INVALID_BATCH_REQUEST", { observation_id: null }],
    ["INVALID_BATCH_REQUEST", { groups: [] }],
    ["INVALID_BATCH_REQUEST", { groups: [{ observation_id: "x", operations: [] }] }],
    ["BATCH_LIMIT_EXCEEDED", { groups: times(33, (at) => ({ observation_id: `${at}`, operations: bump })) }],
    ["BATCH_LIMIT_EXCEEDED", { groups: [{ observation_id: "x", operations: times(129, () => bump[0]) }] }],
  ])("%s comes before the request key and is not logged, case %#", async (code, args) => {
    const { target, bundle } = await observed();
    await target.edit("absent", "", KEYED);
    expect(await target.submitBatch(bundle, [bump], { ...KEYED, ...args })).toMatchObject({
      status: "invalid_argument",
      code,
    });
    expect(await target.log()).toHaveLength(1);
  });

  type Observed = Awaited<ReturnType<typeof observed>>;
  const guardsAfter = (reply: Json) => ({
    expected_target_version: reply.current_version,
    expected_current_hash: reply.current_hash,
  });
  const alter =
    (change: string) =>
    async ({ target }: Observed) =>
      void (await service.sql(`update observations set ${change} where target_file_id = $1`, [target.id]));

  // Each case spoils the bundle, or gives the arguments that spoil the call.
  test.each<[string, object, (state: Observed) => Promise<object | undefined>]>([
    ["BUNDLE_VERSION_MISMATCH", {}, async () => ({ expected_target_version: 1 })],
    ["BUNDLE_HASH_MISMATCH", {}, async () => ({ expected_current_hash: hashOf("other") })],
    ["BUNDLE_NOT_FOUND", {}, async () => ({ observation_bundle_id: crypto.randomUUID() })],
    [
      "BUNDLE_TARGET_MISMATCH",
      {},
      async ({ target }) => {
        const { observation_bundle_id } = await (await importTarget(target.agent, SOURCE, "abc.py")).observe("a");
        return { observation_bundle_id };
      },
    ],
    ["BUNDLE_CYCLE_MISMATCH", {}, async ({ target }) => void (await target.call("save"))],
    [
      "BUNDLE_ALREADY_CONSUMED",
      {},
      async ({ target, bundle }) => guardsAfter(await target.submitBatch(bundle, [bump])),
    ],
    [
      "BUNDLE_VERSION_MISMATCH",
      {},
      async ({ target, bundle }) => {
        const reply = await target.submitBatch(bundle, [bump]);
        return { ...guardsAfter(reply), groups: groupsOf(bundle, [bump, bump]).slice(1) };
      },
    ],
    ["BUNDLE_HASH_MISMATCH", {}, alter("target_hash = 'other'")],
    [
      "BATCH_GROUP_INVALID",
      { group_index: 0 },
      async ({ target }) => ({ groups: groupsOf(await target.observe("a"), [bump]) }),
    ],
    [
      "BATCH_GROUP_INVALID",
      { group_index: 1 },
      async ({ bundle }) => ({ groups: times(2, () => groupsOf(bundle, [bump])[0]) }),
    ],
    ["BATCH_GROUP_INVALID", { underlying_code: "OBSERVED_SCOPE_DRIFT" }, alter("scope_end = scope_end - 1")],
  ])("%s %j is logged and changes nothing, case %#", async (code, diagnostic, spoil) => {
    const { target, bundle } = await observed();
    const args = await spoil({ target, bundle });
    const before = await storedState(service, target.id);
    expect(await target.submitBatch(bundle, [bump, bump], args)).toMatchObject({
      failure_reason: "context_invalid",
      code,
      diagnostic: { ...diagnostic, failure_context: { buffer_stage: "batch_scope_not_evaluated", text: null } },
    });
    expect(await storedState(service, target.id)).toEqual({ ...before, attempts: before.attempts + 1 });
  });

  const span = (start: number, end: number) => ({ op: "span", start, end, expected_text: "", replace: "x" });
  test.each([
    ["BATCH_OPERATION_OUTSIDE_SCOPE", "OPERATION_OUTSIDE_OBSERVED_SCOPE", "original", [span(20, 99)]],
    ["BATCH_OPERATION_OUTSIDE_SCOPE", "OPERATION_OUTSIDE_OBSERVED_SCOPE", "original", [span(0, 0)]],
    ["BATCH_OPERATION_REJECTED", "OBSERVED_INSERTION_GUARDS_REQUIRED", "original", [span(1, 1)]],
    ["BATCH_OPERATION_REJECTED", "sequential_match_invalid", "intermediate_buffer", [...bump, ...bump]],
  ])(
    "a group that fails with %s (%s) consumes nothing, so it can be corrected",
    async (code, underlying_code, stage, operations) => {
      const { target, bundle } = await observed();
      const failed = await target.submitBatch(bundle, [bump, operations]);
      const { observation_id } = bundle.scopes[1];
      const failure_context = { buffer_stage: `scope_local_${stage}` };
      expect(failed).toMatchObject({
        code,
        diagnostic: { group_index: 1, observation_id, underlying_code, failure_context },
      });
      expect(JSON.stringify(failed)).not.toMatch(/secret|def a|class C/);
      expect(await storedState(service, target.id)).toMatchObject({
        text: SOURCE,
        version: 0,
        attempts: 1,
        facts: 0,
        consumed: 0,
      });
      const corrected = await target.submitBatch(bundle, [bump, bump], { parent_pdcp_log_id: failed.pdcp_log_id });
      expect(corrected).toMatchObject({ status: "accepted" });
      expect(await target.call("replay")).toMatchObject({ status: "success" });
    },
  );
});
