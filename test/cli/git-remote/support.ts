import { spawn } from "node:child_process";
import { delimiter, dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { expect } from "vitest";
import { editorOf } from "../../service/project/support.ts";
import type { Service } from "../../support/service.ts";
import { built, type Contents, newFolder } from "../support.ts";

export const PNG = Buffer.from("89504e470d0a1a0a0000000d", "hex");
export type Repo = Awaited<ReturnType<Awaited<ReturnType<typeof newRemote>>["repo"]>>;

export const GIT_ENV = {
  PATH: [join(built, "path"), dirname(process.execPath), process.env.PATH].join(delimiter),
  GIT_CONFIG_NOSYSTEM: "1",
  ...{ GIT_AUTHOR_NAME: "Test", GIT_AUTHOR_EMAIL: "test@example.invalid" },
  ...{ GIT_COMMITTER_NAME: "Test", GIT_COMMITTER_EMAIL: "test@example.invalid" },
};

/** A tenant, with ways to make agents and repositories that reach its default project. */
export async function newRemote(service: Service) {
  const tenantId = await service.createTenant();
  const url = `patchdiff::${service.url}/default`;

  async function agent(name: string, attributes: object = {}) {
    const editor = await editorOf(service, tenantId, { name, ...attributes });
    async function change(path: string, entry: object, rest: { branch?: string; intent?: string } = {}) {
      const { files } = await editor.call("read", { files: [{ path }], branch: rest.branch });
      return editor.land([{ path, rev: files[0].rev, ...entry }], rest);
    }
    const act = (action: string, branch: string) => editor.call("branch", { action, branch });
    const position = async () => (await editor.call("history")).position;
    return { ...editor, change, act, position };
  }

  /** An empty repository, or a clone of `origin`, with the remote `patchdiff`. */
  async function repo(attributes: object = {}, origin?: string, variables: object = {}) {
    const { key } = await service.createKey(tenantId, { name: "person", ...attributes });
    const folder = newFolder();
    function start(...args: string[]) {
      // In a group of its own, so that a test can kill git and the helper together.
      const env = { ...GIT_ENV, PATCHDIFF_API_KEY: key, ...variables };
      const child = spawn("git", args, { cwd: folder.dir, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
      const exited = new Promise<number | null>((resolve) => child.on("close", resolve));
      const ended = Promise.all([exited, text(child.stdout), text(child.stderr)]);
      return { child, ended: ended.then(([code, stdout, stderr]) => ({ code, stdout, stderr })) };
    }
    const run = (command: string) => start(...command.split(" ")).ended;
    async function git(command: string) {
      const { code, stdout, stderr } = await run(command);
      expect(code, `git ${command}\n${stderr}${stdout}`).toBe(0);
      return stdout.trimEnd();
    }
    async function commit(files: Contents, message = "Change") {
      folder.write(files);
      await git("add -A");
      expect(await start("commit", "--allow-empty", "-m", message).ended).toMatchObject({ code: 0 });
      return git("rev-parse HEAD");
    }
    async function refused(command: string) {
      const { code, stderr } = await run(command);
      expect(code, stderr).not.toBe(0);
      return stderr;
    }
    await git(origin ? `clone ${origin} .` : "init -b main");
    await git(`remote add patchdiff ${url}`);
    // From git 2.48 on, a fetch also makes the remote's HEAD.
    const refs = async () =>
      (await git("for-each-ref refs/remotes/patchdiff --format=%(objectname)%(refname)")).replace(/^.*\/HEAD\n/m, "");
    return { ...folder, key, start, run, git, commit, refused, refs };
  }

  /** A repository with these files, already pushed, and an agent. */
  async function pushed(files: Contents) {
    const home = await repo();
    await home.commit(files, "Start");
    await home.git("push patchdiff main");
    return { home, ann: await agent("ann") };
  }

  /** The tree id that a repository with nothing in it gets for a branch. */
  async function clonedTree(branch = "main") {
    const blank = await repo();
    await blank.git(`fetch patchdiff ${branch}`);
    return blank.git("rev-parse FETCH_HEAD^{tree}");
  }
  return { tenantId, url, agent, repo, pushed, clonedTree };
}
