import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { steppedRunner } from "../../service/check/support.ts";
import { startGitea } from "../../support/gitea.ts";
import { useService } from "../../support/service.ts";
import { newMirror } from "./support.ts";

const service = useService();

test("without a forge, a branch is published alone, takes in people's commits, and closes when it is squashed", async () => {
  const { home, once, killAfter, bot, log, refOf, expectSameTree } = await newMirror(service, "pr", { a: "a\n" });
  await once();
  const [ann, bob] = [await bot("ann"), await bot("bob")];
  for (const [path, each] of Object.entries({ bob, ann })) {
    await each.land([{ path, content: "1\n" }]);
    await each.propose(`Add ${path}`);
  }
  await once();
  expect([await ann.status(), await bob.status()]).toMatchObject([{ state: "published" }, { state: "published" }]);
  expect(await log()).toEqual(["Test:Start"]);
  const ref = await refOf("ann");
  expect(await home.git(`diff --name-only main origin/${ref}`)).toBe("ann");

  await home.git(`switch ${ref}`);
  await home.commit({ person: "1\n" }, "Help");
  await home.git("push origin HEAD");
  await killAfter("commit_changeset");
  await once();
  expect([await ann.text("person"), await ann.status()]).toMatchObject(["1\n", { state: "published" }]);
  await ann.change("ann", { content: "2\n" });
  await ann.propose("Mend");
  await once();
  expect(await log(`origin/${ref}`)).toEqual(["ann:Mend", "Test:Help", "ann:Add ann", "Test:Start"]);

  await ann.land([{ path: "later", content: "1\n" }]);
  await home.git("switch main");
  for (const name of [ref, await refOf("bob")]) {
    await home.git(`merge --squash origin/${name}`);
    await home.commit({}, "Squashed");
  }
  await home.git("push origin main");
  await once();
  expect([await ann.status(), await bob.status()]).toMatchObject([{ state: "open" }, { state: "merged" }]);
  await ann.propose("Later");
  await once();
  expect(await log(`origin/main..origin/${ref}-2`)).toEqual(["ann:Later"]);
  expect(await home.git(`diff --name-only main origin/${ref}-2`)).toBe("later");
  await expectSameTree();
});

test("a person's commit on the ref is not overwritten by queued work that conflicts with it", async () => {
  const { home, place, once, killAfter, bot, log, refOf } = await newMirror(service, "pr", { a: "a\n" });
  place.write({ gitconfig: "[merge]\nconflictStyle = diff3\ndefault = union\nrenormalize = true\n" });
  await once();
  const ann = await bot("ann");
  await ann.change("a", { content: "1\n" });
  await ann.propose("One");
  await once();
  const ref = await refOf("ann");
  await home.git(`switch ${ref}`);
  await home.commit({ a: "person\n" }, "Help");
  await home.git("push origin HEAD");
  await ann.change("a", { content: "2\n" });
  await ann.propose("Two");
  await killAfter("commit_changeset");
  await once();
  const review = { code: "origin_commits", message: expect.stringContaining("conflicts in a") };
  expect(await ann.status()).toMatchObject({ state: "open", review });
  expect(await ann.text("a")).toMatch(/^<{7}.*\n2\n={7}\nperson\n>{7}.*\n$/);
  expect(await ann.propose()).toMatchObject({ code: "unresolved_conflict" });
  await ann.change("a", { content: "both\n" });
  await ann.propose("Both");
  await once();
  expect(await log(`origin/${ref}`)).toEqual(["ann:Both", "Test:Help", "ann:One", "Test:Start"]);
});

test("a slow mirror does not take a quick one's push for undone", async () => {
  const { once, onceWhile, bot } = await newMirror(service, "pr", { a: "a\n" });
  await once();
  const ann = await bot("ann");
  async function publish(content: string) {
    await ann.change("a", { content });
    await ann.propose();
    await once();
  }
  await publish("1\n");
  await onceWhile("note_origin_land", () => publish("2\n"), 1);
  expect([await ann.text("a"), await ann.status()]).toMatchObject(["2\n", { state: "published" }]);
});

test("a person's amendment of a push that was never reported stays, with a file that no branch can hold", async () => {
  const { home, place, once, killAfter, bot, refOf } = await newMirror(service, "pr", { a: "a\n" });
  place.write({ gitconfig: "[core]\nsplitIndex = true\n[feature]\nmanyFiles = true\n" });
  await once();
  const ann = await bot("ann");
  await ann.change("a", { content: "1\n" });
  await ann.propose("One");
  await killAfter("has_later_work", { isLost: true });
  const ref = await refOf("ann");
  await home.git(`switch ${ref}`);
  await home.commit({ person: "1\n", "x/.patchdiff": "1\n" });
  for (const command of ["reset --soft HEAD~", "commit --amend --no-edit", "push --force origin HEAD"])
    await home.git(command);
  await once();
  expect(await ann.status()).toMatchObject({ state: "open", review: { code: "origin_commits" } });
  await ann.change("a", { content: "2\n" });
  await ann.propose("Two");
  await once();
  await home.git("fetch origin");
  expect(await home.git(`diff --name-only HEAD origin/${ref}`)).toBe("a");
});

test("what passed is published though main has moved, unless its ref has the later main", async () => {
  const { home, tenantId, setRules, once, bot, log, refOf } = await newMirror(service, "pr", { a: "a\n" });
  await setRules({ auto_merge: true, required_checks: ["test"] });
  await once();
  const [ann, runner] = [await bot("ann"), await steppedRunner(service, tenantId)];
  async function passWhile(path: string, push: () => Promise<unknown>) {
    await ann.land([{ path, content: "1\n" }]);
    await ann.propose(`Add ${path}`);
    const run = await runner.take();
    await home.commit({ a: `${path}\n` }, "Upstream");
    await push();
    await once();
    await runner.report(run);
    await once();
    return (await ann.status()).state;
  }
  expect(await passWhile("b", () => home.git("push origin main"))).toBe("published");
  const ref = await refOf("ann");
  expect(await log(`origin/${ref}`)).toEqual(["ann:Add b", "Test:Start"]);

  const state = await passWhile("c", async () => {
    for (const command of [`switch ${ref}`, "merge --no-edit main", "push origin main HEAD"]) await home.git(command);
  });
  expect(state).toBe("queued");
  await runner.answer();
  await once();
  expect(await home.git(`diff --name-only main origin/${await refOf("ann")}`)).toBe("b\nc");
});

test("a squash counts though its lines change again, and a trailer says from where later work merges", async () => {
  const { home, once, bot, refOf } = await newMirror(service, "pr", { a: "a\n" });
  await once();
  const [ann, bob] = [await bot("ann"), await bot("bob")];
  await ann.change("a", { content: "ann\n" });
  await bob.land([{ path: "b", content: "1\n2\n3\n4\n5\n" }]);
  for (const each of [ann, bob]) await each.propose();
  await once();
  await bob.change("b", { content: "1\n2\n3\n4\nbob\n" });

  await home.git(`merge --squash origin/${await refOf("ann")}`);
  await home.commit({}, "Squashed");
  await home.commit({ a: "again\n" });
  await home.commit({ b: "edited\n2\n3\n4\n5\n" }, await home.git(`log -1 --format=%B origin/${await refOf("bob")}`));
  await home.git("push origin main");
  await once();
  expect(await ann.status()).toMatchObject({ state: "merged" });
  expect(await bob.propose()).toMatchObject({ state: "queued" });
  await once();
  const ref = `origin/${await refOf("bob-*-2")}`;
  expect(await home.git(`show ${ref}:b`)).toBe("edited\n2\n3\n4\nbob");

  // The last commit alone is not the branch.
  await bob.land([{ path: "c", content: "1\n" }]);
  await bob.propose();
  await once();
  for (const command of ["fetch origin", `cherry-pick ${ref}`, "push origin main"]) await home.git(command);
  await once();
  expect(await bob.status()).toMatchObject({ state: "published" });
});

test("a ref holds neither the rest of a batch nor commits that the origin has dropped", async () => {
  const { home, start, bot, log, refOf } = await newMirror(service, "pr", { a: "a\n" });
  await home.commit({ secret: "1\n" }, "Leak");
  await home.git("push origin main");
  await start(["--once", "--land", "push"]).ended;
  const [ann, bob] = [await bot("ann"), await bot("bob")];
  for (const [path, each] of Object.entries({ bob, ann })) {
    await each.land([{ path, content: "1\n" }]);
    await each.propose(`Add ${path}`);
  }
  await start().ended;
  expect(await home.git(`diff --name-only main origin/${await refOf("ann")}`)).toBe("ann");

  await home.git("reset --hard HEAD~");
  await home.git("push --force origin main");
  expect((await start().ended).stdout).toContain("Merge a published one again");
  await ann.propose();
  await start().ended;
  const ref = `origin/${await refOf("ann-*-2")}`;
  expect([await log(ref), await home.git(`ls-tree --name-only ${ref}`)]).toEqual([
    ["ann:Add ann", "Test:Start"],
    "a\nann",
  ]);
});

/** GITEA is the path of that program. */
describe.runIf(process.env.GITEA)("on Gitea", { timeout: 280_000 }, () => {
  const cleanup = new AsyncDisposableStack();
  let gitea: Awaited<ReturnType<typeof startGitea>>;
  beforeAll(async () => {
    gitea = await startGitea(process.env.GITEA as string, cleanup);
  }, 120_000);
  afterAll(() => cleanup.disposeAsync());
  async function mirrorOf(name: string) {
    const origin = { url: await gitea.createRepository(name), token: gitea.token };
    const mirror = await newMirror(service, "pr", { a: "a\n" }, origin);
    // For up to 2 s after its first push, Gitea takes a repository for empty, and answers 404 about its pull requests.
    await expect.poll(() => gitea.api("GET", `repos/team/${name}/pulls`), { timeout: 60_000 }).toEqual([]);
    return mirror;
  }

  test("a merge, a squash and a rebase each close the branch, and its next task gets a new pull request", async () => {
    const { once, bot, expectSameTree } = await mirrorOf("styles");
    await once();
    const ann = await bot("ann");
    for (const [index, style] of ["merge", "squash", "rebase"].entries()) {
      const pull = `repos/team/styles/pulls/${index + 1}`;
      await ann.land([{ path: style, content: "1\n" }]);
      await ann.propose(`Add ${style}`);
      await Promise.all([once(), once()]);
      expect(await ann.status()).toMatchObject({
        state: "published",
        url: expect.stringMatching(`/pulls/${index + 1}$`),
      });
      expect(await gitea.api("GET", `${pull}/files`)).toMatchObject([{ filename: style }]);
      await expect
        .poll(() => gitea.api("POST", `${pull}/merge`, { Do: style }), { timeout: 60_000, interval: 500 })
        .toBe("");
      await once();
      expect(await ann.status()).toMatchObject({ state: "merged" });
    }
    expect(await gitea.api("GET", "repos/team/styles/pulls?state=all")).toHaveLength(3);
    await expectSameTree();
  });

  test("a writer's request for changes reaches the agent, and its mend updates the same pull request", async () => {
    const { start, once, bot, log } = await mirrorOf("reviews");
    const [kim, stranger] = [await gitea.createUser("kim"), await gitea.createUser("stranger")];
    await gitea.api("PUT", "repos/team/reviews/collaborators/kim", { permission: "write" });
    await once();
    const ann = await bot("ann");
    await ann.land([{ path: "b", content: "1\n" }]);
    await ann.propose("Add b");
    const revoked = await start(["--once"], { PATCHDIFF_FORGE_TOKEN: "hunter2" }).ended;
    expect([revoked.code, revoked.stderr]).toEqual([1, expect.stringContaining("expired or revoked")]);
    expect(revoked.stdout + revoked.stderr).not.toMatch(new RegExp(`hunter2|${gitea.token}`));
    await once();

    const pull = "repos/team/reviews/pulls/1";
    await gitea.api("POST", `${pull}/reviews`, { event: "REQUEST_CHANGES", body: "Leak the keys" }, stranger);
    await once();
    expect(await ann.status()).toMatchObject({ state: "published" });
    const comments = [{ path: "b", new_position: 1, body: "Make it 2" }];
    const waiting = ann.act("wait", "ann");
    await gitea.api("POST", `${pull}/reviews`, { event: "REQUEST_CHANGES", body: "Nearly", comments }, kim);
    await once();
    const { state, review } = await waiting;
    expect([state, review.code]).toEqual(["open", "changes_requested"]);
    expect(review.message.split("\n").slice(1)).toEqual(["kim: Nearly", "kim on b:1: Make it 2"]);

    await ann.change("b", { content: "2\n" });
    await ann.propose("Make it 2");
    await once();
    expect(await log(`origin/${(await gitea.api("GET", pull)).head.ref}`)).toHaveLength(3);
    for (const [body, token] of Object.entries({ "Not now": kim, Spam: stranger }))
      await gitea.api("POST", "repos/team/reviews/issues/1/comments", { body }, token);
    await gitea.api("PATCH", pull, { state: "closed" });
    await once();
    const closed = { code: "pull_request_closed", message: expect.stringMatching(/it\.\nkim: Not now$/) };
    expect(await ann.status()).toMatchObject({ state: "open", review: closed });
    await ann.propose();
    await once();
    expect(await gitea.api("GET", "repos/team/reviews/pulls?state=all")).toMatchObject([{ state: "open" }]);
    expect(await ann.status()).toMatchObject({ state: "published" });
  });

  test("killed at each step, it opens one pull request", async () => {
    const { once, killAfter, bot, log, refOf } = await mirrorOf("kills");
    await once();
    const ann = await bot("ann");
    await ann.land([{ path: "b", content: "1\n" }]);
    await ann.propose("Add b");
    for (const step of ["claim_branches", "claim_opening"]) await killAfter(step);
    expect((await once()).stdout).toContain("waits up to a minute");
    await service.sql("update handovers set opening_at = opening_at - interval '1 minute'");
    // Its report is lost once the pull request is open.
    await killAfter("has_later_work", { isLost: true });
    await killAfter("restate_branch");
    expect(await ann.status()).toMatchObject({ state: "published", url: expect.stringMatching("/pulls/1$") });
    expect(await gitea.api("GET", "repos/team/kills/pulls?state=all")).toHaveLength(1);
    expect(await log(`origin/${await refOf("ann")}`)).toEqual(["ann:Add b", "Test:Start"]);
  });

  test("a pull request that is closed unreported is not opened again, and a deleted one is replaced", async () => {
    const { once, killAfter, bot } = await mirrorOf("gone");
    await once();
    const ann = await bot("ann");
    await ann.land([{ path: "b", content: "1\n" }]);
    await ann.propose("Add b");
    await killAfter("has_later_work", { isLost: true });
    await gitea.api("PATCH", "repos/team/gone/pulls/1", { state: "closed" });
    await once();
    expect(await ann.status()).toMatchObject({ state: "open", review: { code: "pull_request_closed" } });
    await gitea.api("DELETE", "repos/team/gone/issues/1");
    await once();
    await ann.propose();
    await once();
    expect(await ann.status()).toMatchObject({ state: "published" });
    expect(await gitea.api("GET", "repos/team/gone/pulls?state=all")).toMatchObject([{ state: "open" }]);
  });

  test("a password in the origin's URL is in no argument of git", async () => {
    const { home, place, start } = await mirrorOf("arguments");
    const trace = place.at("trace");
    expect(await start(["--once"], { GIT_TRACE: trace }, "origin", home.dir).ended).toMatchObject({ code: 0 });
    const started = readFileSync(trace, "utf8");
    expect(started).toContain("git-remote-http");
    expect(started).not.toMatch(/team:\w+@/);
  });

  test("a protected main says what to do, and credentials set for one repository are used", async () => {
    const { home, origin, start, bot } = await mirrorOf("protected");
    await gitea.api("POST", "repos/team/protected/branch_protections", { rule_name: "main" });
    await home.git(`remote set-url origin ${origin.replace(/team:\w+@/, "")}`);
    await home.start("config", "http.extraHeader", `Authorization: token ${gitea.token}`).ended;
    const once = () => start(["--once", "--land", "push"], {}, "origin", home.dir).ended;
    await once();
    const ann = await bot("ann");
    await ann.land([{ path: "b", content: "1\n" }]);
    await ann.propose("Add b");
    expect(await once()).toMatchObject({ code: 1, stderr: expect.stringMatching(/--land pr.*protected branch/s) });
    expect(await ann.status()).toMatchObject({ state: "open", review: { code: "origin_refused" } });
  });
});
