import { expect, test } from "vitest";
import { sha256 } from "../../../src/core/text/hash.ts";
import { storedFile, storedLink, storedSubmodule } from "../../../src/core/tree/stored-form.ts";
import { fullAudit, rowsOf } from "../../support/operations.ts";
import { useService } from "../../support/service.ts";
import { stager } from "../../support/staging.ts";
import { COMMIT, IMAGE, newProject } from "./support.ts";

const service = useService();
const LFS = `version https://git-lfs.github.com/spec/v1\noid sha256:${"a".repeat(64)}\nsize 12\n`;
const KINDS = { "a.png": IMAGE, "b.py": storedLink(Buffer.from("../x y.py")), c: storedSubmodule(COMMIT) };
const DESCRIBED = [
  { path: "a.png", kind: "binary", bytes: 6 },
  { path: "b.py", kind: "link", target: "../x y.py" },
  { path: "c", kind: "submodule", commit: COMMIT },
].map((entry) => ({ ...entry, rev: expect.stringMatching(/^0-/) }));

test("listings, reads and diffs name each kind, and a search passes over them", async () => {
  const { agent, push, fileAt } = await newProject(service);
  const { changeset_id } = await push(KINDS, { commit: COMMIT, git_author: "Ann Lee <ann@example.com>" });
  expect((await agent.call("search", {})).files).toEqual(DESCRIBED);
  expect((await agent.call("read", { files: DESCRIBED.map(({ path }) => ({ path })) })).files).toEqual(DESCRIBED);
  expect((await agent.call("search", { regex: "binary|link|submodule" })).files).toEqual([]);

  const { changes, diff } = await agent.call("history", { changeset_id });
  expect(changes[0].git_author).toBe("Ann Lee <ann@example.com>");
  expect(diff).toContain("new file mode 100644\nBinary files /dev/null and b/a.png differ\n");
  expect(diff).toContain("new file mode 120000\n--- /dev/null\n+++ b/b.py\n@@ -0,0 +1 @@\n+../x y.py\n\\ No newline");
  expect(diff).toContain(`new file mode 160000\n--- /dev/null\n+++ b/c\n@@ -0,0 +1 @@\n+Subproject commit ${COMMIT}\n`);

  const { rev } = await fileAt("a.png");
  await push({ "a.png": "now text\n" });
  expect((await agent.call("read", { files: [{ path: "a.png", rev }] })).files).toMatchObject([DESCRIBED[0]]);
  expect((await agent.call("history", { path: "a.png", since_rev: rev })).diff).toContain("Binary files a/a.png and");
  expect((await agent.call("history", { changeset_id })).diff).toBe(diff);
});

test("no tool edits them, or a Git LFS pointer", async () => {
  const { agent, push, change, fileAt, list } = await newProject(service);
  await push({ ...KINDS, lfs: LFS, text: "size 1\n" });
  for (const path of [...Object.keys(KINDS), "lfs"]) {
    const { target_file_id } = await fileAt(path);
    const replies = [
      await change(path, { content: "x" }),
      await change(path, { edits: [{ match: " ", replace: "x" }] }),
      await agent.call("submit_replacement", {
        target_file_id,
        intent: "x",
        expected_target_version: 0,
        replacement: "",
      }),
    ];
    expect(replies.map(({ code }) => code)).toEqual(["not_text", "not_text", "not_text"]);
  }
  const created = await agent.call("commit", { intent: "x", files: [{ path: "a.png", content: "x" }] });
  expect(created.code).toBe("path_exists");
  expect((await list()).position).toBe(1);
  const files = [{ glob: "**", edits: [{ match: "size", replace: "width", expected_count: 1 }] }];
  expect((await agent.call("commit", { intent: "x", files })).files).toMatchObject([{ path: "text" }]);
});

test.each(["main", "work"])("they move, go and come back on %s", async (branch) => {
  const { push, change, revert, tree, expectReplays } = await newProject(service);
  await push({ ...KINDS, t: "one\r\n" });
  const start = await tree();
  const made = [await change("a.png", { move_to: "d/a.png" }, branch), await change("b.py", { delete: true }, branch)];
  made.push(await push({ "d/a.png": Buffer.from([0, 1]), t: Buffer.from([0xe9]), c: "text\n" }, { branch }));
  expect(await tree(branch)).toEqual({ "d/a.png": "\0\x01", t: "\xe9", c: "text\n" });
  for (const changeset of made.toReversed()) expect((await revert(changeset, { branch })).status).toBe("accepted");
  expect(await tree(branch)).toEqual(start);
  await expectReplays();
});

test("no link takes a name under which git would refuse to check it out", async () => {
  const { push, change, stage } = await newProject(service);
  await push(KINDS);
  for (const move_to of [".gitmodules", "d/.GitModules ./x", "GITMOD~1"]) {
    expect((await change("b.py", { move_to })).code).toBe("path_conflict");
    expect((await stage({ [move_to]: KINDS["b.py"] })).code).toBe("invalid_argument");
  }
  expect((await change("b.py", { move_to: ".gitmodules.old" })).status).toBe("accepted");
});

test("a revert never blends text with what is not text", async () => {
  const { push, change, revert } = await newProject(service);
  await push({ f: IMAGE });
  const toText = await push({ f: "one\n" });
  const edit = await change("f", { edits: [{ match: "one\n", insert_after: "two\n" }] });
  expect(await revert(toText)).toMatchObject({ code: "conflict", blocking_changeset_ids: [edit.changeset_id] });
  const cut = await change("f", { content: "one\n" });
  await push({ f: IMAGE });
  expect((await revert(cut)).code).toBe("conflict");
});

test("knowing a hash gives a key nothing", async () => {
  const { agent, push, change } = await newProject(service);
  const [secret, earlier] = [Buffer.from("\0secret"), Buffer.from("\0earlier")];
  await push({ "out/secret": secret, "out/text": "secret text\n", "out/moved": earlier, "in/own": IMAGE });
  await push({ "out/moved": Buffer.from("\0later") });
  await change("out/moved", { move_to: "in/moved" });
  const { key } = await service.createKey(agent.tenantId, { path_prefix: "in" });
  const scoped = stager(service, key);

  for (const bytes of [secret, earlier, Buffer.from("secret text\n"), Buffer.from("\0nobody's")]) {
    const hash = sha256(bytes);
    expect(await scoped.download(hash)).toMatchObject({ code: "content_missing" });
    const staged = await scoped.post("stage", { files: [{ path: "in/copy", entry: storedFile(bytes, false).entry }] });
    expect(staged.missing).toEqual([hash]);
    expect((await scoped.land([staged.list], { expected_position: 3 })).code).toBe("content_missing");
  }
  expect(await (await scoped.send("history")).text()).not.toContain(sha256(earlier));
  expect((await scoped.stage({ "in/copy": IMAGE })).missing).toEqual([]);
  expect((await scoped.push({ "in/copy": secret, "in/moved": earlier })).status).toBe("accepted");
  expect((await scoped.push({ "out/secret": null })).code).toBe("outside_key_scope");
  expect(Object.keys(await scoped.tree())).toEqual(["in/copy", "in/moved", "in/own"]);
});

test("an erasure takes chunks and all that is staged, and no push brings them back", async () => {
  const { agent, push, stage, fileAt, tree } = await newProject(service);
  const [first, second] = [Buffer.from("\0first secret"), Buffer.from("\0second secret")];
  await push({ key: first, notes: "third secret\n", logo: IMAGE });
  await push({ key: second }, { branch: "work", opens_at: 1 });
  await stage({ key: Buffer.from("\0fourth secret") });
  for (const path of ["key", "notes"]) {
    const { target_file_id } = await fileAt(path);
    const { status } = await service.admin("DELETE", `/admin/tenants/${agent.tenantId}/targets/${target_file_id}`);
    expect(status).toBeLessThan(300);
  }
  const traces = ["secret", Buffer.from("secret").toString("hex"), sha256(first), sha256(second)];
  const dump = JSON.stringify(await rowsOf(service, agent.tenantId));
  expect(traces.filter((trace) => dump.includes(trace))).toEqual([]);
  expect(dump).toContain(IMAGE.toString("hex"));

  const again = await push({ key: second, moved: "third secret\n", other: "x" }, {}, { moved: { from: "notes" } });
  expect(again).toMatchObject({ status: "accepted", erased: ["key", "moved"] });
  expect((await push({ notes: "mended\n" })).erased).toEqual([]);
  expect(Object.keys(await tree())).toEqual(["logo", "notes", "other"]);
  expect((await service.admin("DELETE", `/admin/tenants/${agent.tenantId}`)).status).toBeLessThan(300);
});

test("a pushed text is stored once until it is edited, and the audit finds a forged one before and after", async () => {
  const { agent, push, fileAt } = await newProject(service);
  await push({ idle: "a\n", edited: "b\n", forged: "c\n" });
  const snapshots = () => service.sql("select content from target_snapshots where tenant_id = $1", [agent.tenantId]);
  expect(await snapshots()).toEqual([]);
  await push({ edited: "b\nmore\n" });
  expect(await snapshots()).toEqual([{ content: "b\n" }]);

  const { target_file_id } = await fileAt("forged");
  await service.sql("update cloud_target_files set current_content = $2, current_hash = $3 where target_file_id = $1", [
    target_file_id,
    "x\n",
    sha256("x\n"),
  ]);
  expect((await fullAudit(service)).failed).toMatchObject([{ target_file_id }]);
  await push({ forged: "x\nmore\n" });
  expect((await fullAudit(service)).failed).toMatchObject([{ target_file_id, failure_reason: "replay_hash_mismatch" }]);
  await service.admin("DELETE", `/admin/tenants/${agent.tenantId}`);
});

test("the audit finds a damaged chunk, and sweeps what never landed", async () => {
  const { agent, push, stage, download, fileAt } = await newProject(service);
  await push({ logo: IMAGE, text: "text\n", icon: Buffer.from([0]) });
  await stage({ never: Buffer.from([0, 0]) });
  const own = [agent.tenantId];
  await service.sql("update chunk_uploads set staged_at = now() - interval '25 hours' where tenant_id = $1", own);
  await service.sql("update staged_lists set staged_at = now() - interval '25 hours' where tenant_id = $1", own);
  await service.sql("update chunks set content = 'other!' where tenant_id = $1 and hash = $2", [...own, sha256(IMAGE)]);
  await stage({ fresh: "fresh\n" });
  await service.scheduled();

  const kept = await service.sql("select hash from chunks where tenant_id = $1", own);
  expect(kept.map(({ hash }) => hash).sort()).toEqual([IMAGE, "\0", "fresh\n"].map(sha256).sort());
  expect(await service.sql("select from staged_lists where tenant_id = $1", own)).toHaveLength(1);
  const failed = await service.sql(
    "select target_file_id, failure_reason from audit_results where tenant_id = $1 and status = 'failed'",
    own,
  );
  const { target_file_id } = await fileAt("logo");
  expect(failed).toEqual([{ target_file_id, failure_reason: "materialized_state_mismatch" }]);
  expect(await download(sha256(IMAGE))).toMatchObject({ code: "stored_text_damaged" });
});
