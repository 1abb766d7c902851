import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Interceptor } from "../../../infra/local/gateway.ts";
import { LIMITS } from "../../../src/core/limits.ts";
import { isCommit } from "../../service/project/support.ts";
import { startGitea } from "../../support/gitea.ts";
import type { Json } from "../../support/mcp-client.ts";
import { atMost, type Benchmark, median, ms, type Row, succeeded, timed, timedAtRest } from "../measure.ts";
import { sized } from "../size.ts";
import { MB } from "../workload.ts";
import { filled, pathOf, tipOf, type Workbench, withWorkbench } from "./workbench.ts";

async function listing({ service, agent }: Workbench, project: string): Promise<Json[]> {
  const headers = { authorization: `Bearer ${agent.key}` };
  const reply = await fetch(`${service.url}/v1/projects/${project}/files`, { headers });
  const lines = reply.ok ? (await reply.text()).trim().split("\n") : [];
  return lines.map((line) => JSON.parse(line));
}

async function fetchedTree({ service, repository }: Workbench, project: string) {
  const copy = await repository(`${project}-copy`);
  await copy.run(`git fetch patchdiff::${service.url}/${project} main`);
  return copy.run("git rev-parse FETCH_HEAD^{tree}");
}

const gitTrees: Benchmark = (serverUrl, repositories) =>
  withWorkbench(serverUrl, async (bench) => {
    const rows: Row[] = [];
    for (const [index, upstream] of repositories.entries()) {
      const { run, tree } = await tipOf(bench, `p${index}`, upstream);
      await run("git push patchdiff main");
      const kinds = Map.groupBy(
        await listing(bench, `p${index}`),
        ({ pointer, odd_endings }) => pointer?.split(" ")[0] ?? (odd_endings ? "mixed text" : "text"),
      );
      rows.push({
        measure: `A clone of ${upstream}`,
        result: Array.from(kinds, ([kind, files]) => `${files.length} ${kind}`).join(", "),
        target: "the pushed tree id",
        met: (await fetchedTree(bench, `p${index}`)) === tree,
      });
    }
    return rows;
  });

/** With GITEA set to that program's path, it takes turns with Gitea. */
const gitFirstPush: Benchmark = (serverUrl, repositories) =>
  withWorkbench(serverUrl, async (bench) => {
    await using cleanup = new AsyncDisposableStack();
    const onGitea = process.env.GITEA ? await startGitea(process.env.GITEA, cleanup) : undefined;
    const rows: Row[] = [];
    for (const [index, upstream] of repositories.entries()) {
      const { run } = await tipOf(bench, `p${index}`, upstream);
      const [own, other]: number[][] = [[], []];
      for (let round = 0; round < sized(5, 1); round++) {
        const name = `p${index}-${round}`;
        own.push(await timedAtRest(() => run(`git push patchdiff::${bench.service.url}/${name} main`)));
        const url = await onGitea?.createRepository(name);
        if (url) other.push(await timedAtRest(() => run(`git push ${url} main`)));
      }
      const [measure, time, rival] = [`The first push of ${upstream}`, median(own), median(other)];
      rows.push(
        onGitea
          ? atMost(`${measure}, against Gitea`, time / rival, 3, `${ms(time)}, ${ms(rival)}`)
          : { measure, result: ms(time) },
      );
    }
    return rows;
  });

const gitLargeFile: Benchmark = (serverUrl) =>
  withWorkbench(serverUrl, async (bench) => {
    const { dir, run } = await bench.repository("large");
    const bytes = sized(LIMITS.binaryBytes, 9 * 2 ** 20);
    writeFileSync(join(dir, "largest"), randomBytes(bytes));
    for (const command of ["git add -A", "git commit -qm Start"]) await run(command);
    const push = await timed(() => run("git push patchdiff main"));
    const tree = await run("git rev-parse HEAD^{tree}");
    const fetch = await timed(async () => assert.equal(await fetchedTree(bench, "large"), tree));

    writeFileSync(join(dir, "larger"), "");
    truncateSync(join(dir, "larger"), LIMITS.binaryBytes + 1);
    for (const command of ["git add -A", "git commit -qm More"]) await run(command);
    const skip = await timed(() => run("git push patchdiff main"));
    assert.equal((await listing(bench, "large")).length, 1);
    const peak = Math.max(...bench.peaks) / MB;
    return [
      { measure: `A file of ${bytes / 2 ** 20} MiB: push; fetch`, result: `${ms(push)}; ${ms(fetch)}` },
      { measure: "A push that names a larger one", result: ms(skip) },
      { measure: "The helper's peak memory", result: `${peak.toFixed(0)} MB`, target: "under 300 MB", met: peak < 300 },
    ];
  });

async function rewrite({ dir, run }: Awaited<ReturnType<typeof filled>>, files: number) {
  for (let n = 0; n < files; n++) {
    const file = join(dir, pathOf(n));
    writeFileSync(file, `// rewritten\n${readFileSync(file)}`);
  }
  await run("git commit -qam Rewrite");
}

/** The push is killed at its first request to Postgres, then at its second, and so on, while a reader lists the files. */
const gitKilledPush: Benchmark = (serverUrl) =>
  withWorkbench(serverUrl, async (bench) => {
    const files = sized(20_000, 5);
    const repo = await filled(bench, "killed", files);
    await repo.run("git push patchdiff main");
    await rewrite(repo, files);
    const seen: number[] = [];
    const look = async () =>
      seen.push((await listing(bench, "killed")).filter(({ rev }) => !rev.startsWith("0-")).length);

    let underWay = 0;
    const counted: Interceptor = (_request, run) => {
      underWay++;
      return run().finally(() => underWay--);
    };

    let kills = 0;
    for (let isDone = false; !isDone; kills++) {
      const push = repo.start("git push patchdiff main");
      let requests = 0;
      bench.service.setInterceptor(async (request, run) => {
        if (requests++ < kills && !isCommit(request)) return counted(request, run);
        bench.service.setInterceptor(counted);
        push.kill();
        isDone = isCommit(request);
        return counted(request, run);
      });
      const [code, signal] = await push.ended;
      // The Worker may finish a landing whose client was killed. Then this push had nothing left to send.
      if (code === 0 && kills > 0) break;
      assert.equal(signal, "SIGKILL");
      do await look();
      while (underWay > 0);
    }
    bench.service.setInterceptor(undefined);
    // Before any further push, so that a killed one must have landed it.
    await look();
    assert.equal(seen.at(-1), files);
    await repo.run("git push patchdiff main");
    await look();
    assert.equal(seen.at(-1), files);
    const mixtures = seen.filter((count) => count !== 0 && count !== files).length;
    const measure = `Mixed trees in ${seen.length} listings, while a push of ${files} files is killed ${kills} times`;
    return [{ measure, result: String(mixtures), target: "0", met: mixtures === 0 }];
  });

const gitBusyMain: Benchmark = (serverUrl) =>
  withWorkbench(serverUrl, async (bench) => {
    const files = sized(1500, 5);
    const repo = await filled(bench, "busy", files);
    await repo.run("git push patchdiff main");
    await rewrite(repo, files);
    let [tries, hasLanded] = [0, false];
    async function commitMeanwhile() {
      for (let n = 0; !hasLanded && tries < 20; n++) {
        const files = [{ path: `agent/${n}`, content: "x\n" }];
        const [reply] = await Promise.all([
          bench.agent.call("commit", { project: "busy", intent: "Work", files }),
          sleep(2000),
        ]);
        succeeded(reply);
      }
    }
    const rival = commitMeanwhile();
    for (; !hasLanded && tries < 20; tries++) {
      await repo.run("git pull --no-rebase --no-edit patchdiff main");
      await repo.run("git push patchdiff main").then(
        () => (hasLanded = true),
        (error) => assert.match(error.message, /\[rejected\]/),
      );
    }
    await rival;
    const measure = `Pulls and pushes of ${files} changed files, with a commit on main every 2 s`;
    return [{ measure, result: `${tries}`, target: "one lands", met: hasLanded }];
  });

export const benchmarks = {
  "git-large-file": gitLargeFile,
  "git-killed-push": gitKilledPush,
  "git-busy-main": gitBusyMain,
};
export const repositoryBenchmarks = { "git-trees": gitTrees, "git-first-push": gitFirstPush };
