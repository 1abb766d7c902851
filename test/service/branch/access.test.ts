import { describe, expect, test } from "vitest";
import { tablesHolding } from "../../support/operations.ts";
import { useService } from "../../support/service.ts";
import { newProject, swap } from "../project/support.ts";
import { onBranch } from "./support.ts";

const service = useService();
const FILES = { "pub/a.txt": "a\n", "private/s.txt": "secret\n" };

async function start() {
  const project = await newProject(service, FILES);
  const ann = onBranch(await project.rival({ name: "ann" }), "anns");
  await ann.edit("pub/a.txt", swap("a", "ann"));
  const idOn = async (branch: string) =>
    (await project.call("history", { branch, path: "pub/a.txt" })).changes[0].files[0].target_file_id;
  return { project, ann, ids: { main: await idOn("main"), anns: await idOn("anns") }, idOn };
}

/** Every target tool that writes, as a call on one target at its current version. */
async function targetWrites(editor, target_file_id: string) {
  const { version, current_hash } = await editor.call("read_target", { target_file_id });
  const guards = { target_file_id, expected_target_version: version, expected_current_hash: current_hash };
  const envelope = { ...guards, intent: "Write" };
  const operations = [{ op: "match", match: "\n", replace: "!\n" }];
  const { observation_id } = await editor.call("observe_scope", { target_file_id, symbol_name: "<file>" });
  const bundle = await editor.call("observe_scopes", { target_file_id, selections: [{ symbol_name: "<file>" }] });
  const groups = [{ observation_id: bundle.scopes[0].observation_id, operations }];
  return Object.entries({
    submit_edits: { ...envelope, edits: [swap("\n", "!\n")] },
    submit_operations: { ...envelope, operations },
    submit_replacement: { ...envelope, replacement: "x" },
    submit_observed_operations: { ...envelope, observation_id, operations },
    commit_bundle: { snapshot: bundle.snapshot, intent: "Write", groups, client_request_id: crypto.randomUUID() },
    save: guards,
  });
}

async function expectRefused(editor, target_file_id: string, code: string) {
  for (const [tool, args] of await targetWrites(editor, target_file_id)) {
    expect(await editor.call(tool, args), tool).toMatchObject({ code });
  }
}

describe("a branches_only key", () => {
  const attributes = { name: "bot", branches_only: true, profile: "full" };

  test("changes main by no tool, and another key's branch by none", async () => {
    const { project, ann, ids } = await start();
    const bot = await project.rival(attributes);
    const file = [{ path: "new.txt", content: "x\n" }];
    expect(await bot.commit(file, { branch: "main" })).toMatchObject({ code: "branch_required" });
    expect(await bot.revert([project.created.changeset_id], { branch: "main" })).toMatchObject({
      code: "branch_required",
    });
    expect(await bot.revert([project.created.changeset_id])).toMatchObject({ code: "invalid_argument" });
    for (const where of [{ project: "default" }, {}]) {
      expect(await bot.call("initialize_target", { filename: "x", content: "x", ...where })).toMatchObject({
        code: "branch_required",
      });
    }
    await expectRefused(bot, ids.main, "branch_required");

    expect(await bot.commit(file, { branch: "anns" })).toMatchObject({ code: "branch_not_yours" });
    for (const action of ["update", "merge", "discard"]) {
      expect(await bot.call("branch", { action, branch: "anns" })).toMatchObject({ code: "branch_not_yours" });
    }
    await expectRefused(bot, ids.anns, "branch_not_yours");
    expect(await project.call("search")).toMatchObject({ position: 1 });
    expect(await ann.act("diff")).toMatchObject({ position: 2, state: "open" });
  });

  test("uses the target tools on its own branch's files, until that closes", async () => {
    const { project, idOn } = await start();
    const bot = await project.rival(attributes);
    const own = onBranch(bot, undefined);
    await project.edit("pub/a.txt", swap("a", "b"));
    await own.edit("pub/a.txt", swap("b", "bot"));
    await own.act("merge");
    const target_file_id = await idOn("bot");
    const [[tool, args]] = await targetWrites(bot, target_file_id);
    expect(await bot.call(tool, args)).toMatchObject({ status: "accepted", after_version: 3 });
    expect(await own.act("diff")).toMatchObject({ state: "open", position: 4 });
    expect(await own.text("pub/a.txt")).toBe("bot!\n");
    expect(await project.text("pub/a.txt")).toBe("b\n");
    expect(await bot.call("replay", { target_file_id })).toMatchObject({ status: "success", reconstructed_version: 3 });

    await own.act("discard");
    await expectRefused(bot, target_file_id, "branch_closed");
    await expectRefused(await project.rival({ profile: "full" }), target_file_id, "branch_closed");
  });

  test.each(["main", "my agent"])("cannot be named %j", async (name) => {
    const keys = `/admin/tenants/${await service.createTenant()}/keys`;
    expect(await service.admin("POST", keys, { name, branches_only: true })).toMatchObject({ status: 400 });
  });
});

test("a read-only key lists and diffs, and no more", async () => {
  const { project } = await start();
  const reader = onBranch(await project.rival({ read_only: true }), "anns");
  expect((await reader.act("list")).branches).toHaveLength(1);
  expect((await reader.act("diff")).diff).toContain("+ann");
  for (const action of ["update", "merge", "decline", "discard"]) {
    expect(await reader.act(action)).toMatchObject({ code: "read_only_key" });
  }
});

test("a key of another project or tenant sees no branch", async () => {
  const { project, ids } = await start();
  const strangers = [
    await project.rival({ project: "other", profile: "full" }),
    await (await newProject(service, FILES)).rival({ profile: "full" }),
  ];
  for (const stranger of strangers) {
    const named = { project: "default", branch: "anns" };
    expect((await stranger.call("branch", { action: "list", project: "default" })).branches ?? []).toEqual([]);
    expect(await stranger.call("branch", { action: "discard", ...named })).toMatchObject({ code: "branch_not_found" });
    expect(JSON.stringify(await stranger.call("search", { ...named, text: "ann" }))).not.toContain("pub/a.txt");
    expect(await stranger.call("read_target", { target_file_id: ids.anns })).toMatchObject({ status: "not_found" });
  }
});

test("a key with a prefix sees a branch inside it alone, and acts on none that reaches outside", async () => {
  const { project, ann } = await start();
  const { key } = await service.createKey(project.tenantId, { path_prefix: "pub" });
  const limited = onBranch(await project.rival({ path_prefix: "pub" }), "anns");
  await ann.change("private/s.txt", { move_to: "pub/s.txt", content: "public\n" });
  await ann.land([{ path: "private/t.txt", content: "secret too\n" }], { intent: "A secret intent" });
  await ann.act("decline", { message: "A secret review" });
  const route = (path: string) =>
    fetch(`${service.url}/v1/projects/default/${path}branch=anns`, {
      headers: { authorization: `Bearer ${key}` },
    }).then((reply) => reply.text());

  const shown = await limited.act("diff");
  expect(shown).toMatchObject({ files_changed: 2, review: null });
  expect(shown.diff).toContain("+public");
  const seen = [
    shown,
    await limited.call("search", { regex: "." }),
    await limited.call("history", { net_diff: true }),
    await limited.read("pub/s.txt", { rev: project.at("private/s.txt").rev }),
    await route("files?"),
    await route("files?deleted=true&"),
    await route("history?"),
  ];
  expect(JSON.stringify(seen)).not.toMatch(/secret|private/);
  for (const action of ["update", "merge", "decline", "discard"]) {
    expect(await limited.act(action)).toMatchObject({ code: "outside_key_scope" });
  }

  await limited.land([{ path: "pub/own.txt", content: "own\n" }], { branch: "inside" });
  expect(await limited.act("merge", { branch: "inside" })).toMatchObject({ state: "merged" });
});

test.each(["main", "anns"])("erasing a file by its id on %s leaves no trace of it in any branch", async (where) => {
  const { project, ann, ids } = await start();
  const marker = crypto.randomUUID();
  const [merged, discarded] = [onBranch(project, "merged"), onBranch(project, "discarded")];
  for (const work of [merged, discarded, ann]) {
    const { rev } = await work.read("pub/a.txt");
    await work.commit([{ path: "pub/a.txt", rev, edits: [swap(marker, "absent")] }]);
    await work.land([{ path: "pub/a.txt", rev, content: `${marker} ${rev}\n` }], {
      intent: marker,
      client_request_id: crypto.randomUUID(),
    });
    await work.act("decline", { message: marker, client_request_id: crypto.randomUUID() });
  }
  await merged.act("merge");
  await discarded.act("discard");
  await ann.act("merge");
  await ann.act("update");
  await project.edit("pub/a.txt", swap(marker, `${marker}!`));

  const holders = () => tablesHolding(service, project.tenantId, marker);
  expect(await holders()).toEqual(expect.arrayContaining(["branches", "changesets", "cloud_target_files"]));
  expect(await service.admin("DELETE", `/admin/tenants/${project.tenantId}/targets/${ids[where]}`)).toMatchObject({
    status: 204,
  });
  expect(await holders()).toEqual([]);
  expect((await ann.call("search")).files).toMatchObject([{ path: "private/s.txt" }]);
});

test("a file that a branch created is erased with the one that its merge made", async () => {
  const project = await newProject(service, FILES);
  const work = onBranch(project, "work");
  await work.land([{ path: "new.txt", content: "born on a branch\n" }]);
  await work.act("merge");
  const [{ target_file_id }] = (await project.call("history")).changes[0].files;
  await service.admin("DELETE", `/admin/tenants/${project.tenantId}/targets/${target_file_id}`);
  expect(
    await service.sql("select from cloud_target_files where path = 'new.txt' and tenant_id = $1", [project.tenantId]),
  ).toEqual([]);
});
