import { spawnSync } from "node:child_process";
import { cpus, totalmem } from "node:os";
import { resolve } from "node:path";
import { withClient } from "../../infra/migrate.ts";
import { startCluster } from "../support/postgres.ts";
import { applier } from "./applier.ts";
import { audit } from "./audit.ts";
import { branches } from "./branches.ts";
import { breakdown } from "./breakdown.ts";
import { checks } from "./checks.ts";
import { commit } from "./commit.ts";
import { concurrency, slowFlush } from "./concurrency.ts";
import { gitHistory } from "./git/history.ts";
import { gitTransfers } from "./git/transfers.ts";
import { gitWorktrees } from "./git/worktrees.ts";
import { growth } from "./growth.ts";
import { identifiers } from "./identifiers.ts";
import { latency } from "./latency.ts";
import type { Benchmark, Row } from "./measure.ts";
import { memory } from "./memory.ts";
import { merges } from "./merges/merges.ts";
import { nameWarnings } from "./name-warnings.ts";
import { oldVersions } from "./old-versions.ts";
import { rename } from "./rename.ts";
import { scaling } from "./scaling.ts";
import { search } from "./search.ts";
import { startUp } from "./start-up.ts";
import { storage } from "./storage.ts";
import { syntax } from "./syntax.ts";
import { wideCommit } from "./wide-commit.ts";

const BENCHMARKS: Record<string, Benchmark> = {
  commit,
  latency,
  breakdown,
  concurrency,
  "slow-flush": slowFlush,
  "wide-commit": wideCommit,
  applier,
  scaling,
  growth,
  storage,
  "old-versions": oldVersions,
  branches,
  checks,
  "git-transfers": gitTransfers,
  "git-worktrees": gitWorktrees,
  "start-up": startUp,
  rename,
  search,
  audit,
  ...memory,
};

/** These take git directories as their arguments, and so run only by name. */
const ON_REPOSITORIES: Record<string, (serverUrl: string, repositories: string[]) => Promise<Row[]>> = {
  merges,
  "name-warnings": nameWarnings,
  identifiers,
  "git-history": gitHistory,
};

const [first = "", ...rest] = process.argv.slice(2);
// npm runs scripts in the package's folder, wherever it was called.
const paths = rest.map((path) => resolve(process.env.INIT_CWD ?? "", path));
// This one takes plain folders, and needs no database.
if (first === "syntax") process.exit(await syntax(paths));

const takesRepositories = Object.hasOwn(ON_REPOSITORIES, first);
if (takesRepositories) {
  const isRepository = (path: string) => spawnSync("git", ["-C", path, "rev-parse", "HEAD"]).status === 0;
  if (paths.length === 0 || !paths.every(isRepository)) {
    console.error(`Name one or more git directories: npm run bench -- ${first} <git directory>...`);
    process.exit(2);
  }
  BENCHMARKS[first] = (serverUrl) => ON_REPOSITORIES[first](serverUrl, paths);
}

const prefixes = takesRepositories ? [first] : [first, ...rest];
const named = (prefix: string) => Object.keys(BENCHMARKS).filter((name) => name.startsWith(prefix));
const names = prefixes.flatMap(named);
const unknown = prefixes.find((prefix) => named(prefix).length === 0);
if (unknown) {
  console.error(
    `There is no benchmark "${unknown}". Choose from: ${Object.keys({ ...BENCHMARKS, ...ON_REPOSITORIES, syntax }).join(", ")}.`,
  );
  process.exit(2);
}

const cluster = await startCluster({ fsync: true });
try {
  const postgres = await withClient(
    cluster.url,
    async (client) => (await client.query("show server_version")).rows[0].server_version,
  );
  console.log(
    `${cpus().length} x ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}, Postgres ${postgres}\n`,
  );
  console.log("| Measure | Result | Target | Met |\n|-|-|-|-|");
  for (const name of names) {
    for (const { measure, result, target = "", met } of await BENCHMARKS[name](cluster.url)) {
      console.log(`| ${measure} | ${result} | ${target} | ${met === undefined ? "" : met ? "yes" : "**no**"} |`);
    }
  }
} finally {
  await cluster.stop();
}
