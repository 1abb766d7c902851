import { expect, onTestFinished } from "vitest";
import type { Service } from "../../support/service.ts";
import { GIT_ENV, newRemote } from "../git-remote/support.ts";
import { type Contents, newFolder, startCommand } from "../support.ts";

/** A project that follows an origin, which is a bare repository unless its URL is given, and a person's clone of that. */
export async function newMirror(
  service: Service,
  land: string,
  files: Contents,
  given?: { url: string; token: string },
) {
  const remote = await newRemote(service);
  const [home, place] = [await remote.repo(), newFolder()];
  const origin = given?.url ?? place.at("origin.git");
  if (!given) await home.git(`init --bare -b main ${origin}`);
  await home.git(`remote add origin ${origin}`);
  await home.commit(files, "Start");
  await home.git("push origin main");

  const setRules = (rules: object) =>
    service.admin("PUT", `/admin/tenants/${remote.tenantId}/projects/default/rules`, rules);
  await setRules({ follows_origin: true, auto_merge: true });
  const { key } = await service.createKey(remote.tenantId, { name: "mirror", mirror: true });
  const ownFiles = { XDG_CACHE_HOME: place.at("cache"), GIT_CONFIG_GLOBAL: place.at("gitconfig") };
  const env = { ...GIT_ENV, ...ownFiles, PATCHDIFF_URL: service.url, PATCHDIFF_API_KEY: key };
  function start(args: string[] = ["--once"], variables: object = {}, address = origin, cwd = place.dir) {
    const all = { ...env, PATCHDIFF_FORGE_TOKEN: given?.token, ...variables };
    const started = startCommand(["mirror", address, "--land", land, ...args], cwd, all);
    onTestFinished(async () => void (started.child.kill("SIGKILL") && (await started.ended)));
    return started;
  }
  async function once() {
    const ended = await start().ended;
    const errors = service.logs.filter((line) => line.includes('"error"'));
    expect(ended.code, [ended.stderr, ...errors.slice(-2)].join("\n")).toBe(0);
    return ended;
  }

  /** Kills a mirror once the service has run a query with these words for it, before it has the reply. With `isLost`, that query fails. */
  async function killAfter(words: string, { isLost = false } = {}) {
    const { child, ended } = start();
    service.setInterceptor(async (request, run) => {
      if (!request.queries.some(({ query }) => query.includes(words))) return run();
      const reply = isLost ? undefined : await run();
      child.kill("SIGKILL");
      return reply ?? Promise.reject(new Error("Lost"));
    });
    const { code } = await ended;
    service.setInterceptor(undefined);
    expect(code, words).toBeNull();
  }
  /** Holds a mirror at a query with these words, past `skipped` of them, until `act` is done. */
  async function onceWhile(words: string, act: () => Promise<unknown>, skipped = 0) {
    let count = 0;
    service.setInterceptor(async (request, run) => {
      if (request.queries.some(({ query }) => query.includes(words)) && count++ === skipped) await act();
      return run();
    });
    await once().finally(() => service.setInterceptor(undefined));
    expect(count).toBeGreaterThan(skipped);
  }
  /** The first published ref of a branch, or the one that a pattern selects. */
  async function refOf(name: string) {
    await home.git("fetch --prune origin");
    const pattern = name.includes("*") ? name : `${name}-????????`;
    return home.git(`for-each-ref --format=%(refname:lstrip=3) refs/remotes/origin/patchdiff/${pattern}`);
  }

  async function bot(name: string) {
    const agent = await remote.agent(name, { branches_only: true });
    const propose = async (message?: string) => agent.call("branch", { action: "merge", branch: name, message });
    const status = () => agent.act("diff", name);
    return { ...agent, propose, status };
  }
  /** The subjects of a branch of the origin, each after its author, newest first. */
  async function log(range = "origin/main") {
    await home.git("fetch --prune origin");
    return (await home.git(`log --format=%an:%s ${range}`)).split("\n");
  }
  const expectSameTree = async () => {
    await home.git("fetch origin");
    expect(await remote.clonedTree()).toBe(await home.git("rev-parse origin/main^{tree}"));
  };
  return {
    ...remote,
    home,
    place,
    origin,
    setRules,
    start,
    once,
    onceWhile,
    killAfter,
    refOf,
    bot,
    log,
    expectSameTree,
  };
}
