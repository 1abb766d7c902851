import { expect, test } from "vitest";
import type { Json } from "../../support/mcp-client.ts";
import { useService } from "../../support/service.ts";
import { guardsOf, hashOf, importTarget, newTarget, storedState, type TargetHandle } from "../../support/targets.ts";

const service = useService();

const SOURCE =
  "# 😀\nclass Van:\n    def load(self):\n        return 1\n\nclass Ship:\n    def load(self):\n        return 1\n";
const METHOD = "def load(self):\n        return 1";
const SHIP_LOAD = [...SOURCE].length - METHOD.length - 1;
const bump = [{ op: "match", match: "1", replace: "22" }];

const observe = (target: TargetHandle, symbol_name = "Ship.load", args: object = {}) =>
  target.call("observe_scope", { symbol_name, ...args });
const submit = (target: TargetHandle, scope: Json, operations: object[] = bump) =>
  target.submit("submit_observed_operations", { ...guardsOf(scope), observation_id: scope.observation_id, operations });

test("candidates come in document order, with filters and no observation", async () => {
  const target = await newTarget(service, SOURCE, "Fleet.PY");
  const all = await target.call("observe_scope");
  expect(all).toMatchObject({
    status: "candidates",
    language: "python",
    target_version: 0,
    total_candidates: 4,
    next_cursor: null,
  });
  expect(all.candidates.map((each: Json) => each.name)).toEqual(["Van", "load", "Ship", "load"]);
  expect(all.candidates[3]).toMatchObject({
    kind: "method",
    parent: "Ship",
    start_line: 7,
    end_line: 8,
    scope_start: SHIP_LOAD,
  });
  expect(await target.call("observe_scope", { query: "A", kind: "class" })).toMatchObject({
    candidates: [{ name: "Van" }],
  });
  expect(await service.sql("select from observations where target_file_id = $1", [target.id])).toEqual([]);
});

test("candidates page by 200", async () => {
  const target = await newTarget(service, Array.from({ length: 201 }, (_, at) => `# H${at}\n`).join(""), "a.md");
  const first = await target.call("list_scopes");
  expect([first.total_candidates, first.candidates.length]).toEqual([201, 200]);
  expect(await target.call("list_scopes", { cursor: first.next_cursor })).toMatchObject({
    candidates: [{ name: "# H200" }],
    next_cursor: null,
  });
});

test("a failed selection says what could be selected", async () => {
  const target = await newTarget(service, SOURCE, "fleet.py");
  expect(await observe(target, "Shipp")).toMatchObject({
    failure_reason: "context_invalid",
    code: "SCOPE_NOT_FOUND",
    nearest: expect.arrayContaining(["Ship"]),
  });
  expect(await observe(target, "load")).toMatchObject({
    code: "AMBIGUOUS_SCOPE_SELECTION",
    candidates: [{ parent: "Van" }, { parent: "Ship" }],
  });
  expect(await observe(target, "load#2")).toMatchObject({ scope_start: SHIP_LOAD });
});

test("plain text has no symbols, but <file> edits it", async () => {
  const target = await newTarget(service, "take 1\n");
  expect(await target.call("observe_scope")).toMatchObject({ code: "UNSUPPORTED_LANGUAGE" });
  expect(await submit(target, await observe(target, "<file>"))).toMatchObject({ after_hash: hashOf("take 22\n") });
});

test("a scope pages by offset, with absolute line starts", async () => {
  const target = await newTarget(service, SOURCE, "fleet.py");
  const first = await observe(target, "Ship.load", { max_chars: 10 });
  expect(first).toMatchObject({
    status: "observed",
    symbol: { name: "load", kind: "method", parent: "Ship" },
    observed_scope_hash: hashOf(METHOD),
    text: METHOD.slice(0, 10),
    truncated: true,
    next_offset: 10,
    next_start: SHIP_LOAD + 10,
  });
  const { observation_id } = first;
  expect(await target.call("observe_scope", { observation_id, offset: 10, include_line_starts: true })).toMatchObject({
    observation_id,
    text: METHOD.slice(10),
    truncated: false,
    line_starts: [{ line: 8, start: SHIP_LOAD + 16 }],
  });
});

test("the single form matches within its scope, takes absolute spans, and replays", async () => {
  const target = await newTarget(service, SOURCE, "fleet.py");
  const scope = await observe(target);
  const span = (start: number, end: number, more = {}) => [
    { op: "span", start, end, expected_text: "", replace: "un", ...more },
  ];
  const guards = { expected_before: " ", expected_after: "load" };
  expect(await submit(target, scope, span(SHIP_LOAD, SHIP_LOAD, guards))).toMatchObject({
    code: "OPERATION_OUTSIDE_OBSERVED_SCOPE",
  });
  expect(await submit(target, scope, span(SHIP_LOAD + 4, SHIP_LOAD + 4))).toMatchObject({
    code: "OBSERVED_INSERTION_GUARDS_REQUIRED",
  });
  expect(await submit(target, scope, [...bump, ...span(SHIP_LOAD + 4, SHIP_LOAD + 4, guards)])).toMatchObject({
    status: "accepted",
  });

  expect(await target.text()).toBe(
    `${SOURCE.slice(0, SOURCE.lastIndexOf("def"))}def unload(self):\n        return 22\n`,
  );
  expect((await target.log()).at(-1)).toMatchObject({
    protocol_version: "patchdiff-tx/2",
    runtime_version: "patchdiff-mvp-0.5.0",
  });
  expect(await target.call("replay")).toMatchObject({ status: "success" });
});

test.each<[string, (target: Awaited<ReturnType<typeof newTarget>>, scope: Json) => Promise<unknown>]>([
  [
    "UNKNOWN_OBSERVATION_ID",
    async (target, scope) => Object.assign(scope, await observe(await importTarget(target.agent, SOURCE, "b.py"))),
  ],
  ["OBSERVATION_CYCLE_MISMATCH", (target) => target.call("save")],
  ["OBSERVATION_ALREADY_CONSUMED", (target, scope) => submit(target, scope)],
  ["STALE_OBSERVATION_VERSION", (target) => target.edit("Van", "Cart")],
  [
    "OBSERVED_SCOPE_DRIFT",
    ({ id }) => service.sql("update observations set symbol_kind = 'class' where target_file_id = $1", [id]),
  ],
])("%s stops both paging and submitting", async (code, spoil) => {
  const target = await newTarget(service, SOURCE, "fleet.py");
  const scope = await observe(target);
  await spoil(target, scope);
  const before = await storedState(service, target.id);

  const page = await target.call("observe_scope", { observation_id: scope.observation_id });
  expect(page).toMatchObject({ failure_reason: "context_invalid", code });
  expect(page.failure_detail).not.toContain("client_request_id");
  expect(await submit(target, scope)).toMatchObject({
    failure_reason: "context_invalid",
    code,
    diagnostic: { validation_stage: "precondition_guard" },
  });
  expect(await storedState(service, target.id)).toEqual({ ...before, attempts: before.attempts + 1 });
});
