import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { expect, onTestFinished } from "vitest";
import { numbered } from "../../service/project/support.ts";
import { tablesHolding, targetAt } from "../../support/operations.ts";
import { useService } from "../../support/service.ts";
import { eventually, loopbackServer, projectToRun, sandboxTest, startRunner } from "./support.ts";

const service = useService();
const LINES = numbered(40, (n) => `line ${n}\n`).join("");
const FILES = {
  "a.txt": LINES,
  "src/b.py": "def b():\n    return 1\n",
  "crlf.txt": "one\r\n",
  ".gitignore": "dist/\n",
};

/** A command that starts with `held` waits there until the test calls `release`. */
async function served(files: Record<string, string> = FILES, rules: object = {}, ...flags: string[]) {
  const project = await projectToRun(service, files, {}, rules);
  const waiting: (() => void)[] = [];
  const gate = await loopbackServer((_request, response) => waiting.push(() => response.end()));
  const runner = await startRunner(
    project.home,
    { format: "echo formatted >crlf.txt" },
    "--allow-host",
    gate.host,
    ...flags,
  );
  const release = async (count = 1) => {
    await eventually(() => waiting.length).toBe(count);
    for (const end of waiting.splice(0)) end();
  };
  const arrived = () => eventually(() => waiting.length).toBeGreaterThan(0);
  const run = (args: object) => project.owner.call("run", args);
  return { ...project, runner, run, held: `${gate.ask()} >/dev/null`, release, arrived };
}

sandboxTest("a command's changes are shown, and land only when asked, once", async () => {
  const { owner, bot, run, check } = await served();
  expect(await run({ command: "head -1 a.txt; mkdir dist; touch dist/x" })).toMatchObject({
    status: "ok",
    state: "passed",
    output: "line 0\n",
    changed: [],
  });

  const ann = await bot("ann");
  const command = `sed -i s/1/2/ src/b.py; printf 'two\\r\\n' >>crlf.txt; mv a.txt c.txt; printf '\\0' >bin; ln -s bin link; chmod +x bin; exit 3`;
  const failed = await ann.call("run", { command, intent: "Not with this exit code" });
  expect(failed).toMatchObject({
    status: "ok",
    exit_code: 3,
    note: expect.stringContaining(`run_id ${failed.run_id}`),
  });
  expect(failed.changed.map(({ path, change }) => `${change} ${path}`).join()).toBe(
    "deleted a.txt,added bin,added c.txt,modified crlf.txt,added link,modified src/b.py",
  );
  expect(failed.diff).toMatch(/^diff --git a.a.txt b.a.txt\ndeleted file mode 100644\nnew file mode 100755\nBinary/);
  expect(await run({ run_id: failed.run_id, intent: "Another key's" })).toMatchObject({ code: "invalid_argument" });
  const keep = () => ann.call("run", { run_id: failed.run_id, intent: "Keep" });
  const kept = await Promise.all([keep(), keep()]);
  const landed = { status: "accepted", branch: "ann", changeset_id: kept[0].changeset_id };
  expect([...kept, await keep()]).toMatchObject([landed, landed, landed]);
  for (const { path, rev } of kept[0].files)
    expect((await ann.call("read", { files: [{ path }] })).files[0].rev).toBe(rev);
  const look =
    "git status --short; git log -1 --format=%s --name-status; readlink link; test -x bin && od -An -c bin crlf.txt | xargs -0";
  expect((await ann.call("run", { command: look })).output).toMatch(
    /^Keep\n\nA\tbin\nR100\ta.txt\tc.txt\nM\tcrlf.txt\nA\tlink\nM\tsrc.b.py\nbin\n +\\0 +o +n +e +\\r +\\n +t +w +o +\\r +\\n/,
  );
  expect((await ann.call("history")).changes).toMatchObject([{ intent: "Keep", key_name: "ann", command }]);

  const once = { command: "echo more >>a.txt", intent: "Add a line", client_request_id: "k1" };
  const first = await run(once);
  expect(first).toMatchObject({ status: "accepted", position: 2, files: [{ path: "a.txt" }] });
  expect(await run(once)).toMatchObject({ run_id: first.run_id, changeset_id: first.changeset_id, deduplicated: true });
  expect(await run({ ...once, command: "true" })).toMatchObject({ code: "request_key_conflict" });
  expect(await owner.exported("a.txt")).toBe(`${LINES}more\n`);
  await owner.expectReplay("a.txt", 1);

  const { run_id } = await check("format");
  const formatted = await run({ run_id, intent: "Format" });
  expect([formatted.status, formatted.output, formatted.diff]).toEqual(["accepted", undefined, undefined]);
  expect(await owner.exported("crlf.txt")).toBe("formatted\n");

  const renamed = await run({ command: `node -e 'fs.renameSync("src", "lib")'` });
  expect(renamed.note).toContain("Use mv");
  expect(
    await run({ command: "git mv -k src/ 'the lib' && git mv the* src && git mv src lib; git status -s" }),
  ).toMatchObject({
    output: "R  src/b.py -> lib/b.py\n",
    changed: [{ path: "lib/b.py" }, { path: "src/b.py" }],
  });

  const long = await run({ command: "seq 5000" });
  expect(await run({ run_id: long.run_id, offset: long.output_chars - 5 })).toMatchObject({
    output: "5000\n",
    next_offset: null,
  });
  expect(await run({ run_id: 2 ** 40 })).toMatchObject({ code: "run_not_found" });
});

sandboxTest("they are refused as a commit is, and a refusal can be tried again", async () => {
  const files = { ...FILES, ".gitattributes": "*.psd filter=lfs\n" };
  const { owner, run, setRules } = await served(files);
  const broken = await run({ command: "echo 'def (' >>src/b.py; echo said", intent: "Break" });
  expect(broken).toMatchObject({ status: "rejected", code: "syntax_broken", exit_code: 0, output: "said\n" });
  expect(await run({ run_id: broken.run_id, intent: "Break", allow: ["syntax_broken"] })).toMatchObject({
    status: "accepted",
  });
  expect(await run({ command: ": >.gitignore; mkdir dist; echo >dist/x", intent: "Lift" })).toMatchObject({
    code: "path_ignored",
  });
  expect(await run({ command: "echo >x.psd", intent: "Paint" })).toMatchObject({ code: "not_text" });
  for (const [part, named] of [
    ["echo >>a.txt; chmod 0 a.txt", "a\\.txt"],
    ["git init -q sub; echo >sub/x", "sub"],
    ["mkdir sub; echo >sub/x; chmod 0 sub", "sub"],
    ["echo >>src/b.py; chmod 644 src", "src"],
  ]) {
    expect(await run({ command: `${part}; echo >new`, intent: "Half" })).toMatchObject({
      code: "invalid_path",
      output: expect.stringMatching(new RegExp(`^\\[runner\\] Git could not take .*${named}`)),
    });
  }
  expect(await run({ command: "echo said | tee new; chmod 0 .", intent: "Shut" })).toMatchObject({
    cause: "changes_unreadable",
    output: expect.stringMatching(/^said\n/),
  });
  await setRules({ required_checks: ["format"] });
  const plain = await owner.rival({});
  expect(await plain.call("run", { command: "echo >x", intent: "Add" })).toMatchObject({
    code: "branch_required",
    exit_code: 0,
  });
});

sandboxTest("they are merged with what has landed since, also after the call has returned", async () => {
  const { owner, on, bot, run, held, release, arrived } = await served();
  const started = await run({ command: `${held}; sed -i 's/^line 1$/mine/' a.txt`, intent: "Edit", wait_s: 1 });
  expect(started).toMatchObject({ status: "ok", state: expect.stringMatching(/queued|running/) });
  await owner.land([
    { ...owner.at("a.txt"), edits: [{ match: "line 30\n", replace: "theirs\n" }], move_to: "moved.txt" },
  ]);
  await release();
  await eventually(() => owner.exported("moved.txt")).toBe(
    LINES.replace("line 1\n", "mine\n").replace("line 30", "theirs"),
  );
  expect(await run({ run_id: started.run_id })).toMatchObject({
    status: "accepted",
    files: [{ path: "moved.txt", rebased: true }],
  });

  const ann = await bot("ann");
  await ann.land([{ path: "ready.txt", content: "" }]);
  const late = ann.call("run", { command: `${held}; echo >late.txt`, intent: "Too late" });
  await arrived();
  await ann.act("merge");
  await release();
  expect(await late).toMatchObject({ status: "rejected", code: "branch_proposed" });
  expect(await on("ann").act("diff")).toMatchObject({ state: "proposed", files_changed: 1 });
});

sandboxTest("of sixteen commands that change one file at once, each lands or is told of its conflict", async () => {
  const { owner, held, release } = await served(FILES, {}, "--jobs", "16");
  const agents = await Promise.all(numbered(16, (n) => owner.rival({ name: `agent${n}` })));
  // Twelve have a line of their own, and four want the same.
  const lineOf = (n: number) => (n < 12 ? 3 * n : 39);
  const replies = agents.map(async (agent, n) => {
    let reply = await agent.call("run", {
      command: `${held}; sed -i 's/^line ${lineOf(n)}$/agent ${n}/' a.txt`,
      intent: `Edit ${n}`,
    });
    while (reply.status === "ok" && reply.exit_code === null) reply = await agent.call("run", { run_id: reply.run_id });
    return reply;
  });
  await release(16);
  const outcomes = (await Promise.all(replies)).map((reply) => reply.code ?? reply.status);
  expect([outcomes.slice(0, 12), outcomes.slice(12).sort()]).toEqual([
    Array(12).fill("accepted"),
    ["accepted", "conflict", "conflict", "conflict"],
  ]);
  const expected = LINES.split("\n");
  for (const [n, outcome] of outcomes.entries()) if (outcome === "accepted") expected[lineOf(n)] = `agent ${n}`;
  expect(await owner.exported("a.txt")).toBe(expected.join("\n"));
  await owner.expectReplay("a.txt", 13);
});

sandboxTest("a codemod of any size lands as one changeset, and too many changes fail clearly", async () => {
  const { bot, run } = await served();
  const ann = await bot("ann");
  const make = (count: number) => `mkdir -p m; for i in $(seq ${count}); do echo "old $i" >m/$i.txt; done`;
  expect(await run({ command: make(300), intent: "Make" })).toMatchObject({
    status: "accepted",
    warnings: [],
    files_omitted: 260,
  });
  expect(await ann.call("run", { command: "sed -i s/old/new/ m/*", intent: "Rename" })).toMatchObject({
    status: "accepted",
    warnings: [],
  });
  const large = await ann.call("run", { command: `${make(1100)}; rm a.txt`, intent: "More" });
  expect(large).toMatchObject({ status: "accepted", warnings: [{ code: "names_unchecked" }] });
  expect((await ann.call("run", { command: "cat m/* | grep -c old; ls" })).output).toBe("1100\ncrlf.txt\nm\nsrc\n");
  expect(await run({ command: "seq 10001 | xargs touch", intent: "Flood" })).toMatchObject({
    state: "failed",
    cause: "too_many_changes",
    output: "[runner] It changed 10001 files.\n",
  });
  expect(await run({ command: "truncate -s 150M a.txt large" })).toMatchObject({
    cause: "too_many_changes",
    output: "[runner] It changed 300 MiB.\n",
  });
});

sandboxTest("changes too large to hold are checked and held to the rules all the same", async () => {
  const { owner, bot, run, held, release, arrived, setRules } = await served({
    ...FILES,
    "src/c.py": LINES.replaceAll(" ", " = "),
  });
  // Over 3 MiB, in files that no parser reads.
  const large = (command: string) => ({
    command: `for i in 1 2; do yes $i | tr -d '\\n' | head -c 1700000 >$i.log; done; ${command}`,
    intent: "Large",
  });
  expect(await run(large(": >.gitignore; mkdir dist; echo >dist/x"))).toMatchObject({ code: "path_ignored" });

  const twice = run(large(`${held}; printf 'def f():\\n    pass\\n' >>src/c.py`));
  await arrived();
  await owner.land([{ ...owner.at("src/c.py"), edits: [{ match: "line = 1\n", replace: "def f():\n    pass\n" }] }]);
  await release();
  expect(await twice).toMatchObject({ code: "conflict", failures: [{ kind: "duplicate", name: "f" }] });

  const ann = await bot("ann");
  const broken = await ann.call("run", large("echo 'def (' | tee new.py >>src/b.py"));
  expect(broken).toMatchObject({ code: "syntax_broken", failures: [{ path: "src/b.py", line: 3 }] });
  const again = { run_id: broken.run_id, intent: "Large", allow: ["syntax_broken"] };
  expect(await ann.call("run", { ...again, branch: "main" })).toMatchObject({ code: "branch_required" });
  const { warnings, changeset_id } = await ann.call("run", again);
  expect(warnings.map(({ code, path }) => `${code} ${path}`).sort()).toEqual([
    "names_unchecked 1.log",
    "syntax_broken new.py",
    "syntax_broken src/b.py",
  ]);
  const allowed = "select path, allowed from changeset_files where changeset_id = $1 and allowed is not null";
  expect(await service.sql(allowed, [changeset_id])).toEqual([{ path: "src/b.py", allowed: ["syntax_broken"] }]);

  await setRules({ required_checks: ["format"] });
  expect(await (await owner.rival({})).call("run", large("true"))).toMatchObject({ code: "branch_required" });
});

sandboxTest("wherever a runner is killed, its run's changes land once", async () => {
  const { owner, home, expireLeases } = await projectToRun(service, { "log.txt": "" });
  let trap: { route: string; arrives: boolean } | undefined;
  const relay = createServer((near) => {
    const far = connect(Number(new URL(service.url).port), "127.0.0.1");
    for (const socket of [near, far]) socket.on("error", () => {}).on("close", () => [near.destroy(), far.destroy()]);
    let isFatal = false;
    near.on("data", (chunk) => {
      isFatal ||= trap !== undefined && chunk.includes(`${trap.route} HTTP/1.1`);
      if (isFatal && !trap?.arrives) runner.child.kill("SIGKILL");
      else far.write(chunk);
    });
    far.on("data", (chunk) => (isFatal ? runner.child.kill("SIGKILL") : near.write(chunk)));
  });
  onTestFinished(() => void relay.close());
  await once(relay.listen(0, "127.0.0.1"), "listening");
  home.variables.PATCHDIFF_URL = `http://127.0.0.1:${(relay.address() as AddressInfo).port}`;
  let runner = await startRunner(home, {});

  let text = "";
  const steps = [
    { route: "/stage", arrives: true },
    { route: "/report", arrives: false },
    { route: "/report", arrives: true },
  ];
  for (const step of steps) {
    trap = step;
    const line = `${step.route} ${step.arrives}`;
    const { run_id } = await owner.call("run", { command: `echo ${line} >>log.txt`, intent: line, wait_s: 1 });
    await runner.ended;
    expect(runner.child.signalCode).toBe("SIGKILL");
    trap = undefined;
    await expireLeases();
    runner = await startRunner(home, {});
    expect(await owner.call("run", { run_id }), line).toMatchObject({ status: "accepted" });
    text += `${line}\n`;
    expect(await owner.exported("log.txt")).toBe(text);
  }
  await runner.stop();
  await owner.expectReplay("log.txt", steps.length);
});

sandboxTest("an erasure takes the commands that changed or named the file", async () => {
  const { owner, tenantId, run } = await served();
  await run({ command: "echo hunter2 >key.txt", intent: "Leak" });
  await run({ command: "grep -c hunter2 key.txt >count", intent: "Count" });
  await run({ command: "echo >other", intent: "Other" });
  await service.admin("DELETE", `/admin/tenants/${tenantId}/targets/${await targetAt(service, tenantId, "key.txt")}`);
  expect(await tablesHolding(service, tenantId, "hunter2")).toEqual([]);
  expect((await owner.call("history")).changes.flatMap(({ command }) => command ?? [])).toEqual(["echo >other"]);
});
