import { mkdtempSync, rmSync } from "node:fs";
import { get } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text as textOf } from "node:stream/consumers";
import { inspectRoutes } from "hono/dev";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { sha256 } from "../../../src/core/text/hash.ts";
import { app } from "../../../src/http/app.ts";
import { built } from "../../cli/support.ts";
import { runCommand } from "../../releases/release.ts";
import type { Connection, Json } from "../../support/mcp-client.ts";
import { commit, rowsOf } from "../../support/operations.ts";
import { type Agent, useService } from "../../support/service.ts";
import { sessionCookie } from "../../support/session.ts";
import { stager } from "../../support/staging.ts";
import { type File, ROUTE_ROWS, ROUTES_WITHOUT_ROWS, type RouteCall, TOOL_ROWS } from "./scope-rows.ts";

const service = useService();
const ROUTES = inspectRoutes(app).flatMap(({ method, path, isMiddleware }) =>
  isMiddleware ? [] : `${method} ${path}`,
);
/** Every text, intent, path and project that a key must not learn has this in it. */
const HIDDEN = "classified";
const SUCCESSES = ["ok", "accepted", "preview", "saved", "success", "candidates", "observed", "observed_batch"];

type Holder = Connection & { key: string; key_id: string; cookie: string };

async function holder(tenantId: string, attributes: object): Promise<Holder> {
  const issued = await service.createKey(tenantId, { profile: "full", ...attributes });
  return { ...issued, cookie: await sessionCookie(service, issued.key), ...(await service.connect(issued.key)) };
}

/** A file with an edit in its history, an open observation and an open bundle. */
async function makeFile(
  owner: Connection & { key: string },
  project: string | undefined,
  path: string,
  mark = HIDDEN,
  branch?: string,
): Promise<File> {
  const content = `def run():\n    return 1  # ${mark} first\n\ndef ${mark}_symbol():\n    pass\n`;
  if (branch) await commit(owner, [{ path, content }], { project, branch });
  const { target_file_id } = branch
    ? (await owner.call("history", { project, branch })).changes[0].files[0]
    : await owner.call("initialize_target", { project, filename: path, content });
  const edits = [{ match: "first", replace: `${mark} ${target_file_id.slice(-6)}`, rationale: mark }];
  const edit = await owner.call("submit_edits", { target_file_id, intent: mark, expected_target_version: 0, edits });
  const single = await owner.call("observe_scope", { target_file_id, symbol_name: "run" });
  const bundle = await owner.call("observe_scopes", { target_file_id, selections: [{ symbol_name: "run" }] });
  const binary = Buffer.from(`\0${mark} ${target_file_id}`);
  const staging = stager(service, owner.key, project);
  const { list } = await staging.stage({ [`${path}.bin`]: binary }, { [`${path}.bin`]: { rev: null } });
  // Only beside a file that is as secret as its path.
  if (project && path.includes(HIDDEN) === (mark === HIDDEN))
    await staging.land([list], { branch: branch ?? "main", intent: mark });
  const [opened] = await service.sql(
    `select split_part(store, '/', 2) as "branchId", position from branches
      where store = (select project from cloud_target_files where target_file_id = $1)`,
    [target_file_id],
  );
  const [ran] = await service.sql(
    `insert into check_runs (tenant_id, project, source, position, name, paths, command, state, output, finished_at)
     select tenant_id, main_of(project), project, 0, '', '{}', path, 'passed', current_content, now()
       from cloud_target_files where target_file_id = $1 and project is not null returning run_id::int as "runId"`,
    [target_file_id],
  );
  return {
    ...opened,
    ...ran,
    project,
    branch,
    path,
    id: target_file_id,
    version: 1,
    hash: edit.after_hash,
    rev: `1-${edit.after_hash.slice(0, 8)}`,
    chunk: sha256(binary),
    list,
    changesetId: edit.changeset_id,
    observationId: single.observation_id,
    bundle: { id: bundle.observation_bundle_id, observationId: bundle.scopes[0].observation_id },
  };
}

/** `status` is a tool's status, or an HTTP status. */
type Answer = { sent: string; status: string | number; text: string };

async function callTool(caller: Connection, tool: string, args: Json): Promise<Answer> {
  const sent = `${tool} ${JSON.stringify(args)}`;
  return caller.call(tool, args).then(
    (reply) => ({ sent, status: reply.status, text: JSON.stringify(reply) }),
    (error) => ({ sent, status: error.code, text: String(error) }),
  );
}

/** Unlike a WebSocket client, it gives a refusal's status and text. */
function openSocket(key: string, url: string): Promise<Answer> {
  const handshake = { "sec-websocket-version": "13", "sec-websocket-key": btoa("sixteen byte key") };
  const headers = { authorization: `Bearer ${key}`, connection: "Upgrade", upgrade: "websocket", ...handshake };
  return new Promise((resolve, reject) => {
    get(service.url + url, { headers, agent: false })
      .on("upgrade", (_response, socket) => {
        socket.destroy();
        resolve({ sent: url, status: 101, text: "" });
      })
      .on("response", async (reply) => resolve({ sent: url, status: reply.statusCode ?? 0, text: await textOf(reply) }))
      .on("error", reject);
  });
}

async function callRoute({ key, cookie }: Holder, route: string, call: RouteCall): Promise<Answer> {
  const { url, json, form, socket } = call;
  if (socket) return openSocket(key, url);
  const credential: Record<string, string> = url.startsWith("/console")
    ? { cookie, origin: service.url }
    : { authorization: `Bearer ${key}` };
  const body = form ? new URLSearchParams(form) : JSON.stringify(json);
  const method = route.split(" ")[0];
  const response = await fetch(service.url + url, { method, headers: credential, body, redirect: "manual" });
  return { sent: `${method} ${url} ${body}`, status: response.status, text: await response.text() };
}

const ROWS = [
  ...Object.entries(TOOL_ROWS).map(([name, { writes, users, calls }]) => ({
    name,
    users,
    writes,
    needsBranch: false,
    stages: false,
    requests: (caller: Holder, file: File) => calls(file).map((args) => () => callTool(caller, name, args)),
  })),
  ...Object.entries(ROUTE_ROWS).map(([name, { writes, users, needsBranch, stages, calls }]) => ({
    stages,
    name,
    users,
    writes,
    needsBranch,
    requests: (caller: Holder, file: File) => calls(file).map((call) => () => callRoute(caller, name, call)),
  })),
];

const succeeded = ({ status }: Answer) => (typeof status === "number" ? status < 400 : SUCCESSES.includes(status));

/** What the answer says of the files, beyond what the request itself named. */
function leaksIn({ sent, text }: Answer, files: File[]): string[] {
  const names = files.flatMap((file) => [file.path, file.project ?? ""]).filter((name) => name && sent.includes(name));
  const rest = names.reduce((left, name) => left.replaceAll(name, "").replaceAll(encodeURIComponent(name), ""), text);
  const facts = files.flatMap((file) => [
    file.id,
    file.rev,
    file.hash,
    file.chunk,
    file.changesetId,
    file.observationId,
  ]);
  return [
    ...(rest.includes(HIDDEN) ? [HIDDEN] : []),
    ...facts.filter((fact) => rest.includes(fact) && !sent.includes(fact)),
  ];
}

async function storedData(tenantId: string) {
  const { api_keys: _lastUse, ...rows } = await rowsOf(service, tenantId);
  // A push of another key's list is logged as rejected, with nothing but what was sent.
  const changesets = await service.sql(
    `select c::text from changesets c where tenant_id = $1
        and (code = 'content_missing' and key_id in (select key_id from api_keys where name = 'prefixed')) is not true
      order by 1`,
    [tenantId],
  );
  return { ...rows, changesets };
}

test("every tool and route has a row", async () => {
  const { tools } = await (await service.newAgent({ profile: "full" })).client.listTools();
  expect(tools.map(({ name }) => name.replace("patchdiff_", "")).sort()).toEqual(Object.keys(TOOL_ROWS).sort());
  const routes = new Set(ROUTES.filter((route) => !route.includes(" /admin/")));
  expect([...routes].sort()).toEqual([...Object.keys(ROUTE_ROWS), ...ROUTES_WITHOUT_ROWS].sort());
});

describe("keys that must not reach a file", () => {
  let tenantId: string;
  let keys: Record<
    | "owner"
    | "revoked"
    | "expired"
    | "readOnly"
    | "project"
    | "path"
    | "branchesOnly"
    | "runner"
    | "siteRunner"
    | "mirror",
    Holder
  >;
  let files: Record<"besidePrefix" | "otherProject" | "noProject" | "onBranch", File>;

  beforeAll(async () => {
    tenantId = await service.createTenant();
    const make = (attributes: object = {}) => holder(tenantId, attributes);
    keys = {
      owner: await make({ name: "owner" }),
      revoked: await make(),
      expired: await make({ expires_at: "2999-01-01T00:00:00Z" }),
      readOnly: await make({ read_only: true }),
      project: await make({ project: "site" }),
      path: await make({ path_prefix: "src" }),
      branchesOnly: await make({ name: "bot", branches_only: true }),
      runner: await make({ runner: true }),
      mirror: await make({ mirror: true }),
      siteRunner: await make({ runner: true, project: "site" }),
    };
    // Both have been used, so the Worker has them in its cache.
    await service.admin("DELETE", `/admin/tenants/${tenantId}/keys/${keys.revoked.key_id}`);
    await service.sql("update api_keys set expires_at = now() where key_id = $1", [keys.expired.key_id]);
    await makeFile(keys.owner, "app", "src/open.py", "open");
    await makeFile(keys.owner, "site", "open.py", "open");
    files = {
      besidePrefix: await makeFile(keys.owner, "app", `src2/${HIDDEN}-a.py`),
      otherProject: await makeFile(keys.owner, `${HIDDEN}-project`, `lib/${HIDDEN}-b.py`),
      noProject: await makeFile(keys.owner, undefined, `src/${HIDDEN}-c.py`),
      onBranch: await makeFile(keys.owner, "app", `src2/${HIDDEN}-d.py`, HIDDEN, "work"),
    };
  });

  test.each(ROWS)("$name", async ({ name, writes, users, needsBranch, stages, requests }) => {
    const answers = (caller: Holder, file: File) => Promise.all(requests(caller, file).map((send) => send()));
    const all = Object.values(files);
    // A new key each time, since it sees its own attempts. It must not see those of the rows before.
    const prefixed = await holder(tenantId, { name: "prefixed", path_prefix: "src" });
    const before = await storedData(tenantId);

    for (const caller of [keys.revoked, keys.expired]) {
      for (const answer of await answers(caller, files.besidePrefix)) {
        expect(answer.status, answer.sent).toBe(name.includes("/console") ? 403 : 401);
        expect(leaksIn(answer, all), answer.sent).toEqual([]);
      }
    }
    const outsiders: [Holder, File[]][] = [
      // A new tenant each time, since its own log keeps the names that it tried.
      [await holder(await service.createTenant(), {}), [files.besidePrefix]],
      [await holder(await service.createTenant(), {}), [files.onBranch]],
      [prefixed, all],
      [keys.project, [files.besidePrefix, files.otherProject, files.onBranch]],
    ];
    if (users === "runner" || users === "mirror") {
      outsiders.push([await holder(await service.createTenant(), { [users]: true }), all]);
      outsiders.push([keys.siteRunner, all], [keys.owner, all]);
    }
    for (const [caller, wanted] of outsiders) {
      for (const answer of (await Promise.all(wanted.map((file) => answers(caller, file)))).flat()) {
        expect(leaksIn(answer, all), `${answer.sent}\n${answer.text}`).toEqual([]);
        expect(answer.status, answer.sent).not.toBeOneOf(["failed", 401, 500, 503]);
      }
    }
    if (writes) {
      for (const caller of users === "runner" || stages ? [keys.readOnly] : [keys.readOnly, keys.runner]) {
        for (const answer of await answers(caller, needsBranch ? files.onBranch : files.besidePrefix))
          expect(succeeded(answer), answer.sent).toBe(false);
      }
    }
    expect(await storedData(tenantId)).toEqual(before);

    // It may open a branch of its own, which is gone again before the next row.
    const ofOthers = () =>
      service.sql(
        `select t::text from cloud_target_files t where tenant_id = $1
            and not exists (select from branches where store = t.project and key_name = 'bot') order by 1`,
        [tenantId],
      );
    const untouched = await ofOthers();
    for (const file of [
      files.besidePrefix,
      { ...files.besidePrefix, branch: "main" },
      files.onBranch,
      files.noProject,
    ]) {
      await answers(keys.branchesOnly, file);
    }
    expect(await ofOthers()).toEqual(untouched);
    await keys.branchesOnly.call("branch", { action: "discard", project: "app" });

    // The row is a real way in: it works for a key with the right.
    const [first] = requests(
      keys[users ?? (writes ? "path" : "readOnly")],
      await makeFile(keys.owner, "app", `src/${crypto.randomUUID()}.py`, "open", needsBranch ? "inside" : undefined),
    );
    const allowed = (await first?.()) as Answer;
    expect(succeeded(allowed), `${allowed.sent}\n${allowed.text}`).toBe(true);
  });

  test("no key opens the admin API", async () => {
    const before = await storedData(tenantId);
    const ids: Json = { tenant_id: tenantId, key_id: keys.owner.key_id, target_file_id: files.noProject.id };
    const holders = [...Object.values(keys), await holder(await service.createTenant(), {})];
    for (const route of ROUTES.filter((each) => each.includes(" /admin/"))) {
      const url = route.replace(/^\w+ /, "").replace(/:(\w+)/g, (_, name) => ids[name]);
      for (const each of holders) expect((await callRoute(each, route, { url })).status, route).toBe(401);
    }
    expect(await storedData(tenantId)).toEqual(before);
  });
});

describe("history that crosses the edge of a prefix", () => {
  let owner: Agent;
  let scoped: Holder;
  let inside: File;
  let outside: File[];
  let crossing: string[];
  let rejections: string[];

  beforeAll(async () => {
    owner = await service.newAgent({ profile: "full", name: "owner" });
    scoped = await holder(owner.tenantId, { project: "default", path_prefix: "src" });
    inside = await makeFile(owner, "default", "src/open.py", "open");
    const [beside, leaving] = [
      await makeFile(owner, "default", `${HIDDEN}/beside.py`),
      await makeFile(owner, "default", "src/left.py"),
    ];
    const wide = async (...files: object[]) => commit(owner, files, { intent: HIDDEN });
    const created = await wide({ path: `${HIDDEN}/old.py`, content: "text\n" });
    const edits = [{ match: "pass", replace: "return" }];
    const changes = [
      created,
      await wide({ path: `${HIDDEN}/old.py`, rev: created.files[0].rev, move_to: "src/arrived.py" }),
      await wide({ path: leaving.path, rev: leaving.rev, move_to: `${HIDDEN}/left.py` }),
      await wide(...[inside, beside].map(({ path, rev }) => ({ path, rev, edits }))),
    ];
    crossing = changes.map((change) => change.changeset_id);
    outside = [beside, leaving];
    // The owner is told where the file went, and of a like name outside.
    rejections = [];
    for (const path of [leaving.path, "src/beside.py"]) {
      const reply = await owner.call("commit", { intent: "Edit", files: [{ path, rev: leaving.rev, edits }] });
      expect(JSON.stringify(reply)).toContain(HIDDEN);
      rejections.push(reply.changeset_id);
    }
  });

  test("shows only the inside, by every way to read it", async () => {
    const [arrived] = (await scoped.call("history", { path: "src/arrived.py" })).changes[0].files;
    const views = [
      { ...inside, path: "src/left.py" },
      { ...inside, ...arrived, id: arrived.target_file_id },
      ...[...crossing, ...rejections].map((changesetId) => ({ ...inside, changesetId })),
    ];
    for (const { requests } of ROWS.filter(({ writes }) => !writes)) {
      for (const answer of await Promise.all(views.flatMap((view) => requests(scoped, view)).map((send) => send()))) {
        expect(leaksIn(answer, outside), `${answer.sent}\n${answer.text}`).toEqual([]);
      }
    }
    const mixed = await scoped.call("history", { changeset_id: crossing.at(-1) });
    expect(mixed).toMatchObject({
      changes: [{ intent: null, files: [{ path: inside.path }] }],
      diff: expect.stringContaining("+    return"),
    });
  });

  test("cannot be reverted, and no file can be moved or observed across the edge", async () => {
    const before = await storedData(owner.tenantId);
    for (const id of crossing) {
      const answer = await callTool(scoped, "revert", { intent: "Undo", changeset_ids: [id] });
      expect([succeeded(answer), leaksIn(answer, outside)], answer.text).toEqual([false, []]);
    }
    const move = { path: inside.path, rev: inside.rev, move_to: "out.py" };
    expect(await scoped.call("commit", { intent: "Move", files: [move] })).toMatchObject({ code: "outside_key_scope" });
    const page = { target_file_id: inside.id, observation_id: outside[0]?.observationId };
    expect(await scoped.call("observe_scope", page)).toMatchObject({ code: "UNKNOWN_OBSERVATION_ID" });
    expect(await storedData(owner.tenantId)).toEqual(before);
  });
});

/** A step moves the file, sets its second line, deletes it, or reverts an earlier step. */
type Move = { to?: string; line?: string; delete?: true; revert?: number };
const secret = { line: HIDDEN };
const plain = { line: "plain" };
const [inward, outward] = [{ to: "src" }, { to: "out" }];

describe.each<[string, Move[]]>([
  ["edited, then moved in", [{ ...outward, ...secret }, plain, inward]],
  [
    "edited and moved in by one commit",
    [
      { ...outward, ...secret },
      { ...inward, ...plain },
    ],
  ],
  ["that went in, out and in again", [{ ...outward, line: "first" }, inward, outward, secret, plain, inward]],
  [
    "edited on its way out and on its way back",
    [
      { ...inward, line: "first" },
      { ...outward, ...secret },
      { ...inward, ...plain },
    ],
  ],
])("a file %s", (_name, moves) => {
  let file: Awaited<ReturnType<typeof travelled>>;
  beforeAll(async () => {
    file = await travelled(moves);
  });

  test("shows none of its earlier text, by any tool or route", async () => {
    const { owner, scoped, hidden, head, views } = file;
    // The owner's rejection at an old rev quotes that text, and is stored.
    const edits = [{ match: "return 1  # classifeid", replace: "" }];
    const stale = await owner.call("commit", { intent: "Edit", files: [{ path: head.path, rev: hidden.rev, edits }] });
    expect(JSON.stringify(stale)).toContain(HIDDEN);

    await expectNothingHidden(scoped, hidden, [...views, { ...head, changesetId: stale.changeset_id }], false);
    await expectNothingHidden(scoped, hidden, [hidden], true);
    const resent = await scoped.call("submit_edits", file.missed);
    expect([resent.code, JSON.stringify(resent).includes(HIDDEN)]).toEqual(["request_key_conflict", false]);
  });

  test("says why", async () => {
    const { scoped, hidden, head } = file;
    const { path, rev } = hidden;
    const answers = [
      (await scoped.call("read", { files: [{ path, rev }] })).files[0],
      await scoped.call("history", { path, since_rev: rev }),
      await scoped.call("history", { changeset_id: hidden.changesetId }),
      await scoped.call("commit", { intent: "Edit", files: [{ path, rev, content: "" }] }),
      await scoped.call("replay", { target_file_id: head.id }),
    ];
    expect(answers.map(({ code }) => code)).toEqual(answers.map(() => "outside_key_scope"));
  });

  test("has a history from its arrival on, and replays for the owner", async () => {
    const { owner, scoped, head } = file;
    const { path, rev } = head;
    const edited = await commit(scoped, [{ path, rev, edits: [{ match: "plain", replace: "mine" }] }]);
    const rebased = await commit(scoped, [{ path, rev, edits: [{ match: "run", replace: "go" }] }]);
    expect(rebased.files[0].merged_diff).toContain("mine");
    expect((await scoped.call("read", { files: [{ path, rev }] })).files[0].text).toBe(textWith("plain"));
    const undone = await scoped.call("revert", { intent: "Undo", changeset_ids: [edited.changeset_id] });
    expect(undone.status).toBe("accepted");
    expect(await owner.call("replay", { target_file_id: head.id })).toMatchObject({ status: "success" });

    const { records, next_cursor } = await historyFor(scoped);
    const import_text = textWith("plain").replace("run", "go");
    const version = Number.parseInt(undone.files[0].rev, 10);
    expect(next_cursor).toBeNull();
    expect(
      records.filter((record: Json) => record.type === "entry" || record.target_file_id === head.id),
    ).toMatchObject([
      { version, import_version: version, import_text, import_hash: sha256(import_text), history_withheld: true },
    ]);
  });
});

test("verify passes for a key from which a history is withheld", async () => {
  const { scoped } = await travelled([{ ...outward, ...secret }, plain, inward, { line: "later" }]);
  const dir = mkdtempSync(join(tmpdir(), "patchdiff-test-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const env = { PATCHDIFF_URL: service.url, PATCHDIFF_API_KEY: scoped.key };
  expect(await runCommand(built, dir, env, "verify")).toMatchObject({ exit: 0, targets: 1, transactions: 0 });
});

test("a file that comes back as it left keeps all its history", async () => {
  const { scoped, views } = await travelled([{ ...inward, line: "first" }, plain, outward, inward]);
  const [{ path, rev }] = views;
  expect((await scoped.call("read", { files: [{ path, rev }] })).files[0].text).toBe(textWith("first"));
  const { records } = await historyFor(scoped);
  expect(records).toMatchObject([{ version: 1 }, { type: "entry" }]);
  expect(records[0]).not.toHaveProperty("history_withheld");
});

test("a revert that moves a deleted file back in brings none of its text along", async () => {
  const { scoped, hidden, views } = await travelled([
    { ...inward, ...plain },
    outward,
    secret,
    { delete: true },
    { revert: 1 },
  ]);
  await expectNothingHidden(scoped, hidden, views, false);
});

const textWith = (line: string) => `def run():\n    return 1  # ${line}\n`;

async function historyFor(holder: Holder) {
  return JSON.parse((await callRoute(holder, "GET", { url: "/v1/projects/default/history" })).text);
}

/** `views` names the file after each move, and `hidden` at its secret version, always by its path in the prefix. */
async function travelled(moves: Move[]) {
  const owner = await service.newAgent({ profile: "full", name: "owner" });
  const scoped = await holder(owner.tenantId, { project: "default", path_prefix: "src" });
  const views: File[] = [];
  let at: { path: string; rev: string } | undefined;
  let hidden: File | undefined;
  let missed: Json;
  for (const { to, line, revert, ...rest } of moves) {
    const [path, content] = [to && `${to}/file.py`, line && textWith(line)];
    const reply: Json =
      revert === undefined
        ? await commit(owner, [at ? { ...at, ...rest, move_to: path, content } : { path, content }])
        : await owner.call("revert", { intent: "Undo", changeset_ids: [views[revert].changesetId] });
    at = { path: reply.files[0].path, rev: reply.files[0].rev };
    const [{ id, version, hash }] = await service.sql(
      "select target_file_id as id, version, current_hash as hash from cloud_target_files where tenant_id = $1",
      [owner.tenantId],
    );
    const view = {
      project: "default",
      path: "src/file.py",
      rev: at.rev,
      id,
      version,
      hash,
      changesetId: reply.changeset_id,
    };
    const observed = await owner.call("observe_scope", { target_file_id: id, symbol_name: "run" });
    const { observation_id: observationId = crypto.randomUUID() } = observed;
    views.push({ ...view, observationId, bundle: { id: crypto.randomUUID(), observationId } });
    if (line !== HIDDEN) continue;
    hidden = views.at(-1);
    await owner.call("save", { target_file_id: id });
    const edits = [{ match: "return 1  # classifeid", replace: "" }];
    missed = { target_file_id: id, intent: "Miss", client_request_id: "k", expected_target_version: version, edits };
    const rejected = await owner.call("submit_edits", missed);
    expect(JSON.stringify(rejected)).toContain(HIDDEN);
    views.push({ ...(hidden as File), changesetId: rejected.changeset_id });
  }
  return { owner, scoped, views, missed, hidden: hidden as File, head: views.at(-1) as File };
}

async function expectNothingHidden(caller: Holder, hidden: File, views: File[], writing: boolean) {
  const sends = ROWS.filter(({ writes = false }) => writes === writing).flatMap(({ requests }) =>
    views.flatMap((view) => requests(caller, view)),
  );
  for (const { sent, status, text } of await Promise.all(sends.map((send) => send()))) {
    expect(text, sent).not.toContain(HIDDEN);
    if (!sent.includes(hidden.hash.slice(0, 8))) expect(text, sent).not.toContain(hidden.hash.slice(0, 8));
    expect(status, `${sent}\n${text}`).not.toBeOneOf(["failed", 401, 500, 503]);
  }
}

test("keys are listed with their last use, and without their secret or its hash", async () => {
  const tenantId = await service.createTenant();
  const idle = await service.createKey(tenantId, { name: "idle", read_only: true, path_prefix: "src/" });
  const startedAt = Date.now();
  await (await holder(tenantId, { name: "used" })).call("search");
  const { keys } = (await service.admin("GET", `/admin/tenants/${tenantId}/keys`)).body;
  expect(keys).toMatchObject([
    { name: "idle", read_only: true, path_prefix: "src", last_used_at: null },
    { name: "used" },
  ]);
  expect(Date.parse(keys[1].last_used_at)).toBeGreaterThanOrEqual(startedAt);
  expect(JSON.stringify(keys)).not.toMatch(new RegExp(`${idle.key}|[0-9a-f]{64}`));
});
