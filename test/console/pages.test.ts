import { expect, test } from "vitest";
import { type Files, newProject, swap } from "../service/project/support.ts";
import { auditPass, tamper, targetAt } from "../support/operations.ts";
import { useService } from "../support/service.ts";
import { newVisitor, revertForm } from "./support.ts";

const service = useService();

async function setUp(files: Files = {}) {
  const agent = await newProject(service, files);
  const visitor = await newVisitor(service, agent.tenantId, { name: "ada" });
  const fileAt = async (path: string) => `/files/${await targetAt(service, agent.tenantId, path)}`;
  return { agent, fileAt, ...visitor };
}
const pageOf = ({ changeset_id }: { changeset_id: string }) => `/changesets/${changeset_id}`;

test("with no data, the first page says how to push and connect", async () => {
  const { heading, text } = await (await setUp()).get("");
  expect(heading).toBe("No files yet");
  expect(text).toContain("patchdiff push");
  expect(text).toContain(`"url": "${service.url}/mcp"`);
});

test("projects lead to folders, folders first, and leave deleted files out", async () => {
  const { agent, get } = await setUp({ "a.txt": "1\n", "gone.txt": "", "src/b.txt": "1\n2\n", "src/c/d.txt": "1\n" });
  await agent.land([{ ...agent.at("gone.txt"), delete: true }]);
  await (await agent.rival({ profile: "full" })).call("initialize_target", { filename: "x/loose.txt", content: "" });
  const names = async (path: string) => (await get(path)).all(/<tr><td>(.*?)<\/td>/);
  expect((await get("")).text).toContain("default3 files, 4 lines");
  expect(await names("/files?project=default")).toEqual(["src · 2 files", "a.txt"]);
  expect(await names("/files?project=default&folder=src")).toEqual(["c · 1 file", "b.txt"]);
  expect(await names("/files")).toEqual(["x/loose.txt"]);
});

test("a file shows at any version, with that version's lines and outline", async () => {
  const { agent, get, fileAt } = await setUp({ "a.py": "def old():\n    pass\n" });
  const edit = await agent.edit("a.py", swap("def old", "import os\ndef new"));
  const file = await fileAt("a.py");
  const view = async (query: string) => {
    const { rows, all } = await get(file + query);
    return [rows, all(/<td class="n">(.*?)</), all(/<li><a href="(#L\d+)"/), all(/<code><bdi>(.*?)</)];
  };
  expect(await view("")).toEqual([["import os", "def new():", "    pass"], ["1", "2", "3"], ["#L2"], ["new"]]);
  expect(await view("?version=0")).toEqual([["def old():", "    pass"], ["1", "2"], ["#L1"], ["old"]]);
  expect((await get(`${file}?version=0`)).html).toContain(pageOf(agent.created));
  expect((await get(`${file}?version=1`)).html).toContain(pageOf(edit));
  expect((await get(`${file}?version=2`)).status).toBe(404);
});

test("activity is newest first, filtered by path, key and outcome, and charted", async () => {
  const { agent, get } = await setUp({ "src/a.txt": "one\n", "src2/b.txt": "one\n" });
  const rival = await agent.rival();
  await rival.commit([{ ...agent.at("src/a.txt"), edits: [swap("none", "two")] }], { intent: "Miss" });
  await rival.land([{ ...agent.at("src2/b.txt"), edits: [swap("one", "two")] }], { intent: "Edit" });
  await agent.land([{ ...agent.at("src/a.txt"), move_to: "lib/a.txt" }], { intent: "Move" });
  await agent.land([{ path: "c.txt", content: "" }], { intent: "Elsewhere", project: "other" });
  const intents = async (query: string) => (await get(`/activity?${query}`)).intents;

  expect(await intents("project=&path=&agent=&outcome=")).toEqual(["Elsewhere", "Move", "Edit", "Miss", "Test"]);
  expect(await intents("project=other")).toEqual(["Elsewhere"]);
  expect(await intents("path=lib/a.txt")).toEqual(["Move", "Miss", "Test"]);
  expect(await intents("path=src/")).toEqual(["Move", "Miss", "Test"]);
  expect(await intents("agent=rival")).toEqual(["Edit", "Miss"]);
  expect(await intents("agent=rival&outcome=accepted")).toEqual(["Edit"]);
  expect(await intents("outcome=rejected")).toEqual(["Miss"]);
  expect((await get("/activity")).text).toMatch(/Last 24 hours4 accepted1 rejected.*reasonsMatch absent 1/);

  const aged = `created_at = now() - interval '3 days' where tenant_id = '${agent.tenantId}' and intent = 'Test'`;
  await tamper(service, `update changesets set ${aged}`);
  expect((await get("/activity")).text).toContain("Last 30 days4 accepted1 rejected");
});

test("a changeset shows what happened to each file, and marks changed words", async () => {
  const { agent, get } = await setUp({ "edit.txt": "let a = 1;\n", "move.txt": "same\n", "drop.txt": "old\n" });
  const reply = await agent.land([
    { ...agent.at("edit.txt"), edits: [swap("let a = 1", "let b = 1")] },
    { ...agent.at("move.txt"), move_to: "moved.txt" },
    { ...agent.at("drop.txt"), delete: true },
    { path: "run.sh", content: "new\n", executable: true },
  ]);
  await agent.edit("edit.txt", swap("1", "2"));
  const { all, rows } = await get(pageOf(reply));
  expect(all(/<header class="row spread">(.*?)<\/header>/)).toEqual([
    "edit.txt+1 −1",
    "move.txt → moved.txtMoved+0 −0",
    "drop.txtDeleted+0 −1",
    "run.shCreatedExecutable+1 −0",
  ]);
  expect(rows).toEqual(["let a = 1;", "let b = 1;", "old", "new"]);
  expect(all(/<mark>(.*?)<\/mark>/)).toEqual(["a", "b"]);
});

test("a rejection shows why, and its key's next attempt on that file", async () => {
  const { agent, get } = await setUp({ "a.txt": "rate = 10\n", "b.txt": "b\n" });
  const rejected = await agent.commit([{ ...agent.at("a.txt"), edits: [swap("rate  = 10", "rate = 11")] }]);
  await (await agent.rival()).edit("a.txt", swap("\n", "\nmore\n"));
  await agent.edit("b.txt", swap("b", "c"));
  expect((await get(pageOf(rejected))).text).toMatch(/Match absent.*Nearest text, line 1rate = 10.*No retry/s);

  await agent.land([{ ...agent.at("a.txt"), edits: [swap("10", "11")] }], { intent: "Again" });
  expect(await get(pageOf(rejected))).toMatchObject({ intents: ["Again"], rows: ["rate = 10", "rate = 11", "more"] });
});

test("a rejected transaction shows the retry that names it as its parent, whoever sent it", async () => {
  const { agent, get } = await setUp();
  const [first, second] = [await agent.rival({ profile: "full" }), await agent.rival({ profile: "full" })];
  const { target_file_id } = await first.call("initialize_target", { filename: "a.txt", content: "x x\n" });
  const request = { target_file_id, expected_target_version: 0, intent: "Try" };
  const { pdcp_log_id } = await first.call("submit_edits", { ...request, edits: [swap("x", "y")] });
  const retry = { ...request, intent: "Again", parent_pdcp_log_id: pdcp_log_id, edits: [swap("x x", "y x")] };
  await second.call("submit_edits", retry);
  const [path = ""] = (await get("/activity?outcome=rejected")).all(/href="\/console(\/changesets\/[^"]*)"/);
  const page = await get(path);
  expect(page.all(/<pre>(.*?)<\/pre>/)).toEqual(["‹match› x", "x ‹match›"]);
  expect([page.intents, page.rows]).toEqual([["Again"], ["x x", "y x"]]);
});

test("a revert previews against today's text, applies once, and is recorded under the person's key", async () => {
  const { agent, get, post } = await setUp({ "a.txt": "one\ntwo\n", "b.txt": "b\n" });
  const change = await agent.land([
    { ...agent.at("a.txt"), edits: [swap("one", "1")] },
    { ...agent.at("b.txt"), delete: true },
    { path: "c.txt", content: "c\n" },
  ]);
  await agent.edit("a.txt", swap("two", "2"));
  const path = `${pageOf(change)}/revert`;
  const preview = await get(path);
  expect(preview.all(/<tr class="(?:added|removed)">.*?<td class="sign">(.*?)<\/tr>/)).toEqual([
    "−1",
    "+one",
    "+b",
    "−c",
  ]);
  expect(await agent.tree()).toEqual({ "a.txt": "1\n2\n", "c.txt": "c\n" });

  const form = revertForm();
  const replies = [await post(path, form), await post(path, form)];
  const [undo] = (await agent.call("history")).changes;
  expect(undo).toMatchObject({ intent: "Undo", key_name: "ada" });
  for (const { headers } of replies) expect(headers.get("location")).toBe(`/console${pageOf(undo)}`);
  expect(await agent.tree()).toEqual({ "a.txt": "one\n2\n", "b.txt": "b\n" });
  expect((await get(pageOf(change))).text).toContain("This was undone");
  expect((await get(path)).text).toContain("This was already reverted");
});

test("a blocked revert links to the work in its way, and goes through once that is reverted", async () => {
  const { agent, get, post } = await setUp({ "a.txt": "one\n" });
  const [first, second] = [await agent.edit("a.txt", swap("one", "two")), await agent.edit("a.txt", swap("two", "3"))];
  const path = `${pageOf(first)}/revert`;
  const preview = await get(path);
  const refusal = await get((await post(path, revertForm())).headers.get("location")?.replace("/console", "") ?? "");
  expect(preview.heading).toBe("This cannot be reverted now");
  expect(refusal.text).toContain("Rejected");
  for (const { html } of [preview, refusal]) expect(html).toContain(pageOf(second));
  expect(await agent.text("a.txt")).toBe("3\n");

  for (const change of [second, first]) await post(`${pageOf(change)}/revert`, revertForm());
  expect(await agent.text("a.txt")).toBe("one\n");
});

test("the audit page lists failures first, and does not call a changed file passed", async () => {
  const { agent, get } = await setUp({ "a.txt": "a\n", "b.txt": "b\n", "m.txt": "m\n", "z.txt": "z\n" });
  const damaged = await agent.edit("z.txt", swap("z", "y"));
  const record = `changeset_id = '${damaged.changeset_id}'`;
  await tamper(service, `update append_only_pdcp_logs set pdcp_content_hash = '' where ${record}`);
  while ((await auditPass(service)).remaining > 0);
  await agent.edit("b.txt", swap("b", "c"));
  await agent.land([
    { ...agent.at("m.txt"), move_to: "n.txt" },
    { path: "new.txt", content: "" },
  ]);
  const { all, text, html } = await get("/audit");
  expect(all(/<td class="status">(.*?)<\/a>/)).toEqual([
    "Failedz.txt",
    "Changedb.txt",
    "Changedn.txt",
    "Uncheckednew.txt",
    "Passeda.txt",
  ]);
  expect(text).toMatch(/1 failed2 changed1 unchecked1 passed.*Replay evidence mismatch/);
  expect(html).toContain(pageOf(damaged));
});

test("a changeset whose file was erased says so, and cannot be reverted", async () => {
  const { agent, get, fileAt } = await setUp({ "a.txt": "private\n", "b.txt": "kept\n" });
  const file = await fileAt("a.txt");
  await service.admin("DELETE", `/admin/tenants/${agent.tenantId}${file.replace("files", "targets")}`);
  expect(await get(pageOf(agent.created))).toMatchObject({ heading: "Erased by the operator", rows: ["kept"] });
  expect((await get(`${pageOf(agent.created)}/revert`)).text).toContain("This cannot be reverted nowErased");
  expect((await get(file)).status).toBe(404);
});

test.each([
  ["/nowhere", 404],
  ["/files/not-an-id", 404],
  ["/changesets/not-an-id", 404],
  ["/changesets/not-an-id/revert", 404],
  ["/activity?outcome=maybe", 400],
  ["/activity?before=1e30", 400],
  ["/activity?path=%00", 400],
  ["/files?project=default&page=0", 400],
  ["/audit?page=2147483647", 200],
])("%s gives a page with status %i", async (path, status) => {
  const page = await (await setUp()).get(path);
  expect([page.status, page.headers.get("content-type")]).toEqual([status, "text/html; charset=UTF-8"]);
});
