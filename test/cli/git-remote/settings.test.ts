import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, readdirSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { isCommit } from "../../service/project/support.ts";
import { useService } from "../../support/service.ts";
import { newRemote } from "./support.ts";

const service = useService();
const hasLfs = execFileSync("git", ["--list-cmds=others,main"], { encoding: "utf8" }).split("\n").includes("lfs");
if (!hasLfs && process.env.CI) throw new Error("Install git-lfs.");

test.each(["push.useForceIfIncludes=true", "push.gpgSign=if-asked", "push.followTags=true", "push.pushOption=ci.skip"])(
  "a push works with %s",
  async (setting) => {
    const { home, ann } = await (await newRemote(service)).pushed({ "a.txt": "0\n" });
    await home.commit({ "a.txt": "1\n" });
    await home.git("tag -a v1 -m Release");
    await home.git(`-c ${setting} push --force-with-lease patchdiff main`);
    await home.git(`-c ${setting} push patchdiff main`);
    expect(await ann.text("a.txt")).toBe("1\n");
  },
);

test("what the service cannot do is named", async () => {
  const { home, ann } = await (await newRemote(service)).pushed({ "a.txt": "0\n" });
  await home.commit({ "a.txt": "1\n" });
  await home.git("tag -a v1 -m Release");
  expect(await home.refused("push patchdiff v1")).toContain("holds only branches");
  expect(await home.refused("push --signed patchdiff main")).toContain("does not support --signed");
  expect(await home.refused("push --atomic patchdiff main main:work")).toContain("Push without --atomic");
  const { code, stderr } = await home.run("push --atomic --follow-tags -o ci.skip patchdiff main");
  expect([code, stderr]).toEqual([0, expect.stringMatching(/push option ci.skip.*left out 1 tag/s)]);

  await home.commit({ "a.txt": "2\n" });
  await home.commit({ "a.txt": "3\n" });
  expect(await home.refused("push --atomic patchdiff main")).toContain("Push without --atomic");
  expect(await ann.text("a.txt")).toBe("1\n");
});

test("a branch may have any name in UTF-8, and its source be any name of a commit", async () => {
  const remote = await newRemote(service);
  const { home } = await remote.pushed({ "a.txt": "0\n" });
  const tip = await home.commit({ "a.txt": "1\n" }, "Second");
  await home.git("push patchdiff :/Second:refs/heads/a\u2028b");
  const clone = await remote.repo({}, remote.url);
  expect(await clone.git("rev-parse origin/a\u2028b^{tree}")).toBe(await home.git(`rev-parse ${tip}^{tree}`));

  await home.git("tag -a v1 -m Release");
  expect(await home.refused("push patchdiff v1:refs/heads/tagged")).toContain("takes only a commit");
  appendFileSync(home.at(".git/config"), '[remote "patchdiff"]\npush = main:refs/heads/caf\xe9\n', "latin1");
  expect(await home.refused("push patchdiff")).toContain("only names in UTF-8");
  expect(await clone.git("ls-remote --heads origin")).not.toMatch(/heads\/(tagged|caf)/);
  expect((await home.run("push -q --atomic patchdiff main v1")).stderr).toContain("left out 1 tag");
});

test("git learns that main has landed, though the service fails at the next ref", async () => {
  const { home } = await (await newRemote(service)).pushed({ "a.txt": "0\n" });
  const tip = await home.commit({ "a.txt": "1\n" });
  let hasLanded = false;
  service.setInterceptor(async (request, run) => {
    if (hasLanded) return { status: 200, body: {} };
    hasLanded = isCommit(request);
    return run();
  });
  await home.refused("push patchdiff main main:work").finally(() => service.setInterceptor(undefined));
  expect(await home.git("rev-parse patchdiff/main")).toBe(tip);
});

test("--force-if-includes keeps work that was fetched and never looked at", async () => {
  const { home, ann } = await (await newRemote(service)).pushed({ "a.txt": "0\n" });
  await home.git("switch -c work");
  await home.git("push patchdiff work");
  await ann.change("a.txt", { content: "ann\n" }, { branch: "work" });
  await home.git("fetch patchdiff");
  await home.commit({ "a.txt": "person\n" });
  expect(await home.refused("push --force-with-lease --force-if-includes patchdiff work")).toContain(
    "remote ref updated",
  );
});

test("a shallow clone pushes, or is told to fetch the history that it lacks", async () => {
  const { repo, agent, url } = await newRemote(service);
  const [origin, ann] = [await repo(), await agent("ann")];
  await origin.commit({ "a.txt": "0\n" });
  await origin.commit({ "a.txt": "1\n" });
  const first = await repo({}, `--depth=1 file://${origin.dir}`);
  expect(await first.run("push patchdiff main")).toMatchObject({
    code: 0,
    stderr: expect.not.stringContaining("shallow"),
  });

  await origin.commit({ "a.txt": "2\n" });
  const ahead = await repo({}, `--depth=1 file://${origin.dir}`);
  for (const command of ["push patchdiff main", "push -q patchdiff main", "pull --no-rebase patchdiff main"]) {
    expect.soft(await ahead.refused(command)).toContain("git fetch --unshallow");
  }
  await ahead.git("fetch --unshallow origin");
  await ahead.git("push patchdiff main");

  await origin.git(`clone --depth=1 ${url} copy`);
  origin.write({ "copy/a.txt": "3\n" });
  await origin.git("-C copy commit -am Change");
  await origin.git("-C copy push");
  expect(await ann.text("a.txt")).toBe("3\n");
});

test.each([
  ["sha256", "sha1"],
  ["sha1", "sha256"],
])("a clone of a %s project has that format, where git's default is %s", async (format, usual) => {
  const { repo, agent, url } = await newRemote(service);
  // As on many machines, temporary files are on another file system than the clone.
  const TMPDIR = existsSync("/dev/shm") ? "/dev/shm" : undefined;
  const [place, ann] = [await repo({}, undefined, { GIT_DEFAULT_HASH: usual, TMPDIR }), await agent("ann")];
  await place.git(`init -b main --object-format=${format} home`);
  place.write({ "home/a.txt": "0\n" });
  for (const command of ["add .", "commit -m Start", `push ${url} main`]) await place.git(`-C home ${command}`);
  await ann.change("a.txt", { content: "1\n" });

  await place.git(`clone ${url} copy`);
  expect(await place.git("-C copy rev-parse --show-object-format")).toBe(format);
  await place.git("-C copy fsck --strict");
  expect(readdirSync(place.at("copy/.git/objects")).join()).not.toContain("tmp_");
  place.write({ "copy/a.txt": `${place.read("copy/a.txt")}2\n` });
  for (const command of ["commit -am Change", "push"]) await place.git(`-C copy ${command}`);
  expect(await ann.text("a.txt")).toBe("1\n2\n");
  expect(await place.refused("fetch patchdiff")).toContain(`--object-format=${format}`);
});

test("ls-remote outside a repository is refused", async () => {
  const { pushed, url } = await newRemote(service);
  const { home } = await pushed({ "a.txt": "0\n" });
  rmSync(home.at(".git"), { recursive: true });
  expect(await home.run(`ls-remote ${url}`)).toMatchObject({
    code: 128,
    stdout: "",
    stderr: expect.stringContaining("inside a git repository"),
  });
});

test.runIf(hasLfs)("a repository with Git LFS pushes its pointers, and keeps its settings", async () => {
  const { repo, agent, url } = await newRemote(service);
  const [home, ann] = [await repo(), await agent("ann")];
  await home.git("lfs install --local");
  await home.git("lfs track *.bin");
  await home.commit({ "a.bin": "old\n" });
  // A clone has only the objects that it has checked out.
  rmSync(home.at(".git/lfs/objects"), { recursive: true });
  await home.commit({ "a.bin": "newer\n" });
  const settings = home.read(".git/config");
  await home.git("push patchdiff HEAD:refs/heads/main");
  expect(await ann.text("a.bin")).toContain("oid sha256:");
  await home.commit({ "a.bin": "the newest\n" });
  await home.git(`push ${url} main`);
  await home.git(`push ${url}-other main`);
  expect(home.read(".git/config")).toBe(settings);

  // Another remote still gets the objects.
  await home.git("init --bare .git/origin");
  await home.git(`-c lfs.allowIncompletePush=true push file://${home.at(".git/origin")} main`);
  expect(await home.git("-C .git/origin lfs fsck --objects main")).toContain("OK");
  expect((await home.run(`clone ${url} .git/copy`)).stderr).toContain("GIT_LFS_SKIP_SMUDGE=1");
});
