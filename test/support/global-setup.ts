import { buildBundle } from "../../infra/build/bundle.ts";
import { migrateUrl } from "../../infra/migrate.ts";
import { startPooler } from "./pooler.ts";
import { createDatabase, findPostgresBin, startCluster } from "./postgres.ts";

/**
 * Builds the Worker once and finds a Postgres server. Tests learn of both through the environment.
 * With TEST_POOLER=1 the Worker logs in as its own role, through PgBouncer.
 */
export default async function setup() {
  await using servers = new AsyncDisposableStack();
  process.env.TEST_BUNDLE_DIR = await buildBundle();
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
  process.env.TEST_DATABASE_URL = serverUrl;
  await createWorkerRole(serverUrl);
  if (process.env.TEST_POOLER === "1") {
    if (!cluster) throw new Error("TEST_POOLER=1 changes the Worker's password, so unset TEST_DATABASE_URL.");
    const pooler = await startPooler(serverUrl);
    servers.defer(pooler.stop);
    process.env.TEST_POOLER_URL = pooler.url;
  }
  const running = servers.move();
  return () => running.disposeAsync();
}

/** A role belongs to the whole server, so test files that each made it in their own database would race. */
async function createWorkerRole(serverUrl: string) {
  const database = await createDatabase(serverUrl);
  await migrateUrl(database.url).finally(database.drop);
}
