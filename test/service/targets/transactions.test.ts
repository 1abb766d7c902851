import { describe, expect, test } from "vitest";
import { useService } from "../../support/service.ts";
import { hashOf, importTarget, newTarget, storedState } from "../../support/targets.ts";

const service = useService();

test("an acceptance carries its guards and facts, and a preview says the same without writing", async () => {
  const target = await newTarget(service, "😀 ab");
  const operations = [
    { op: "match", match: "a", replace: "🅰🅰" },
    { op: "span", start: 4, end: 5, expected_text: "b", replace: "", expected_before: "🅰", change_id: "drop" },
  ];
  const request = { operations, client_request_id: "k" };
  const preview = await target.submit("preview", request);
  expect(await storedState(service, target.id)).toMatchObject({ version: 0, attempts: 0 });
  const verdict = {
    target_file_id: target.id,
    before_version: 0,
    after_version: 1,
    before_hash: hashOf("😀 ab"),
    after_hash: hashOf("😀 🅰🅰"),
    change_count: 2,
    warnings: [],
    validity: { protocol_valid: true, transaction_valid: true },
    evidence: {
      changes: [
        {
          change_id: "chg_001",
          change_index: 1,
          span_start: 2,
          span_end: 3,
          matched_chars: 1,
          replacement_chars: 2,
          matched_sha256: hashOf("a"),
          replacement_sha256: hashOf("🅰🅰"),
        },
        {
          change_id: "drop",
          change_index: 2,
          span_start: 4,
          span_end: 5,
          matched_chars: 1,
          replacement_chars: 0,
          matched_sha256: hashOf("b"),
          replacement_sha256: hashOf(""),
        },
      ],
    },
    deduplicated: false,
  };
  expect(preview).toMatchObject({ ...verdict, status: "preview" });
  expect(await target.submit("submit_operations", request)).toEqual({
    ...verdict,
    status: "accepted",
    pdcp_log_id: expect.any(String),
    changeset_id: expect.any(String),
    current_version: 1,
    current_hash: verdict.after_hash,
    client_request_id: "k",
  });
  expect(await target.log()).toMatchObject([{ runtime_version: "patchdiff-mvp-0.5.0" }]);
  expect(await target.submit("preview", request)).toMatchObject({ code: "target_version_mismatch", pdcp_log_id: null });
});

describe("the first failing check wins, is logged, and binds its key", () => {
  const absent = { edits: [{ match: "absent", replace: "" }] };
  const badHash = { ...absent, expected_current_hash: hashOf("other") };
  const badVersion = { ...badHash, expected_target_version: 1 };
  const badParent = { ...badVersion, parent_pdcp_log_id: "not an id" };
  test.each([
    ["target_encoding_invalid", { ...badParent, intent: "a\0b\uD83D" }, "protocol_validation", false, null],
    ["context_invalid", badParent, "protocol_validation", false, null],
    ["target_version_mismatch", badVersion, "precondition_guard", null, null],
    ["target_hash_mismatch", badHash, "precondition_guard", null, null],
    ["match_absent", absent, "transaction_applicability", true, false],
  ])("%s", async (code, args, validation_stage, protocol_valid, transaction_valid) => {
    const target = await newTarget(service, "text");
    const send = () => target.submit("submit_edits", { ...args, client_request_id: "k" });
    const reply = await send();
    expect(reply).toMatchObject({
      failure_reason: code,
      code,
      failure_detail: expect.stringMatching(/\. Nothing changed\. [^.]+ new client_request_id\.$/),
      current_version: 0,
      current_hash: hashOf("text"),
      validity: { protocol_valid, transaction_valid },
      diagnostic: { code, validation_stage },
    });
    expect(await send()).toEqual({ ...reply, deduplicated: true });
    expect(await target.edit("text", "\0", { client_request_id: "k" })).toMatchObject({ code: "request_key_conflict" });
    expect(await target.log()).toMatchObject([
      { pdcp_log_id: reply.pdcp_log_id, failure_reason: code, client_request_id: "k" },
      { failure_reason: "context_invalid", client_request_id: null },
    ]);
  });
});

test("a parent must be a rejected attempt of the same target, and a key belongs to one target", async () => {
  const target = await newTarget(service, "a");
  const other = await importTarget(target.agent, "a");
  const elsewhere = await other.edit("z", "", { client_request_id: "k" });
  const accepted = await target.edit("a", "b", { client_request_id: "k" });
  expect(accepted).toMatchObject({ status: "accepted", deduplicated: false });
  for (const { pdcp_log_id } of [elsewhere, accepted]) {
    const child = await target.edit("b", "c", { expected_target_version: 1, parent_pdcp_log_id: pdcp_log_id });
    expect(child).toMatchObject({ code: "context_invalid" });
  }
});

describe("faults of other editing tools", () => {
  test("line endings stay", async () => {
    const target = await newTarget(service, "w=1\r\nh=2\r\n");
    await target.edit("h=2", "h=3\nd=4");
    expect(await target.text("original_eol")).toBe("w=1\r\nh=3\r\nd=4\r\n");
  });

  test.each([
    ["a.json", '{"first": {"n": 1}}', "first"],
    ["a.md", "# First\n\nn 1\n", "# First"],
    ["a.py", "def first():\n    return 1\n", "first"],
  ])("a byte-order mark hides no symbol of %s, and survives once", async (filename, text, name) => {
    const marked = await newTarget(service, `\uFEFF${text}`, filename);
    const plain = await importTarget(marked.agent, text, filename);
    const { candidates } = await plain.call("observe_scope");
    const shifted = candidates.map((each: { scope_start: number; scope_end: number }) => ({
      ...each,
      scope_start: each.scope_start + 1,
      scope_end: each.scope_end + 1,
    }));
    expect((await marked.call("observe_scope")).candidates).toEqual(shifted);
    await marked.submitBatch(await marked.observe(name), [[{ op: "match", match: "1", replace: "2" }]]);
    expect(await marked.text("original_eol")).toBe(`\uFEFF${text.replace("1", "2")}`);
  });

  test("an invisible mismatch is named, with text that can be sent as it is", async () => {
    const target = await newTarget(service, "if ok:\n\tgo()\n");
    const [miss] = (await target.edit("if ok:\n    go()", "go()")).diagnostic.near_misses;
    expect(miss).toMatchObject({ text: "if ok:\n\tgo()", difference: expect.stringContaining("U+0009") });
    expect(await target.edit(miss.text, "go()")).toMatchObject({ after_hash: hashOf("go()\n") });
  });

  test("a 30-line match with one wrong character is found deep in a large file", async () => {
    const lines = Array.from({ length: 20_000 }, (_, at) => `  total += weigh(parcel${at}, ${at % 7});`);
    const target = await newTarget(service, lines.join("\n"));
    const meant = lines.slice(17_000, 17_030).join("\n");
    const { diagnostic } = await target.edit(meant.replace("parcel17020,", "parcel17020;"), "");
    expect(diagnostic.near_misses[0]).toMatchObject({ line: 17_001, text: meant });
  });

  test("a replacement is stored as sent", async () => {
    const special = "$& $1 $$ \\1 \\n \\u0000 `id` $(id) '); -- %s \"}] {a,b} \u2028 e\u0301 \uFFFF";
    const target = await newTarget(service, "<x>");
    await target.edit("x", special);
    expect(await storedState(service, target.id)).toMatchObject({ text: `<${special}>` });
    expect(await target.call("replay")).toMatchObject({ status: "success" });
  });

  test("the first copy is not silently chosen", async () => {
    const target = await newTarget(service, "[a]\nttl=5\n[b]\nttl=5\n");
    const candidates = [{ line: 2 }, { line: 4 }];
    expect(await target.edit("ttl=5", "ttl=9")).toMatchObject({ code: "match_ambiguous", diagnostic: { candidates } });
  });

  test("of 16 parallel edits one lands, and 15 are told why", async () => {
    const names = Array.from({ length: 16 }, (_, at) => `k${String(at + 1).padStart(2, "0")}`);
    const target = await newTarget(service, names.map((name) => `${name}=0\n`).join(""));
    const replies = await Promise.all(names.map((name) => target.edit(`${name}=0`, `${name}=1`)));
    expect(replies.filter((reply) => reply.code === "target_version_mismatch")).toHaveLength(15);
    expect(await target.text()).toBe(names.map((name, at) => `${name}=${replies[at].after_version ?? 0}\n`).join(""));
  });

  test("a stale whole file overwrites nothing", async () => {
    const target = await newTarget(service, "x=1\ny=1\n");
    await target.edit("y=1", "y=2");
    expect(await target.submit("submit_replacement", { replacement: "x=2\ny=1\n" })).toMatchObject({
      code: "target_version_mismatch",
    });
    expect(await target.text()).toBe("x=1\ny=2\n");
  });

  test("a retry without a key is refused, not written twice", async () => {
    const target = await newTarget(service, "- tea\n");
    const send = () => target.edit("- tea\n", "- tea\n- jam\n");
    expect([await send(), await send()]).toMatchObject([{ status: "accepted" }, { status: "rejected" }]);
    expect(await target.text()).toBe("- tea\n- jam\n");
  });

  test("a placeholder for most of a file is warned of, and can be undone", async () => {
    const lines = (count: number) => Array.from({ length: count }, (_, at) => `line ${at}\n`).join("");
    const { call } = await service.newAgent({ profile: "full" });
    const { target_file_id } = await call("initialize_target", {
      project: "default",
      filename: "a.txt",
      content: lines(400),
    });
    const replacement = `${lines(10)}# rest unchanged\n`;
    const reply = await call("submit_replacement", {
      target_file_id,
      intent: "Tidy",
      expected_target_version: 0,
      replacement,
    });
    expect(reply.warnings).toMatchObject([{ code: "large_shrink" }]);
    await call("revert", { changeset_ids: [reply.changeset_id], intent: "Restore" });
    expect(await call("export_target", { target_file_id })).toMatchObject({ content: lines(400) });
  });
});
