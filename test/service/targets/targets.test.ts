import { expect, test } from "vitest";
import type { Json } from "../../support/mcp-client.ts";
import { useService } from "../../support/service.ts";
import { FULL, hashOf, importTarget, newTarget, targetVia } from "../../support/targets.ts";

const service = useService();

test.each([
  ["none", "a", "a"],
  ["lf", "a\nb\n", "a\nb\n"],
  ["crlf", "\uFEFFa\r\nb", "\uFEFFa\r\nb"],
  ["cr", "a\rb\r", "a\rb\r"],
  ["mixed", "a\r\nb\nc\r\n", "a\r\nb\r\nc\r\n"],
])(
  "an import with line endings %s is stored as LF, and exported as it came",
  async (line_endings, content, original) => {
    const agent = await service.newAgent(FULL);
    const lf = content.replace(/\r\n?/g, "\n");
    const imported = await agent.call("initialize_target", { filename: "f.txt", content });
    expect(imported).toMatchObject({ filename: "f.txt", version: 0, current_hash: hashOf(lf), line_endings });
    const target = targetVia(agent, imported.target_file_id);
    expect([await target.text(), await target.text("crlf")]).toEqual([lf, lf.replaceAll("\n", "\r\n")]);
    expect(await target.call("export_target", { format: "original_eol" })).toMatchObject({
      content: original,
      content_type: "text/plain",
      warnings: line_endings === "mixed" ? [{ code: "mixed_line_endings" }] : [],
    });
  },
);

test("a filename is unique only within a project, and a deleted target is not found", async () => {
  const agent = await service.newAgent(FULL);
  const create = (project?: string) => agent.call("initialize_target", { filename: "a.txt", content: "", project });
  const replies = [await create(), await create(), await create("p"), await create("p")];
  expect(replies).toMatchObject([{ status: "ok" }, { status: "ok" }, { status: "ok" }, { code: "path_exists" }]);

  const files = [{ path: "a.txt", rev: `0-${hashOf("").slice(0, 8)}`, delete: true }];
  expect(await agent.call("commit", { project: "p", intent: "Remove", files })).toMatchObject({ status: "accepted" });
  const deleted = targetVia(agent, replies[2].target_file_id);
  for (const tool of [
    "read_target",
    "export_target",
    "save",
    "replay",
    "get_pdcp_log",
    "get_manifest_ledger",
    "observe_scope",
  ]) {
    expect(await deleted.call(tool), tool).toMatchObject({ status: "not_found" });
  }
  expect(await deleted.edit("a", "b")).toMatchObject({ status: "not_found" });
});

test("read_target pages by code points", async () => {
  const target = await newTarget(service, `${"😀".repeat(4000)}end`);
  expect(await target.call("read_target")).toMatchObject({
    text: "😀".repeat(4000),
    total_chars: 4003,
    truncated: true,
    next_start: 4000,
  });
  expect(await target.call("read_target", { start: 3999 })).toMatchObject({
    start: 3999,
    end: 4003,
    text: "😀end",
    truncated: false,
    next_start: null,
  });
});

test("find_occurrences counts overlapping copies, and pages", async () => {
  const target = await newTarget(service, "😀\nababa\naba");
  expect(await target.call("find_occurrences", { text: "aba", context_chars: 2, max_results: 2 })).toMatchObject({
    occurrence_count: 3,
    occurrences: [
      { occurrence_index: 1, start: 2, end: 5, line: 2, before: "😀\n", after: "ba" },
      { occurrence_index: 2, start: 4, end: 7, line: 2, before: "ab", after: "\na" },
    ],
    truncated: true,
    next_occurrence_index: 3,
  });
  const rest = await target.call("find_occurrences", { text: "aba", start_occurrence: 3 });
  expect(rest).toMatchObject({ occurrences: [{ occurrence_index: 3, line: 3 }], truncated: false });
});

test("save checks the guards sent, snapshots the text and opens a new cycle", async () => {
  const target = await newTarget(service, "a");
  await target.edit("a", "b");
  expect(await target.call("save", { expected_target_version: 0 })).toMatchObject({ code: "target_version_mismatch" });
  expect(await target.call("save", { expected_current_hash: hashOf("a") })).toMatchObject({
    code: "target_hash_mismatch",
  });
  const first = await target.call("save", { expected_target_version: 1, expected_current_hash: hashOf("b") });
  expect(first).toMatchObject({ status: "saved", version: 1, current_hash: hashOf("b") });
  expect(first.new_editing_cycle_id).not.toBe(first.closed_editing_cycle_id);
  expect(await target.call("save")).toMatchObject({ closed_editing_cycle_id: first.new_editing_cycle_id, version: 1 });
  expect(await service.sql("select content from target_snapshots where snapshot_id = $1", [first.snapshot_id])).toEqual(
    [{ content: "b" }],
  );
});

test("a replay too long for one request goes on from its cursor", async () => {
  const target = await newTarget(service, "a".repeat(4_000_000));
  for (const [version, [expected_text, replace]] of ["ab", "bc", "cd"].entries()) {
    const operations = Array.from({ length: 1000 }, (_, at) => ({
      op: "span",
      start: at,
      end: at + 1,
      expected_text,
      replace,
    }));
    await target.submit("submit_operations", { expected_target_version: version, operations });
  }
  const first = await target.call("replay");
  expect(first).toMatchObject({ status: "incomplete", current_version: 3, materialized_state_matches: false });
  expect(await target.call("replay", { cursor: first.cursor })).toMatchObject({
    status: "success",
    accepted_transactions_replayed: 3,
  });
  const other = await importTarget(target.agent, "a");
  expect(await other.call("replay", { cursor: first.cursor })).toMatchObject({ status: "invalid_argument" });
});

test("the log pages newest first, and filters", async () => {
  const target = await newTarget(service, "a");
  const rejected = await target.edit("z", "b", { client_request_id: "first" });
  const accepted = await target.edit("a", "b", { intent: "Try again", parent_pdcp_log_id: rejected.pdcp_log_id });
  const page = await target.call("get_pdcp_log", { limit: 1 });
  expect(page).toMatchObject({ has_more: true, next_sequence: 2 });
  expect(page.entries).toMatchObject([
    {
      pdcp_log_id: accepted.pdcp_log_id,
      status: "accepted",
      failure_reason: null,
      intent: "Try again",
      before_version: 0,
      after_version: 1,
      before_hash: hashOf("a"),
      after_hash: hashOf("b"),
      parent_pdcp_log_id: rejected.pdcp_log_id,
      key_id: target.agent.keyId,
    },
  ]);
  for (const filter of [{ before_sequence: 2 }, { status: "rejected" }, { client_request_id: "first" }]) {
    const entries = [{ pdcp_log_id: rejected.pdcp_log_id, failure_reason: "match_absent", after_version: null }];
    expect(await target.call("get_pdcp_log", filter)).toMatchObject({ entries, has_more: false });
  }
});

test("the ledger lists this cycle's accepted changes, or every cycle's", async () => {
  const target = await newTarget(service, "a");
  await target.submit("submit_edits", {
    edits: [{ match: "a", replace: "bc", change_id: "old", rationale: "Why", risk: "low" }],
  });
  await target.call("save");
  await target.edit("z", "", { expected_target_version: 1 });
  await target.edit("c", "", { expected_target_version: 1 });
  const ledger = async (args: object): Promise<Json[]> => (await target.call("get_manifest_ledger", args)).entries;
  const [newest, ...others] = await ledger({});
  expect([newest, others]).toMatchObject([{ change_id: "chg_001", span_start: 1, after_version: 2 }, []]);
  expect(await ledger({ include_previous_cycles: true, before_sequence: newest.ledger_sequence })).toMatchObject([
    { change_id: "old", intent: "Test", rationale: "Why", risk: "low", replacement_sha256: hashOf("bc") },
  ]);
});
