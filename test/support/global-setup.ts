import { mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildBundle } from "../../infra/build/bundle.ts";
import { startPooler } from "./pooler.ts";
import { findPostgresBin, migrateTemplate, startCluster } from "./postgres.ts";

/**
 * Builds the Worker, finds a Postgres server and migrates a template there. Tests learn of these through the environment.
 * With TEST_POOLER=1 the Worker logs in as its own role, through PgBouncer.
 */
export default async function setup() {
  await using servers = new AsyncDisposableStack();
  process.env.TEST_BUNDLE_DIR = await buildBundle();
  process.env.TEST_RUN_DIR = servers.use(await mkdtempDisposable(join(tmpdir(), "patchdiff-run-"))).path;
  await providePostgres(servers);
  const running = servers.move();
  return () => running.disposeAsync();
}

async function providePostgres(servers: AsyncDisposableStack) {
  const cluster = !process.env.TEST_DATABASE_URL && findPostgresBin() ? await startCluster() : undefined;
  if (cluster) servers.defer(cluster.stop);
  const serverUrl = cluster?.url ?? process.env.TEST_DATABASE_URL;
  if (!serverUrl) {
    const advice = "Install the postgresql package, or set TEST_DATABASE_URL.";
    const required = ["REQUIRE_POSTGRES", "TEST_POOLER"].find((name) => process.env[name] === "1");
    if (required) throw new Error(`${required}=1, but no Postgres was found. ${advice}`);
    console.warn(`No Postgres found: testing on PGlite only, and skipping the tests of locking. ${advice}`);
    return;
  }
  // Migrating also makes the Worker's role, which belongs to the whole server: test files would race for it.
  const template = await migrateTemplate(serverUrl);
  if (cluster) process.env.TEST_OWN_SERVER = serverUrl;
  else servers.defer(template.drop);
  if (process.env.TEST_POOLER === "1") {
    if (!cluster) throw new Error("TEST_POOLER=1 changes the Worker's password, so unset TEST_DATABASE_URL.");
    const pooler = await startPooler(serverUrl);
    servers.defer(pooler.stop);
    process.env.TEST_POOLER_URL = pooler.url;
  }
}
