import { expect, test } from "vitest";
import type { Json } from "../../support/mcp-client.ts";
import { useService } from "../../support/service.ts";
import { FULL, hashOf, importTarget, newTarget, storedState } from "../../support/targets.ts";

const service = useService();
const MIB = 1024 * 1024;
const refusal = (code: string) => ({ status: "invalid_argument", code });
const times = <Item>(count: number, item: (index: number) => Item) =>
  Array.from({ length: count }, (_, at) => item(at));

test("a target may have 4 MiB of UTF-8, on import and after an edit", async () => {
  const full = `${"é".repeat(2 * MIB - 1)}x\n`;
  const target = await newTarget(service, full.replace("\n", "\r\n"));
  expect(await target.agent.call("initialize_target", { filename: "a", content: `${full}x` })).toMatchObject(
    refusal("target_too_large"),
  );
  expect(await target.edit("x", "é")).toMatchObject({
    status: "rejected",
    code: "target_too_large",
    current_version: 0,
  });
  expect(await target.edit("x", "y")).toMatchObject({ status: "accepted", after_hash: hashOf(full.replace("x", "y")) });
});

test.each([
  ["1,000,000 code points", "a".repeat(1_000_000)],
  ["1 MiB", "😀".repeat(MIB / 4)],
  ["1,000,000 code points as sent", "\r\n".repeat(500_000)],
])("a replacement may have %s, and a larger one is neither logged nor bound", async (_name, largest) => {
  const target = await newTarget(service, "x");
  const replace = (replacement: string) => target.submit("submit_replacement", { replacement, client_request_id: "k" });
  expect(await replace(`${largest}a`)).toMatchObject(refusal("replacement_too_large"));
  expect(await storedState(service, target.id)).toMatchObject({ attempts: 0 });
  expect(await replace(largest)).toMatchObject({ status: "accepted" });
  expect(await replace(`${largest}a`)).toMatchObject({ code: "request_key_conflict" });
});

test("a transaction may have 1,000 operations", async () => {
  const target = await newTarget(service, times(1001, (at) => `<${at}>\n`).join(""));
  const edits = times(1001, (at) => ({ match: `<${at}>`, replace: "" }));
  const operations = edits.map((edit) => ({ op: "match", ...edit }));
  expect(await target.submit("submit_edits", { edits })).toMatchObject(refusal("too_many_operations"));
  expect(await target.submit("submit_operations", { operations })).toMatchObject(refusal("too_many_operations"));
  expect(await target.submit("preview", { edits })).toMatchObject(refusal("too_many_operations"));
  expect(await target.submit("submit_edits", { edits: edits.slice(1) })).toMatchObject({ change_count: 1000 });
  expect(await storedState(service, target.id)).toMatchObject({
    text: `<0>${"\n".repeat(1001)}`,
    attempts: 1,
    facts: 1000,
  });
});

test("an intent may have 2,000 code points, a request key 128 characters, and a path 1,024 bytes", async () => {
  const target = await newTarget(service, "x", "é".repeat(512));
  const longest = { intent: "😀".repeat(2000), client_request_id: "k".repeat(128) };
  for (const [name, value] of Object.entries(longest)) {
    expect(await target.edit("x", "y", { [name]: `${value}!` })).toMatchObject(refusal("invalid_argument"));
  }
  expect(await target.edit("x", "y", longest)).toMatchObject({ status: "accepted" });
  const tooLong = { filename: `${"é".repeat(512)}x`, content: "" };
  expect(await target.agent.call("initialize_target", tooLong)).toMatchObject(refusal("invalid_argument"));
});

test("a text past 1 MiB is not parsed, but <file> still selects it", async () => {
  const target = await newTarget(service, `${"#".repeat(MIB)}\n`, "big.py");
  const tooLarge = { failure_reason: "FILE_TOO_LARGE", code: "FILE_TOO_LARGE" };
  expect(await target.call("observe_scope")).toMatchObject(tooLarge);
  expect(await target.observe("a")).toMatchObject(tooLarge);
  expect(await target.call("observe_scope", { symbol_name: "<file>" })).toMatchObject({
    scope_end: MIB + 1,
    next_offset: 4000,
  });
});

test("a text nested too deep to parse is refused by name", async () => {
  const target = await newTarget(service, "[".repeat(100_000), "deep.json");
  expect(await target.call("observe_scope")).toMatchObject({ code: "PARSE_BUDGET_EXCEEDED" });
});

test("periodic text of 4 MiB gives right answers, and a named refusal where they would take minutes", async () => {
  const target = await newTarget(service, "a".repeat(4 * MIB));
  const match = "a".repeat(MIB);
  const occurrence_count = 3 * MIB + 1;
  expect(await target.call("find_occurrences", { text: match })).toMatchObject({ occurrence_count });
  expect(await target.edit(match, "")).toMatchObject({ code: "match_ambiguous", diagnostic: { occurrence_count } });
  expect(await target.edit(`${match}b`, "")).toMatchObject({ code: "match_absent" });

  const far = times(1000, () => ({ match: "a", replace: "a", occurrence_index: 4 * MIB }));
  expect(await target.submit("submit_edits", { edits: far })).toMatchObject({
    code: "search_budget_exceeded",
    current_version: 0,
  });

  const last = await target.submit("submit_edits", {
    edits: [{ match, replace: "b", occurrence_index: occurrence_count }],
  });
  expect(last).toMatchObject({ status: "accepted", after_hash: hashOf(`${"a".repeat(3 * MIB)}b`) });
}, 120_000);

test("reading, searching, editing and rejecting on one line of 1 MB stay within 64 KiB", async () => {
  // Six bytes of JSON for each of these characters.
  const line = times(10_000, (at) => `${"\u0001".repeat(94)}v${at}`.padEnd(100, ";")).join("");
  const target = await newTarget(service, line);
  const near = `${line.slice(0, 50_000)}?`;
  const replies: Json[] = [
    await target.call("read_target", { length: 1e9 }),
    await target.call("find_occurrences", { text: "v", context_chars: 1e9 }),
    await target.edit("v", ""),
    await target.edit(near, ""),
    await target.submit("submit_operations", {
      operations: [{ op: "span", start: 0, end: 900_000, expected_text: "", replace: "" }],
    }),
    await target.edit("v5000;", "w"),
  ];
  expect(replies).toMatchObject([
    { version: 0, next_start: 8000 },
    { version: 0, occurrence_count: 10_000, next_occurrence_index: replies[1].occurrences.length + 1 },
    { current_version: 0, code: "match_ambiguous" },
    { current_version: 0, code: "match_absent" },
    { current_version: 0, code: "span_expected_text_mismatch" },
    { current_version: 1 },
  ]);
  for (const reply of replies) expect(Buffer.byteLength(JSON.stringify(reply))).toBeLessThanOrEqual(65_536);
});

test("long intents and long symbol names do not flood a reply", async () => {
  const agent = await service.newAgent(FULL);
  const target = await importTarget(
    agent,
    JSON.stringify({ ["k".repeat(200_000)]: { a: 1 }, b: { a: 2 } }),
    "long.json",
  );
  for (let count = 0; count < 10; count++) await target.edit("absent", "", { intent: "😀".repeat(2000) });
  const replies: Json[] = [
    await target.call("get_pdcp_log"),
    await target.call("observe_scope"),
    await target.call("observe_scope", { symbol_name: "k".repeat(100_000) }),
  ];
  expect(replies).toMatchObject([{ has_more: true }, { status: "candidates" }, { code: "SCOPE_NOT_FOUND" }]);
  for (const reply of replies) expect(Buffer.byteLength(JSON.stringify(reply))).toBeLessThanOrEqual(65_536);
  const { name, selector = name } = replies[1].candidates[1];
  expect(await target.call("observe_scope", { symbol_name: selector })).toMatchObject({ text: '"a":1' });
});

test("the candidates for an ambiguous long name do not flood a reply", async () => {
  const heading = "😀".repeat(490);
  const target = await newTarget(service, `# ${heading}\n## ${heading}\n`.repeat(20), "long.md");
  const reply = await target.call("observe_scope", { symbol_name: `## ${heading}` });
  expect(reply.code).toBe("AMBIGUOUS_SCOPE_SELECTION");
  expect(Buffer.byteLength(JSON.stringify(reply))).toBeLessThanOrEqual(65_536);
});
