import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { neon, neonConfig } from "@neondatabase/serverless";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import type { Database } from "../../infra/local/database.ts";
import { type Gateway, type Interceptor, startGateway } from "../../infra/local/gateway.ts";
import { openPglite, VACUUM_EVERY } from "../../infra/local/pglite-database.ts";
import { openPostgres } from "../../infra/local/postgres-database.ts";
import { NEON_BYTES_EACH_WAY } from "../../src/core/limits.ts";
import { Database as WorkerDatabase } from "../../src/store/database.ts";
import { hasPooler, startPooler } from "../support/pooler.ts";
import { createDatabase, findPostgresBin, startCluster } from "../support/postgres.ts";
import { hasPostgres } from "../support/service.ts";

function driver(gateway: Gateway, connectionString = gateway.connectionString) {
  neonConfig.fetchEndpoint = gateway.endpoint;
  return neon(connectionString);
}

describe.each(hasPostgres ? ["pglite", "postgres"] : ["pglite"])("the gateway to %s", (engine) => {
  const parts = new AsyncDisposableStack();
  let database: Database;
  let gateway: Gateway;
  let sql: ReturnType<typeof driver>;
  let intercept: Interceptor | undefined;
  const notes = async () => (await database.queryAsOwner("select n from notes order by n")).map(({ n }) => n);

  beforeAll(async () => {
    if (engine === "pglite") {
      const directory = mkdtempSync(join(tmpdir(), "patchdiff-test-"));
      parts.defer(() => rmSync(directory, { recursive: true }));
      database = await openPglite(directory);
    } else {
      const { url, drop } = await createDatabase(process.env.TEST_DATABASE_URL as string);
      parts.defer(drop);
      database = await openPostgres(url);
    }
    parts.defer(database.close);
    await database.queryAsOwner("create table notes (n int check (n > 0)); grant all on notes to patchdiff_worker");
    gateway = await startGateway(database, (request, run) => (intercept ? intercept(request, run) : run()));
    parts.defer(gateway.close);
    sql = driver(gateway);
  });
  afterEach(async () => {
    intercept = undefined;
    await database.queryAsOwner("truncate notes");
  });
  afterAll(() => parts.disposeAsync());

  test("runs nothing without its own credential", async () => {
    const wrong = new URL(gateway.connectionString);
    wrong.password = "0".repeat(wrong.password.length);
    await expect(driver(gateway, wrong.href)`insert into notes values (1)`).rejects.toMatchObject({
      code: "",
      message: expect.stringContaining("password authentication failed"),
    });
    const body = JSON.stringify({ query: "insert into notes values (2)" });
    expect((await fetch(gateway.endpoint, { method: "POST", body })).status).toBe(400);
    expect(await notes()).toEqual([]);
  });

  test("runs as the Worker's role, on every connection and after a failure", async () => {
    await expect(sql`drop table notes`).rejects.toMatchObject({ code: "42501" });
    const rows = await Promise.all(Array.from({ length: 8 }, () => sql`select current_user as role`));
    expect(rows.flat()).toEqual(Array(8).fill({ role: "patchdiff_worker" }));
  });

  test("carries values both ways unchanged", async () => {
    const at = new Date("2026-01-02T03:04:05.678Z");
    const [row] = await sql`
      select ${"\uFEFF😀\r\n'\\"}::text as text, ${'{"a":[1]}'}::jsonb as json, ${Buffer.of(0, 255)}::bytea as bytes,
             ${["a,b", null]}::text[] as list, ${false}::boolean as flag, ${null}::int as nothing,
             ${"9007199254740993"}::bigint as big, ${at}::timestamptz as at`;
    expect(row).toEqual({
      text: "\uFEFF😀\r\n'\\",
      json: { a: [1] },
      bytes: Buffer.of(0, 255),
      list: ["a,b", null],
      flag: false,
      nothing: null,
      big: "9007199254740993",
      at,
    });
  });

  test("rolls a whole batch back, and reports the first SQLSTATE", async () => {
    const insert = (values: number[]) => sql.transaction(values.map((n) => sql`insert into notes values (${n})`));
    await expect(insert([1, -1, 2])).rejects.toMatchObject({ code: "23514", constraint: "notes_n_check" });
    await insert([3, 4]);
    expect(await notes()).toEqual([3, 4]);
  });

  test("keeps a local setting for its batch alone", async () => {
    const read = () => sql`select current_setting('test.tenant') as tenant`;
    const [, inside] = await sql.transaction([sql`select set_config('test.tenant', 'a', true)`, read()]);
    expect([inside, await read()]).toEqual([[{ tenant: "a" }], [{ tenant: "" }]]);
  });

  test("honours a batch's modes", async () => {
    const [level] = await sql.transaction([sql`show transaction_isolation`], { isolationLevel: "RepeatableRead" });
    expect(level).toEqual([{ transaction_isolation: "repeatable read" }]);
    const write = sql.transaction([sql`insert into notes values (1)`], { readOnly: true });
    await expect(write).rejects.toMatchObject({ code: "25006" });
  });

  test("takes one command in a statement, as Neon does", async () => {
    await expect(sql`select 1; select 2`).rejects.toMatchObject({ code: "42601" });
  });

  test.runIf(engine === "postgres")("refuses what is too large for Neon, either way", async () => {
    const [text, params] = ["insert into notes values (length($1))", ["€".repeat(NEON_BYTES_EACH_WAY / 3)]];
    await expect(sql.query(text, params)).rejects.toThrow(/HTTP status 413.*request is too large/);
    await expect(sql`select repeat('x', ${NEON_BYTES_EACH_WAY})`).rejects.toThrow(/HTTP status 507/);
    expect(await notes()).toEqual([]);

    onTestFinished(() => void Object.assign(neonConfig, { fetchEndpoint: gateway.endpoint, fetchFunction: undefined }));
    // The Worker does not even send it, so this address is never asked.
    const worker = new WorkerDatabase({ url: gateway.connectionString, endpoint: `${gateway.endpoint}/unasked` });
    await expect(worker.query(z.unknown(), text, params)).rejects.toMatchObject({ kind: "too_large_to_send" });
  });

  test("lets an interceptor drop a request, drop a reply, or run twice", async () => {
    intercept = async () => "drop";
    await expect(sql`insert into notes values (1)`).rejects.toThrow("Error connecting");
    intercept = (_, run) => run().then(() => "drop");
    await expect(sql`insert into notes values (2)`).rejects.toThrow("Error connecting");
    intercept = (_, run) => run().then(run);
    await sql`insert into notes values (3)`;
    expect(await notes()).toEqual([2, 3, 3]);
  });
});

test.runIf(findPostgresBin())("the gateway outlives Postgres, and serves again when it returns", async () => {
  const cluster = await startCluster();
  onTestFinished(cluster.stop);
  const database = await openPostgres(cluster.url);
  onTestFinished(database.close);
  const gateway = await startGateway(database);
  onTestFinished(gateway.close);
  const sql = driver(gateway);

  await Promise.all([sql`select pg_sleep(0.1)`, sql`select pg_sleep(0.1)`, sql`select pg_sleep(0.1)`]);
  const interrupted = sql`select pg_sleep(30)`.catch((error) => error.message);
  await expect
    .poll(() => database.queryAsOwner("select from pg_stat_activity where wait_event = 'PgSleep'"), { timeout: 10_000 })
    .toHaveLength(1);
  await cluster.kill();
  expect(await interrupted).toBe("connection closed");
  await expect(sql`select 1`).rejects.toThrow(/HTTP status 500.*Couldn't connect to compute node/);

  await cluster.restart();
  expect(await sql`select current_user as role`).toEqual([{ role: "patchdiff_worker" }]);
});

test.runIf(hasPostgres && hasPooler)("behind a pooler in transaction mode, no query runs as the owner", async () => {
  const { url, drop } = await createDatabase(process.env.TEST_DATABASE_URL as string);
  onTestFinished(drop);
  const pooler = await startPooler(url, "owner");
  onTestFinished(pooler.stop);
  const database = await openPostgres(pooler.url);
  onTestFinished(database.close);
  const gateway = await startGateway(database);
  onTestFinished(gateway.close);
  const sql = driver(gateway);

  // The pooler then holds more sessions than the gateway has connections, and hands them out in turn.
  await Promise.all([1, 2, 3, 4].map(() => database.queryAsOwner("select pg_sleep(0.3)")));
  const rows = [];
  for (let n = 0; n < 8; n++) rows.push(...(await sql`select current_user as role, pg_backend_pid() as session`));
  expect(rows.map(({ role }) => role)).toEqual(Array(8).fill("patchdiff_worker"));
  expect(new Set(rows.map(({ session }) => session)).size).toBeGreaterThan(1);
});

test("PGlite is vacuumed as it is used", async () => {
  const directory = mkdtempSync(join(tmpdir(), "patchdiff-test-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const database = await openPglite(directory);
  onTestFinished(database.close);
  await database.queryAsOwner("insert into tenants (name) values ('gone'); delete from tenants");
  const size = async () => (await database.queryAsOwner("select pg_relation_size('tenants')::int as bytes"))[0]?.bytes;
  expect(await size()).toBeGreaterThan(0);
  for (let n = 0; n < VACUUM_EVERY; n++) await database.transact([{ query: "select 1", params: [] }], "");
  expect(await size()).toBe(0);
});
