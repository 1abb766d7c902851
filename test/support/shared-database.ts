// One database serves a process's test files in turn, and is emptied between them. Its connections stay open: a new one
// spends longer on compiling and planning the routines than on most tests' calls.
import pg from "pg";
import type { Database } from "../../infra/local/database.ts";
import { openPostgres } from "../../infra/local/postgres-database.ts";
import { runScript } from "../../infra/migrate.ts";
import { pooledUrl } from "./pooler.ts";
import { createServiceDatabase } from "./postgres.ts";

type Kept = { url: string; open: Database; schema: string; destroy(): Promise<void> };

/** Changes with any definition, setting, privilege or statistics. */
const SCHEMA_MARK = `select md5(concat(${[
  "pg_class",
  "pg_attribute",
  "pg_proc",
  "pg_trigger",
  "pg_policy",
  "pg_statistic",
  "schemaversion",
].map((table) => `(select string_agg(xmin::text, ' ' order by ctid) from ${table})`)},
  (select count(*) from pg_db_role_setting))) as mark`;

/** It does not truncate, which would outdate every plan. */
const EMPTY = `do $$
declare
  v_table regclass;
begin
  set local session_replication_role = replica;
  set local lock_timeout = '2s';
  for v_table in select oid from pg_class where relnamespace = 'public'::regnamespace and relkind = 'r' and relname <> 'schemaversion' loop
    execute format('delete from %s', v_table);
  end loop;
  perform setval(seqrelid, seqstart, false) from pg_sequence;
end $$`;

let spare: Kept | undefined;

/** A migrated database with no rows. `drop` keeps it for the next borrower, unless this one has changed more than rows. */
export async function borrowDatabase(serverUrl: string) {
  const taken = spare;
  spare = undefined;
  const kept = taken ?? (await create(serverUrl));
  async function drop() {
    const emptied = await kept.open.queryAsOwner(`${EMPTY}; ${SCHEMA_MARK}`).catch(() => []);
    if (spare || emptied[0]?.mark !== kept.schema) await kept.destroy();
    else spare = kept;
  }
  return { url: kept.url, open: { ...kept.open, close: async () => {} }, drop };
}

async function create(serverUrl: string): Promise<Kept> {
  const { url, drop } = await createServiceDatabase(serverUrl);
  const database = await openPostgres(url, pooledUrl(url));
  const owner = new pg.Pool({ connectionString: url, max: 100, idleTimeoutMillis: 60_000 });
  owner.on("connect", (client) => client.on("error", () => {})).on("error", () => {});

  async function queryAsOwner(sql: string, params?: unknown[]) {
    const client = await owner.connect();
    try {
      return params ? (await client.query(sql, params)).rows : await runScript(client, sql);
    } finally {
      client.release(await client.query("discard all").then(() => false, Boolean));
    }
  }
  async function destroy() {
    await Promise.all([database.close(), owner.end()]);
    await drop();
  }
  const [{ mark }] = await queryAsOwner(SCHEMA_MARK);
  return { url, open: { ...database, queryAsOwner }, schema: mark, destroy };
}
