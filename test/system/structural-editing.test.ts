import { describe, expect, test } from "vitest";
import { FIVE_FILE_TASK, selectionsOf } from "../support/five-file-task.ts";
import type { Json } from "../support/mcp-client.ts";
import { useService } from "../support/service.ts";
import { FULL, groupsOf, guardsOf, importTarget, targetVia } from "../support/targets.ts";

// Keys that name no mode get this one.
const service = useService({ responseMode: "compact" });

/** An operator who imports and exports, and an editor of the same tenant with a narrower key. */
async function operatorAndEditor(attributes: object) {
  const operator = await service.newAgent({ ...FULL, response_mode: "detailed" });
  const { key } = await service.createKey(operator.tenantId, attributes);
  return { operator, editor: await service.connect(key) };
}

const TEAMS = ["api", "etl", "ui"];
const HEADINGS = ["## Deploy", "## Rollback", "## Verification"];
const EXAMPLES = [
  {
    filename: "quotas.py",
    content_type: "text/x-python",
    text: (line: string) => TEAMS.map((team) => `def ${team}_quota():\n    ${line}\n`).join("\n"),
    selections: TEAMS.map((team) => ({ symbol_name: `${team}_quota`, kind: "function" })),
    change: { match: "return 100", replace: "return 200" },
  },
  {
    filename: "quotas.json",
    content_type: "application/json",
    text: (pair: string) =>
      `${JSON.stringify({ tenants: TEAMS.map((id) => ({ id, ...JSON.parse(`{${pair}}`) })) }, null, 2)}\n`,
    selections: TEAMS.map((team) => ({ symbol_name: `tenants[${team}]` })),
    change: { match: '"quota": 100', replace: '"quota": 200' },
  },
  {
    filename: "release.md",
    content_type: "text/markdown",
    text: (line: string) => `# Release\n${HEADINGS.map((heading) => `\n${heading}\n${line}\n`).join("")}`,
    selections: HEADINGS.map((symbol_name) => ({ symbol_name })),
    change: { match: "state: old", replace: "state: ready" },
  },
];

describe.each([
  ["full", "detailed"],
  ["full", "compact"],
  ["observed", "detailed"],
  ["observed", "compact"],
])("a %s key in %s mode", (profile, response_mode) => {
  test.each(EXAMPLES)("edits three scopes of $filename at once", async ({ text, selections, change, ...file }) => {
    const { operator, editor } = await operatorAndEditor({ profile, response_mode });
    const { target_file_id } = await operator.call("initialize_target", { ...file, content: text(change.match) });
    const target = targetVia(editor, target_file_id);

    const bundle = await target.call("observe_scope", { selections });
    expect(bundle.status).toBe("observed_batch");
    const reply = await target.submitBatch(
      bundle,
      selections.map(() => [{ op: "match", ...change }]),
    );
    expect(reply).toMatchObject({ status: "accepted", after_version: 1, group_count: 3 });
    expect("evidence" in reply).toBe(response_mode === "detailed");
    expect(await target.call("save")).toMatchObject({ status: "saved" });
    expect(await target.call("replay")).toMatchObject({ materialized_state_matches: true });
    expect(await targetVia(operator, target_file_id).text()).toBe(text(change.replace));
  });
});

test("20 scopes in five files take 20 editing calls, and end byte for byte as expected", async () => {
  const { operator, editor } = await operatorAndEditor({ profile: "observed" });
  const statuses: string[] = [];
  const counted = {
    call: async (tool: string, args?: Record<string, unknown>) => {
      const reply = await editor.call(tool, args);
      statuses.push(reply.status);
      return reply;
    },
  };
  for (const file of FIVE_FILE_TASK) {
    const imported = await importTarget(operator, file.content, file.path);
    const target = targetVia(counted, imported.id);
    const bundle = await target.call("observe_scope", { selections: selectionsOf(file) });
    await target.submitBatch(
      bundle,
      file.edits.map(({ match, replace }) => [{ op: "match", match, replace }]),
    );
    await target.call("save");
    await target.call("replay");
    expect(await imported.text("original_eol")).toBe(file.expected);
  }
  expect(FIVE_FILE_TASK.flatMap((file) => file.edits)).toHaveLength(20);
  expect(statuses).toEqual(Array(5).fill(["observed_batch", "accepted", "saved", "success"]).flat());
});

const [PYTHON] = EXAMPLES;
const RAISE = [{ op: "match", ...PYTHON.change }];
const without = (value: object, names: string[]) =>
  Object.fromEntries(Object.entries(value).filter(([name]) => !names.includes(name)));

test("compact replies leave out exactly what they say, and failures and single scopes nothing", async () => {
  const { operator, editor } = await operatorAndEditor(FULL);
  const detailed = await importTarget(operator, PYTHON.text("return 100"), PYTHON.filename);
  const compact = targetVia(editor, detailed.id);
  const both = async (args: object): Promise<Json[]> => {
    const replies = [await detailed.call("observe_scope", args), await compact.call("observe_scope", args)];
    return JSON.parse(JSON.stringify(replies).replace(/"observation(_bundle)?_id":"[^"]+",/g, ""));
  };
  for (const [list, args, omitted] of [
    ["candidates", {}, ["signature", "scope_start", "scope_end"]],
    [
      "scopes",
      { selections: PYTHON.selections, include_line_starts: true },
      ["start_line", "end_line", "max_chars", "start", "end", "next_start"],
    ],
  ] as [string, object, string[]][]) {
    const [long, short] = await both(args);
    const presentation = { mode: "compact", omitted: omitted.map((name) => `${list}[].${name}`) };
    expect(short).toEqual({ ...long, [list]: long[list].map((item: object) => without(item, omitted)), presentation });
  }
  for (const symbol_name of ["api_quota", "missing"]) {
    const [long, short] = await both({ symbol_name });
    expect(short).toEqual(long);
  }

  const bundle = await compact.observe("api_quota");
  const short = await compact.submitBatch(bundle, [RAISE], { client_request_id: "k" });
  const long = await detailed.submitBatch(bundle, [RAISE], { client_request_id: "k" });
  const presentation = { mode: "compact", omitted: ["evidence", "groups"] };
  expect(short).toEqual({ ...without(long, presentation.omitted), deduplicated: false, presentation });
});

test("an observed_v2 key lists, observes, pages and commits with the snapshot that it was given", async () => {
  const { operator, editor } = await operatorAndEditor({ profile: "observed_v2", response_mode: "detailed" });
  const imported = await importTarget(operator, PYTHON.text("return 100"), PYTHON.filename);
  const target = targetVia(editor, imported.id);
  const { candidates } = await target.call("list_scopes", { query: "QUOTA" });
  const selections = candidates.map(({ name }: Json) => ({ symbol_name: name }));
  const bundle = await target.call("observe_scopes", { selections, max_chars: 8 });
  const { snapshot, observation_bundle_id, scopes } = bundle;
  expect(snapshot).toEqual({ target_file_id: target.id, ...guardsOf(bundle), observation_bundle_id });

  const start = scopes[1].scope_start + scopes[1].next_offset;
  const rest = await target.call("read_target", { start, length: scopes[1].scope_end - start });
  expect(scopes[1].text + rest.text).toBe("def etl_quota():\n    return 100");

  const commit = (client_request_id: string) =>
    editor.call("commit_bundle", {
      snapshot,
      intent: "Raise",
      groups: groupsOf(bundle, [RAISE, RAISE, RAISE]),
      client_request_id,
    });
  const reply = await commit("k");
  expect(reply).toMatchObject({ status: "accepted", presentation: { mode: "compact" } });
  expect(await commit("k")).toEqual({ ...reply, deduplicated: true });
  expect(await commit("other")).toMatchObject({ code: "BUNDLE_VERSION_MISMATCH" });
  expect(await imported.text()).toBe(PYTHON.text("return 200"));
});
