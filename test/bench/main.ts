import { cpus, totalmem } from "node:os";
import { withClient } from "../../infra/migrate.ts";
import { startCluster } from "../support/postgres.ts";
import { applier } from "./applier.ts";
import { audit } from "./audit.ts";
import { branches } from "./branches.ts";
import { concurrency } from "./concurrency.ts";
import { latency } from "./latency.ts";
import type { Benchmark } from "./measure.ts";
import { memory } from "./memory.ts";
import { oldVersions } from "./old-versions.ts";
import { rename } from "./rename.ts";
import { scaling } from "./scaling.ts";
import { startUp } from "./start-up.ts";
import { storage } from "./storage.ts";

const BENCHMARKS: Record<string, Benchmark> = {
  latency,
  concurrency,
  applier,
  scaling,
  storage,
  "old-versions": oldVersions,
  branches,
  "start-up": startUp,
  rename,
  audit,
  ...memory,
};

const prefixes = process.argv.length > 2 ? process.argv.slice(2) : [""];
const named = (prefix: string) => Object.keys(BENCHMARKS).filter((name) => name.startsWith(prefix));
const names = prefixes.flatMap(named);
const unknown = prefixes.find((prefix) => named(prefix).length === 0);
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${Object.keys(BENCHMARKS).join(", ")}.`);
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
