import { expect, test } from "vitest";
import { onBranch } from "../service/branch/support.ts";
import { editorOf, type Files, numbered, swap } from "../service/project/support.ts";
import { browserTest } from "../support/browser.ts";
import { useService } from "../support/service.ts";
import { newVisitor, pageOf, revertForm, signedInPage, watchProject } from "./support.ts";

const service = useService();

const FILES = { "src/a.txt": "one\ntwo\nthree\n", "src/b.txt": "bee\n" };

async function team(files: Files = FILES) {
  const person = await watchProject(service, files);
  const hire = async (name: string) =>
    onBranch(await editorOf(service, person.agent.tenantId, { name, branches_only: true }), undefined);
  const pageOfBranch = async (name: string) => (await person.get("/branches")).linkTo(name);
  return { ...person, hire, pageOfBranch, main: onBranch(person.agent, undefined) };
}

browserTest("of three agents, one lands, one is declined and mends its work, and one settles a conflict", async () => {
  const { agent, key, hire } = await team();
  const [ann, bob, cat] = [await hire("ann"), await hire("bob"), await hire("cat")];
  await ann.edit("src/a.txt", swap("two", "2"));
  await bob.edit("src/b.txt", swap("bee", "bug"));
  await cat.edit("src/a.txt", swap("two", "deux"));
  for (const each of [ann, bob, cat]) expect((await each.act("merge")).state).toBe("proposed");
  expect(await agent.tree()).toEqual(FILES);

  const page = await signedInPage(service, key);
  async function open(name: string) {
    await page.goto(`${service.url}/console`);
    await page.getByRole("link", { name, exact: true }).first().click();
    return page.locator(".review h2").textContent();
  }
  async function press(name: string, outcome: string) {
    await page.getByRole("button", { name, exact: true }).click();
    await page.getByText(outcome).first().waitFor();
  }
  expect(await open("ann")).toBe("It merges cleanly");
  await press("Merge", "It landed on main");

  await open("bob");
  await page.getByLabel("what its author should change").fill("No bugs,\nplease");
  await press("Decline", "Declined by");
  expect((await bob.act("diff")).review).toMatchObject({ code: "declined", message: "No bugs,\nplease" });
  await bob.edit("src/b.txt", swap("bug", "bumblebee"));
  await bob.act("merge");
  await open("bob");
  await press("Merge", "It landed on main");

  expect(await open("cat")).toBe("A merge would meet 1 conflict");
  expect((await cat.act("update")).conflicts).toMatchObject([{ path: "src/a.txt", kind: "text" }]);
  await cat.change("src/a.txt", { content: "one\n2 deux\nthree\n" });
  await cat.act("merge");
  await open("cat");
  await press("Merge", "It landed on main");
  expect(await agent.tree()).toEqual({ "src/a.txt": "one\n2 deux\nthree\n", "src/b.txt": "bumblebee\n" });
});

test("a merge takes only the state that was shown, and lands once", async () => {
  const { agent, get, post, hire, pageOfBranch } = await team();
  const [ann, bob] = [await hire("ann"), await hire("bob")];
  await ann.edit("src/a.txt", swap("two", "2"));
  await ann.act("merge", { message: "Use digits" });
  await bob.edit("src/b.txt", swap("bee", "bug"));
  expect((await get("/branches")).text).toMatch(/ProposedannUse digits.*OpenbobTest/);
  const path = await pageOfBranch("ann");
  const stale = (await get(path)).formOf("merge");
  await ann.edit("src/a.txt", swap("three", "3"));

  const refused = await post(path, stale);
  expect([refused.status, refused.text]).toEqual([409, expect.stringContaining("changed after you opened")]);
  expect(refused.rows).toEqual(["one", "two", "three", "2", "3"]);
  expect(await agent.tree()).toEqual(FILES);
  const earlier = await get(`${path}?position=${stale.expected_position}`);
  expect([earlier.rows, earlier.buttons]).toEqual([["one", "two", "2", "three"], []]);

  const form = { ...refused.formOf("merge"), message: "Digits" };
  expect((await post(path, form)).status).toBe(303);
  // The name's next branch is out of the old form's reach.
  await ann.edit("src/a.txt", swap("one", "1"));
  expect((await post(path, form)).status).toBe(303);
  expect((await post(path, { ...form, client_request_id: "another" })).status).toBe(409);
  expect(await agent.text("src/a.txt")).toBe("one\n2\n3\n");

  expect((await get("/branches?show=closed")).linkTo("ann")).toBe(path);
  const closed = await get(path);
  expect([closed.rows, closed.buttons]).toEqual([refused.rows, []]);
  expect((await get(closed.linkTo("one changeset"))).text).toMatch(/ann in default.*merged from ann by ada/);
});

test("a person updates a branch, keeps its side of a conflict without markers, or discards it", async () => {
  const { agent, main, get, post, hire, pageOfBranch } = await team();
  const [ann, bob] = [await hire("ann"), await hire("bob")];
  await ann.change("src/b.txt", { delete: true });
  await bob.edit("src/b.txt", swap("bee", "bug"));
  await main.edit("src/b.txt", swap("bee", "wasp"));
  const [ofAnn, ofBob] = [await pageOfBranch("ann"), await pageOfBranch("bob")];
  for (const path of [ofAnn, ofBob]) {
    const page = await get(path);
    expect(page.text).toMatch(/1 changeset behind main.*A merge would meet 1 conflict/);
    expect(page.buttons).toEqual(["Decline", "Update from main", "Discard the branch"]);
    await post(path, page.formOf("update"));
  }

  const marked = await get(ofBob);
  expect([marked.text, marked.buttons[0]]).toEqual([expect.stringContaining("holds conflict markers"), "Decline"]);
  await post(ofBob, marked.formOf("discard"));
  expect((await get(ofBob)).text).toContain("It was discarded");

  const unkept = await post(ofAnn, (await get(ofAnn)).formOf("merge"));
  expect(unkept.text).toContain("not settled");
  const [field = ""] = unkept.all(/type="checkbox" name="(\w+)" value="src\/b.txt"/);
  await post(ofAnn, { ...unkept.formOf("merge"), [field]: "src/b.txt" });
  expect(Object.keys(await agent.tree())).toEqual(["src/a.txt"]);
});

test("activity, files and audits keep a branch's work apart from main's, and never show its store", async () => {
  const { agent, main, get, pages, hire, pageOfBranch } = await team();
  const ann = await hire("ann");
  await main.edit("src/a.txt", swap("one", "1"));
  await ann.commit([{ path: "src/none.txt", rev: "0-00000000", delete: true }], { intent: "Too early" });
  const edit = await ann.land(
    [{ path: "src/a.txt", rev: (await ann.read("src/a.txt")).rev, edits: [swap("two", "2")] }],
    {
      intent: "Digits",
    },
  );
  await ann.act("merge", { message: "Ready" });
  await main.edit("src/b.txt", swap("bee", "wasp"));

  expect((await get("/activity")).intents).toEqual(["Test", "Test", "Test"]);
  expect((await get("/activity?project=default&branch=ann")).intents).toEqual(["Ready", "Digits"]);
  const everyBranch = await get("/activity?branch=*");
  expect(everyBranch.intents).toEqual(["Ready", "Digits", "Too early"]);
  const proposal = await get(everyBranch.linkTo("Ready"));
  expect(proposal.text).toMatch(/Proposed.*ann in default, on ann/);

  const folder = await get((await get((await get(await pageOfBranch("ann"))).linkTo("Browse files"))).linkTo("src"));
  const [own, mains] = [await get(folder.linkTo("a.txt")), await get(folder.linkTo("b.txt"))];
  expect([own.source, mains.source]).toEqual(["1\n2\nthree\n", "bee\n"]);
  expect(mains.text).toContain("On the branch ann");
  const copied = await get(own.linkTo("Older"));
  expect([copied.source, (await get(copied.linkTo("Older"))).source]).toEqual(["1\ntwo\nthree\n", FILES["src/a.txt"]]);
  const changeset = await get(pageOf(edit));
  expect((await get(changeset.linkTo("src/a.txt"))).source).toBe(own.source);
  const rejection = await get(everyBranch.linkTo("Too early"));
  for (const page of [everyBranch, proposal, folder, own, changeset, rejection, await get("/audit"), await get("")]) {
    expect([page.status, page.text.includes("default/")], page.heading).toEqual([200, false]);
  }

  await ann.land(numbered(21, (n) => ({ path: `many/${n}.txt`, content: `${n}\n` })));
  expect(
    (await pages(await pageOfBranch("ann"))).flatMap((page) => page.all(/class="file-name mono">(.*?)<\/h2>/)),
  ).toHaveLength(22);
  expect(await agent.text("src/a.txt")).toBe("1\ntwo\nthree\n");
});

test("each key is offered only what it may do", async () => {
  const { agent, main, hire, pageOfBranch } = await team();
  const ann = await hire("ann");
  const onMain = await main.edit("src/a.txt", swap("one", "1"));
  const own = await ann.edit("src/b.txt", swap("bee", "bug"));
  const path = await pageOfBranch("ann");
  const visitor = (attributes: object) => newVisitor(service, agent.tenantId, attributes);
  const owner = await visitor({ name: "ann", branches_only: true });
  const page = await owner.get(path);
  expect(page.buttons).toEqual(["Propose", "Discard the branch"]);
  for (const other of [await visitor({ read_only: true }), await visitor({ name: "bob", branches_only: true })]) {
    expect((await other.get(path)).buttons).toEqual([]);
    expect((await other.post(path, page.formOf("discard"))).status).toBe(403);
  }

  expect((await owner.get(pageOf(onMain))).text).not.toContain("Revert…");
  expect((await owner.post(`${pageOf(onMain)}/revert`, revertForm())).status).toBe(403);
  expect((await owner.get((await owner.get(pageOf(own))).linkTo("Revert…"))).rows).toEqual(["bug", "bee"]);
  await owner.post(`${pageOf(own)}/revert`, revertForm());
  expect(await ann.text("src/b.txt")).toBe("bee\n");
});
