import { expect, onTestFinished, test } from "vitest";
import { isCommit, numbered } from "../../service/project/support.ts";
import { useService } from "../../support/service.ts";
import { newRemote, type Repo } from "./support.ts";

const service = useService();

/** More files than one changeset takes. */
const many = (text: string) => Object.fromEntries(numbered(260, (n) => [`f/${1000 + n}`, `${n}\n\n\n\n${text}\n`]));

/** Runs git, and kills it once Postgres has done the first request that `picks`. True if it ended before one. */
async function killedAfter(repo: Repo, command: string, picks: (isWrite: boolean, count: number) => boolean) {
  const { child, ended } = repo.start(...command.split(" "));
  let count = 0;
  service.setInterceptor(async (request, run) => {
    const reply = await run();
    if (!picks(isCommit(request), ++count)) return reply;
    service.setInterceptor(undefined);
    process.kill(-(child.pid as number), "SIGKILL");
    await ended;
    return reply;
  });
  const { code, stderr } = await ended;
  service.setInterceptor(undefined);
  expect(code, stderr).toBeOneOf([0, null]);
  return code === 0;
}

/** Runs `rival` just before the push's nth changeset reaches Postgres. */
function beforeWrite(nth: number, rival: () => Promise<unknown>) {
  let count = 0;
  onTestFinished(() => service.setInterceptor(undefined));
  service.setInterceptor(async (request, run) => {
    if (isCommit(request) && ++count === nth) await rival();
    return run();
  });
}

test("a push that is killed after each changeset goes on where it was, and doubles nothing", async () => {
  const { repo, agent } = await newRemote(service);
  const [home, ann] = [await repo(), await agent("ann")];
  async function pushUntilDone() {
    let kills = 0;
    while (!(await killedAfter(home, "push patchdiff main", (isWrite) => isWrite))) kills++;
    return kills;
  }
  await home.commit(many("first"));
  expect(await pushUntilDone()).toBe(2);
  await home.commit(many("second"));
  const last = await home.commit({ "a.txt": "a\n" });
  expect([await pushUntilDone(), await ann.position()]).toEqual([3, 5]);
  expect(await home.git("ls-remote patchdiff main")).toContain(last);

  // Half of a commit that was then given up is taken back by the next push.
  await home.commit({ ...many("third"), "b.txt": "b\n" });
  await killedAfter(home, "push patchdiff main", (isWrite) => isWrite);
  await home.git("reset --hard HEAD^");
  await home.commit({ "f/1000": "instead\n" });
  await home.git("push patchdiff main");
  const { diff } = await ann.call("history", { since_position: 5, net_diff: true });
  expect(diff.match(/^\+\+\+ .*/gm)).toEqual(["+++ b/f/1000"]);
});

test("a fetch that is killed at each step leaves nothing in the way", async () => {
  const { pushed, repo } = await newRemote(service);
  const { home, ann } = await pushed({ "a.txt": "0\n" });
  await ann.land([{ path: "w.txt", content: "w\n" }], { branch: "work" });
  await ann.change("a.txt", { content: "1\n" });
  await ann.act("update", "work");
  let step = 1;
  while (!(await killedAfter(home, "fetch patchdiff", (_isWrite, count) => count === step))) step++;
  expect(step).toBeGreaterThan(6);
  const other = await repo({}, home.dir);
  await other.git("fetch patchdiff");
  expect(await home.refs()).toBe(await other.refs());
  await home.git("fsck --strict");
});

test.each([1, 2])(
  "an agent that commits before changeset %i of a push loses nothing, nor does the push",
  async (nth) => {
    const { home, ann } = await (await newRemote(service)).pushed({ "a.txt": "0\n" });
    await home.commit(many("person"));
    beforeWrite(nth, () => ann.change("a.txt", { content: "agent\n" }));
    expect(await home.refused("push patchdiff main")).toMatch(/\[rejected\].*fetch first/);
    await home.git("pull --no-rebase --no-edit patchdiff main");
    await home.git("push patchdiff main");
    expect([await ann.text("a.txt"), home.read("a.txt")]).toEqual(["agent\n", "agent\n"]);
    expect([(await ann.listing()).length, await ann.text("f/1259")]).toEqual([261, home.read("f/1259")]);
  },
);

test("a first push does not land on a first file, and a branch that closes meanwhile opens at the right base", async () => {
  const { repo, agent } = await newRemote(service);
  const [home, ann] = [await repo(), await agent("ann")];
  await home.commit({ "a.txt": "a\n" });
  beforeWrite(1, () => ann.land([{ path: "b.txt", content: "b\n" }]));
  expect(await home.refused("push patchdiff main")).toContain("fetch first");
  await home.git("pull --no-rebase --no-edit --allow-unrelated-histories patchdiff main");
  await home.git("push patchdiff main main:work");
  expect(await ann.tree()).toEqual({ "a.txt": "a\n", "b.txt": "b\n" });

  // Main comes to the position that the branch had, so that only the branch's state tells them apart.
  await home.commit({ "a.txt": "work\n" });
  beforeWrite(1, async () => [await ann.act("discard", "work"), await ann.change("b.txt", { content: "2\n" })]);
  await home.git("push patchdiff main:work");
  expect(await ann.act("diff", "work")).toMatchObject({ state: "open", base_position: 2, files_changed: 1 });
});
