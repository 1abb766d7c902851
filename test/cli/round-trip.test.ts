import { chmodSync, statSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { numbered, swap } from "../service/project/support.ts";
import { useService } from "../support/service.ts";
import { newTenant, pushed, startCommand } from "./support.ts";

const service = useService();

const AS_SAVED = {
  "crlf.py": "a = 1\r\nb = 2\r\n",
  "cr.txt": "one\rtwo\r",
  "bom.json": '\uFEFF{"a": 1}\r\n',
  "only-bom.txt": "\uFEFF",
  "empty.txt": "",
  "open end.md": "# Title",
  "broken.TS": "function (",
  "папка/日本語 😀.txt": "\ttab 😀\u2028\u001b[0m\n",
  "cafe\u0301.txt": "decomposed\n",
  "-dash/$(x) 'q' \"d\".sh": "#!/bin/sh\n",
};

test("a tree comes back byte for byte, in batches, and a second push or pull moves nothing", async () => {
  const { folder } = await newTenant(service);
  const many = Object.fromEntries(numbered(600, (n) => [`many/${n % 7}/${n}.txt`, `file ${n}\n`]));
  const [home, copy] = [await folder({ ...AS_SAVED, ...many }), await folder()];
  chmodSync(home.at("crlf.py"), 0o755);
  expect((await home.run("push")).stdout).toContain('Pushed 610 files to project "default", in 3 commits.');
  expect(await home.ok("push")).toMatchObject({ changes: [], commits: 0 });

  await copy.ok("pull");
  expect(copy.tree()).toEqual(home.tree());
  expect([statSync(copy.at("crlf.py")).mode & 0o100, statSync(copy.at("cr.txt")).mode & 0o100]).toEqual([0o100, 0]);
  const { ino, mtimeMs } = statSync(copy.at("crlf.py"));
  expect(await copy.ok("pull")).toMatchObject({ changes: [] });
  expect(await copy.ok("push")).toMatchObject({ changes: [] });
  expect(statSync(copy.at("crlf.py"))).toMatchObject({ ino, mtimeMs });
});

test("push names what it cannot store and why, and leaves out what .gitignore names", async () => {
  const { agent, folder } = await newTenant(service);
  const home = await folder({
    ".gitignore": "\uFEFF*.log\r\nbuild/\r\n",
    "sub/.gitignore": "!keep.log\n",
    "sub/keep.log": "kept\n",
    "drop.log": "x",
    "build/out.js": "x",
    "latin1.txt": Buffer.from([0x6e, 0xf1, 0x0a]),
    "image.png": Buffer.from([0x89, 0, 1]),
    "huge.txt": "x".repeat(4 * 1024 * 1024 + 1),
    "mixed.txt": "a\r\nb\nc\r\n",
    "bell\u0007.txt": "x",
  });
  symlinkSync("mixed.txt", home.at("link"));
  const { code, stdout } = await home.run("push");
  expect(code).toBe(0);
  expect(stdout.split("\n").filter((line) => /^(skipped|mixed)/.test(line))).toEqual([
    expect.stringMatching(/^mixed +mixed.txt: mixed line endings/),
    expect.stringMatching(/^skipped +bell\\u0007.txt: .*control/),
    "skipped  huge.txt: larger than 4 MiB",
    "skipped  image.png: binary or UTF-16: it holds NUL bytes",
    "skipped  latin1.txt: not UTF-8",
    "skipped  link: a symbolic link",
  ]);
  expect(Object.keys(await agent.tree())).toEqual([".gitignore", "mixed.txt", "sub/.gitignore", "sub/keep.log"]);

  await agent.land([{ path: "build/new.js", content: "x" }]);
  expect(await home.ok("pull")).toMatchObject({ changes: [], skipped: [{ path: "build/new.js" }] });
});

test("an agent's edits to CRLF, BOM and mixed files change only their own lines", async () => {
  const { agent, home } = await pushed(service, {
    "size.ini": "w=1\r\nh=2\r\n",
    "app.py": "\uFEFFa = 1\r\nb = 2\r\nc = 3",
    "mixed.txt": "a\r\nb\nc\r\n",
    "mostly-lf.txt": "a = 1\r\nb = 2\r\nc = 3\nd = 4\ne = 5\n",
  });
  for (const args of ["init", "add .", "commit -m start"]) home.git(args);
  await agent.edit("app.py", swap("b = 2", "b = 5"));
  await home.ok("pull");
  expect(home.git("diff --numstat")).toBe("1\t1\tapp.py\n");
  expect(home.git("status --short")).toBe(" M app.py\n");

  await agent.edit("size.ini", swap("h=2", "h=3\nd=4"));
  await agent.edit("mixed.txt", swap("c", "C"), swap("b", "B"));
  await agent.edit("mostly-lf.txt", swap("a = 1", "a = 9"));
  await home.ok("pull");
  expect(home.tree()).toEqual({
    "size.ini": "w=1\r\nh=3\r\nd=4\r\n",
    "app.py": "\uFEFFa = 1\r\nb = 5\r\nc = 3",
    "mixed.txt": "a\r\nB\nC\r\n",
    "mostly-lf.txt": "a = 9\r\nb = 2\r\nc = 3\nd = 4\ne = 5\n",
  });
});

test("a change of endings, BOM or mode alone travels, and so does emptying a file", async () => {
  const before = { endings: "a\nb\n", gains: "a\n", loses: "\uFEFFa\n", emptied: "a\n", filled: "", mode: "a\n" };
  const { home, folder } = await pushed(service, before);
  const copy = await folder();
  await copy.ok("pull");
  home.write({ endings: "a\r\nb\r\n", gains: "\uFEFFa\n", loses: "a\n", emptied: "", filled: "a\r\n" });
  for (const mode of [0o755, 0o644]) {
    chmodSync(home.at("mode"), mode);
    await home.ok("push");
    await copy.ok("pull");
    expect(statSync(copy.at("mode")).mode & 0o100).toBe(mode & 0o100);
  }
  expect(copy.tree()).toEqual(home.tree());
});

test("a dry run reports, and changes neither side", async () => {
  const { agent, home } = await pushed(service, { "a.txt": "a\n" });
  await agent.edit("a.txt", swap("a", "b"));
  home.write({ "new.txt": "new\n" });
  expect((await home.ok("push", "--dry-run")).changes).toEqual([{ action: "created", path: "new.txt" }]);
  expect((await home.ok("pull", "--dry-run")).changes).toEqual([{ action: "changed", path: "a.txt" }]);
  expect([home.read("a.txt"), await agent.tree()]).toEqual(["a\n", { "a.txt": "b\n" }]);
});

test("a folder remembers its project, and a key's folder bounds what travels", async () => {
  const { agent, folder } = await newTenant(service);
  const home = await folder({ "docs/a.md": "a\n", "src/b.ts": "b;\n" });
  await home.ok("push", "--project", "site");
  expect(await home.ok("pull")).toMatchObject({ project: "site" });

  const narrow = await folder({ "src/c.ts": "c;\n" }, { project: "site", path_prefix: "docs" });
  await narrow.ok("pull");
  expect(await narrow.ok("push")).toMatchObject({ changes: [], ignored: ["src/"] });
  expect(narrow.tree()).toEqual({ "docs/a.md": "a\n", "src/c.ts": "c;\n" });
  expect((await agent.call("search", { project: "site" })).files).toHaveLength(2);
});

test("a subfolder of a checkout is not taken for the project's root unless it is named", async () => {
  const { agent, home } = await pushed(service, { "config/a": "a\n" });
  const { key } = await service.createKey(agent.tenantId);
  const env = { PATCHDIFF_URL: service.url, PATCHDIFF_API_KEY: key };
  const inSubfolder = (...args: string[]) => startCommand(args, home.at("config"), env).ended;
  for (const command of ["push", "pull", "diff"]) {
    expect(await inSubfolder(command)).toMatchObject({ code: 2, stderr: expect.stringContaining(home.dir) });
  }
  expect([home.tree(), await agent.tree()]).toEqual([{ "config/a": "a\n" }, { "config/a": "a\n" }]);
  expect(await inSubfolder("push", ".", "--project", "config")).toMatchObject({ code: 0 });
  expect(await inSubfolder("pull")).toMatchObject({ code: 0, stdout: expect.stringContaining('"config"') });
});
