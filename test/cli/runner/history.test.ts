import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { expect } from "vitest";
import { useService } from "../../support/service.ts";
import { newRemote, PNG } from "../git-remote/support.ts";
import { loopbackServer, projectToRun, runnerHome, sandboxTest, startRunner } from "./support.ts";

const service = useService();
const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");

sandboxTest(
  "a command sees its view as git checks it out, with history, and nothing else of WORKDIR's git",
  async () => {
    const remote = await newRemote(service);
    const ann = await remote.agent("ann", { branches_only: true });
    const home = await runnerHome(service, remote.tenantId);
    const git = (args: string) => home.git(`-C work ${args}`).trim();
    const commit = (message: string, files: Record<string, string | Buffer>) => {
      home.write(Object.fromEntries(Object.entries(files).map(([path, content]) => [`work/${path}`, content])));
      for (const args of ["add -A", `commit -qm ${message}`]) git(args);
    };
    const oid = sha256("large\n");
    mkdirSync(home.at("work/sub"), { recursive: true });
    git("init -q -b main");
    home.write({
      "work/sub/inner.txt": "inner\n",
      [`work/.git/lfs/objects/${oid.slice(0, 2)}/${oid.slice(2, 4)}/${oid}`]: "large\n",
    });
    for (const args of ["init -q", "add .", "commit -qm Inner"]) git(`-C sub ${args}`);
    symlinkSync("a.txt", home.at("work/link"));
    commit("First", {
      "a.txt": "old\n",
      "logo.png": PNG,
      "x.bat": "bat\n",
      ".gitattributes": "*.bat text eol=crlf\n*.big filter=lfs\n",
    });
    commit("Second", {
      "a.txt": "old\nnewer\n",
      "x.big": `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize 6\n`,
    });
    const person = await remote.repo({}, home.at("work"));
    await person.git("push patchdiff HEAD:main");
    git("checkout -qb private");
    commit("Private", { "private.txt": "hunter2\n" });
    git("checkout -q main");
    home.write({ "work/a.txt": "hunter2\n" });
    git("stash -q");

    home.write({ "home/.gitconfig": "[safe]\nbareRepository = explicit\n" });
    await startRunner(home, {});
    await ann.change("a.txt", { content: "old\nnewer\nnewest\n" }, { intent: "Third" });
    const run = async (command: string, rest: object = {}) => ann.call("run", { command, ...rest });
    const look = `git blame --porcelain a.txt | sed -n 's/^summary //p'; git status --short
    cat x.bat | tr '\\r' R; cat x.big sub/inner.txt; head -1 link; wc -c <logo.png; touch ignored; rm ignored
    git cat-file --batch-all-objects --batch | grep -ac hunter2`;
    const shown = `First\nSecond\nThird\nbatR\nlarge\ninner\nold\n${PNG.length}\n0\n`;
    expect((await run(look)).output).toBe(shown);
    expect(await run("echo >>x.big", { intent: "Edit" })).toMatchObject({ code: "not_text" });
    expect(await run("printf 'more\\r\\n' >>x.bat; printf '\\0' >>logo.png", { intent: "Edit" })).toMatchObject({
      status: "accepted",
    });
    expect((await run("git show HEAD:x.bat | wc -c; wc -c <x.bat; wc -c <logo.png")).output).toBe(
      `9\n11\n${PNG.length + 1}\n`,
    );
    expect(await run("mkdir d; git mv a.txt d; git commit -qm Mine")).toMatchObject({
      changed: [{ change: "deleted" }, { change: "added" }],
    });
  },
);

sandboxTest("an agent adds a dependency with its lockfile in one call, and tests with it in the next", async () => {
  const manifest = { name: "app", version: "1.0.0" };
  const lock = { ...manifest, lockfileVersion: 3, packages: { "": manifest } };
  const files = {
    "package.json": JSON.stringify(manifest),
    "package-lock.json": JSON.stringify(lock),
    ".gitignore": "node_modules\n",
  };
  const { bot, home } = await projectToRun(service, files);
  const pad = { name: "pad", version: "1.0.0" };
  home.write({
    "pad/package/package.json": JSON.stringify(pad),
    "pad/package/index.js": "module.exports = 'padded';\n",
  });
  for (const args of ["init -q", "add .", "commit -qm Pad", "archive -o pad.tgz HEAD"]) home.git(`-C pad ${args}`);
  const registry = await loopbackServer(({ url }, response) => {
    const versions = { "1.0.0": { ...pad, dist: { tarball: `http://${registry.host}/pad.tgz` } } };
    response.end(
      url === "/pad"
        ? JSON.stringify({ ...pad, "dist-tags": { latest: "1.0.0" }, versions })
        : readFileSync(home.at("pad/pad.tgz")),
    );
  });
  const settings = [`registry=http://${registry.host}`, "audit=false", "fund=false", "update_notifier=false"];
  const flags = [
    "--setup",
    "npm ci",
    "--allow-host",
    registry.host,
    ...settings.flatMap((each) => ["--env", `npm_config_${each}`]),
  ];
  await startRunner(home, { test: `node -p 'require("pad")'` }, ...flags);

  const ann = await bot("ann");
  const ended = async (reply) =>
    reply.exit_code === null && !reply.cause ? ended(await ann.call("run", { run_id: reply.run_id })) : reply;
  const added = await ended(await ann.call("run", { command: "npm install pad", intent: "Add pad" }));
  expect(added).toMatchObject({ status: "accepted", files: [{ path: "package-lock.json" }, { path: "package.json" }] });
  expect(await ended(await ann.call("check", { name: "test" }))).toMatchObject({ state: "passed", output: "padded\n" });
});
