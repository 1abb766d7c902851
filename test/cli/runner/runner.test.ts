import { chmodSync, readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { emptyLayer } from "../../../src/cli/runner/dependencies.ts";
import { Machine } from "../../../src/cli/runner/machine.ts";
import { PlainBox } from "../../../src/cli/runner/plain-box.ts";
import { Workdir } from "../../../src/cli/runner/workdir.ts";
import { targetAt } from "../../support/operations.ts";
import { useService } from "../../support/service.ts";
import { newFolder } from "../support.ts";
import { eventually, markedSleep, projectToRun, SANDBOX_IF_ANY, sandboxTest, startRunner } from "./support.ts";

const service = useService();
const FILES = { "a.txt": "one\n", "src/b.txt": "two\r\n", ".gitignore": "dist/\n" };
const SHOW = `find . -name .git -prune -o -type f -print | LC_ALL=C sort | while read -r p; do
  echo "$p: $(tr -d '\\n' <"$p" | tr '\\r' R)"; done`;

for (const [where, run, flags] of [
  ["in the sandbox", sandboxTest, []],
  ["without a sandbox", test, ["--no-sandbox"]],
] as const) {
  run(
    `${where}, a check runs on exactly its view, takes paths as arguments alone, and may change no file`,
    async () => {
      const odd = ["-rf", "$(touch made) `touch made`; x 'y' \"z\" *"];
      const { owner, on, home, check } = await projectToRun(service, FILES, { PLANTED: "secret", GIVEN: "given" });
      const checks = {
        show: `${SHOW}; mkdir dist; echo built >dist/extra.js; git log --format=%s -1; git status --short`,
        args: `printf '<%s>\\n' "$@"; ls | grep -c ^made`,
        env: "echo $PLANTED$PATCHDIFF_API_KEY $GIVEN $SET $CI; ./run.sh",
        format: "echo ONE >a.txt; rm -r src; echo new >new.txt",
        report: "echo new >new.txt",
      };
      const runner = await startRunner(home, checks, "--env", "GIVEN", "--env", "SET=set", ...flags);
      const show = async (branch?: string) =>
        (await check("show", { branch, rerun: true })).output.split("\n").slice(1, -2);
      expect(await show()).toEqual(["./a.txt: one", "./src/b.txt: twoR"]);
      const script = {
        path: "run.sh",
        content: "echo out; echo err >/dev/stderr; echo out; exit 7\n",
        executable: true,
      };
      await on("work").land([{ ...owner.at("src/b.txt"), delete: true }, { path: "src", content: "file\n" }, script]);
      expect((await show("work")).filter((line) => !line.includes("run.sh"))).toEqual(["./a.txt: one", "./src: file"]);
      const ran = { state: "failed", exit_code: 7, output: "given set true\nout\nerr\nout\n" };
      expect(await check("env", { branch: "work" })).toMatchObject(ran);

      expect(await check("format")).toMatchObject({
        state: "failed",
        cause: "changed_files",
        changed: [
          { path: "a.txt", change: "modified" },
          { path: "new.txt", change: "added" },
          { path: "src/b.txt", change: "deleted" },
        ],
        diff: expect.stringContaining("-one\n+ONE\n"),
      });
      expect(await check("report")).toMatchObject({ state: "passed", changed: [{ path: "new.txt", change: "added" }] });
      expect(await show()).toEqual(["./a.txt: one", "./src/b.txt: twoR"]);

      await owner.land(odd.map((path) => ({ path, content: "" })));
      expect((await check("args", { paths: odd })).output).toBe(`<./${odd[0]}>\n<./${odd[1]}>\n0\n`);
      expect(await check("show", { paths: ["a.txt"] })).toMatchObject({ code: "invalid_argument" });
      const { code, stdout } = await runner.stop();
      expect([code, stdout.split("\n")[2]]).toEqual([0, "env failed on work at position 2 (exit code 7)"]);
      expect(await check("show", { rerun: true })).toMatchObject({ code: "no_runner" });
    },
  );

  run(`${where}, a check that shuts its own folder keeps its output, and the runner goes on`, async () => {
    const { home, check } = await projectToRun(service, FILES);
    await startRunner(home, { shut: "echo said; chmod 0 .", show: "cat a.txt" }, ...flags);
    const unreadable = { state: "failed", cause: "changes_unreadable", output: expect.stringMatching(/^said\n/) };
    expect(await check("shut")).toMatchObject(unreadable);
    expect(await check("show")).toMatchObject({ state: "passed", output: "one\n" });
  });
}

test("without a sandbox, a command that ends at once loses no output", async () => {
  const { at } = newFolder({}, { "files/a": "", "layer/work/b": "" });
  const task = { command: "echo said", args: [], env: {}, files: at("files"), layer: at("layer") };
  for (let round = 0; round < 100; round++) {
    const exit = await new PlainBox(at(`box${round}`)).run(task, new AbortController().signal);
    expect(exit).toEqual({ exit_code: 0, output: "said\n" });
  }
});

test("a result is reused only while the command is the same", async () => {
  const { home, check } = await projectToRun(service, FILES);
  const resultWith = async (command: string) => {
    const runner = await startRunner(home, { test: command });
    return check("test").finally(runner.stop);
  };
  const first = await resultWith("true");
  expect(await resultWith("true")).toMatchObject({ state: "passed", run_id: first.run_id });
  expect(await resultWith("false")).toMatchObject({ state: "failed" });
});

test("it says what to install if it cannot make the sandbox, and keeps a second runner out", async () => {
  const { home } = await projectToRun(service, FILES);
  await startRunner(home, { t: "true" });
  expect(await home.json("runner", "work", "--once")).toMatchObject({ code: "folder_busy" });
  home.write({ "bin/bwrap": "#!/bin/sh\necho 'bwrap: Unknown option --overlay-src' >&2; exit 1\n" });
  chmodSync(home.at("bin/bwrap"), 0o755);
  home.variables.PATH = `${home.at("bin")}:${home.variables.PATH}`;
  const refusal = {
    exit: 2,
    code: "no_sandbox",
    failure_detail: expect.stringMatching(/bubblewrap 0.11.*--no-sandbox/),
  };
  if (process.platform === "linux") expect(await home.json("runner", "other", "--once")).toMatchObject(refusal);
});

sandboxTest("a killed runner leaves no process behind, and its run goes to the next", async () => {
  const { home, check, expireLeases } = await projectToRun(service, FILES);
  const sleep = markedSleep();
  const first = await startRunner(home, { slow: `setsid ${sleep.command} & ${sleep.command}` });
  const reply = check("slow");
  await eventually(sleep.count).toBe(2);
  first.child.kill("SIGKILL");
  await eventually(sleep.count).toBe(0);
  await expireLeases();
  expect((await home.run("runner", "work", "--check", "slow=echo again", "--once")).code).toBe(0);
  expect(await reply).toMatchObject({ state: "passed", output: "again\n" });
});

sandboxTest("jobs run side by side, a discarded branch's run is ended, and a lost sandbox is replaced", async () => {
  const { on, home, check } = await projectToRun(service, FILES);
  const sleep = markedSleep();
  const { child } = await startRunner(home, { test: `[ ! -f hang ] || ${sleep.command}` }, "--jobs", "2");
  for (const name of ["one", "two"]) await on(name).land([{ path: "hang", content: "" }]);
  const hanging = ["one", "two"].map((branch) => check("test", { branch }));
  await eventually(sleep.count).toBe(2);
  for (const name of ["one", "two"]) await on(name).act("discard");
  expect(await check("test")).toMatchObject({ state: "passed" });
  expect(await Promise.all(hanging)).toMatchObject([{ cause: "cancelled" }, { cause: "cancelled" }]);
  await eventually(sleep.count).toBe(0);

  const waitingBoxes = () => readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, "utf8").match(/\d+/g) ?? [];
  // A job may still be replacing its last run's box.
  let boxes: string[] = [];
  const isSettled = () => {
    const earlier = boxes.join();
    boxes = waitingBoxes();
    return boxes.length === 2 && boxes.join() === earlier;
  };
  await expect.poll(isSettled, { timeout: 60_000, interval: 1000 }).toBe(true);
  for (const pid of boxes) process.kill(Number(pid), "SIGKILL");
  await eventually(() => waitingBoxes().filter((pid) => boxes.includes(pid))).toEqual([]);
  expect(await check("test", { rerun: true })).toMatchObject({ state: "passed" });
});

sandboxTest("a run that is cancelled before it starts leaves no timer to keep the runner alive", async () => {
  const { at } = newFolder();
  const options = { sandbox: true, env: {}, allowRead: [], allowHost: [], diskBytes: 2 ** 20, timeoutMs: 1 };
  const machine = new Machine(options, new Workdir(at("work")), at("own"));
  const task = { command: "echo ran", args: [], env: {}, files: at("work"), layer: emptyLayer(at("layer")) };
  await using box = machine.openBox();
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  expect(await box.run(task, AbortSignal.abort("killed"))).toEqual({ cause: "killed", output: "" });
  expect(vi.getTimerCount()).toBe(0);
});

sandboxTest("after an erasure, no command finds the file in git", async () => {
  const { tenantId, home, check } = await projectToRun(service, { ...FILES, "key.txt": "hunter2\n" });
  await startRunner(home, { find: "git cat-file --batch-all-objects --batch | grep -ac hunter2; ls" });
  expect((await check("find")).output).toBe("1\na.txt\nkey.txt\nsrc\n");
  await service.admin("DELETE", `/admin/tenants/${tenantId}/targets/${await targetAt(service, tenantId, "key.txt")}`);
  expect((await check("find")).output).toBe("0\na.txt\nsrc\n");
});

test("beside a local serve it makes its own key, and admin rules sets what --once then works through", async () => {
  const { tenantId, on } = await projectToRun(service, FILES);
  const { key } = await service.createKey(tenantId);
  const access = { url: service.url, api_key: key, admin_token: service.adminToken, tenant_id: tenantId };
  const served = newFolder({ PATH: process.env.PATH }, { ".patchdiff/local.json": JSON.stringify(access) });
  const rules = (...flags: string[]) => served.ok("admin", "rules", tenantId, ...flags);
  await rules("--require", "test,lint");
  expect(await rules("--auto-merge")).toMatchObject({ required_checks: ["test", "lint"], auto_merge: true });
  for (const name of ["one", "two"]) {
    await on(name).land([{ path: name, content: "" }]);
    await on(name).act("merge");
  }
  const args = ["runner", newFolder().dir, "--check", "test=true", "--check", "lint=true", "--once", ...SANDBOX_IF_ANY];
  expect(await served.json(...args, "--api-key", key)).toMatchObject({
    exit: 2,
    failure_detail: expect.stringContaining("--runner"),
  });
  // Each check runs once, on the batch of both.
  expect((await served.run(...args)).stdout.match(/passed on merge queue/g)).toHaveLength(2);
  expect(await on("two").act("diff")).toMatchObject({ state: "merged" });
  const { keys } = (await service.admin("GET", `/admin/tenants/${tenantId}/keys`)).body;
  expect(keys.at(-1)).toMatchObject({
    name: "runner",
    runner: true,
    project: "default",
    revoked_at: expect.any(String),
  });
  const { protected_paths } = await rules("--protect", "deploy,*.{tf,hcl}", "--unprotect", "CODEOWNERS,test/setup.py");
  expect(protected_paths.slice(-4)).toEqual(["conanfile.{txt,py}", "deploy", "*.{tf,hcl}", "!test/setup.py"]);
  expect(protected_paths).not.toContain("CODEOWNERS");
  expect(await rules("--no-require")).toMatchObject({ required_checks: [], auto_merge: true });
});
