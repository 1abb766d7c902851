import { readFile } from "node:fs/promises";
import { join, sep } from "node:path";
import type { PGlite } from "@electric-sql/pglite";
import pg from "pg";
import Postgrator from "postgrator";
import { packageRoot } from "./paths.ts";
import { readRoutines } from "./routines.ts";

/** One session, never a pool: the transaction and its lock belong to a connection. */
type Session = pg.ClientBase | PGlite;
type Row = Record<string, unknown>;
export type Migrated = { from: number; to: number };

const MIGRATIONS_DIR = join(packageRoot, "migrations");
const MIGRATION_LOCK = 0x70617463;
const OLDEST_POSTGRES = 15;

/** Runs one or more statements, and gives the rows of the last. */
export async function runScript(session: Session, sql: string): Promise<Row[]> {
  const results = "exec" in session ? await session.exec(sql) : [await session.query(sql)].flat();
  return results.at(-1)?.rows ?? [];
}

/** Moves the schema up or down to version `to`, the newest by default. All of it happens, or none. */
export async function migrate(session: Session, to?: number): Promise<Migrated> {
  await checkServer(session);
  await runScript(session, "begin isolation level read committed");
  try {
    await runScript(session, `set local search_path = public; select pg_advisory_xact_lock(${MIGRATION_LOCK})`);
    const migrated = await runMigrations(session, to);
    await runScript(session, "commit");
    return migrated;
  } catch (error) {
    // If the connection is gone, so is the transaction, and the first error is the one to report.
    await runScript(session, "rollback").catch(() => {});
    throw error;
  }
}

export function migrateUrl(databaseUrl: string, to?: number): Promise<Migrated> {
  return withClient(databaseUrl, (client) => migrate(client, to));
}

/** Lends `use` a connection of its own. */
export async function withClient<T>(databaseUrl: string, use: (client: pg.Client) => Promise<T>): Promise<T> {
  const client = new pg.Client({ connectionString: databaseUrl, connectionTimeoutMillis: 15_000 });
  // A lost connection also rejects the running query, which is where it is reported.
  client.on("error", () => {});
  await client.connect().catch((cause: NodeJS.ErrnoException) => {
    const reason = cause.message || cause.code;
    throw new Error(`Cannot connect to Postgres at ${client.host}:${client.port} (${reason}). Check DATABASE_URL.`, {
      cause,
    });
  });
  try {
    return await use(client);
  } finally {
    await client.end();
  }
}

async function checkServer(session: Session): Promise<void> {
  const [server] = await runScript(
    session,
    "select current_setting('server_version_num')::int / 10000 as major, current_setting('server_encoding') as encoding",
  );
  if (Number(server?.major) < OLDEST_POSTGRES) {
    throw new Error(`PatchDIFF needs Postgres ${OLDEST_POSTGRES} or newer; this server is version ${server?.major}.`);
  }
  if (server?.encoding !== "UTF8") {
    throw new Error(
      `PatchDIFF needs a UTF8 database; this one is ${server?.encoding}. Create one with: createdb -E UTF8 -T template0`,
    );
  }
}

async function runMigrations(session: Session, requested: number | undefined): Promise<Migrated> {
  const postgrator = new Postgrator({
    driver: "pg",
    schemaTable: "schemaversion",
    currentSchema: "public",
    migrationPattern: `${globLiteral(MIGRATIONS_DIR)}/*.{do,undo}.*.sql`,
    // Checksums must not depend on the line endings of a checkout.
    newline: "LF",
    execQuery: async (sql) => ({ rows: await runScript(session, sql) }),
    execSqlScript: async (sql) => void (await runScript(session, sql)),
  });
  const newest = await postgrator.getMaxVersion();
  const from = await postgrator.getDatabaseVersion();
  const to = requested ?? newest;
  if (newest < 1) throw new Error(`There are no migrations in ${MIGRATIONS_DIR}.`);
  if (from > newest) {
    throw new Error(
      `The database has schema version ${from}, newer than this PatchDIFF's ${newest}. Upgrade PatchDIFF.`,
    );
  }
  if (!Number.isInteger(to) || to < 0 || to > newest) {
    throw new Error(`There is no schema version ${to}. Choose one from 0 to ${newest}.`);
  }
  const routines = await readRoutines(join(MIGRATIONS_DIR, "current"));
  // The comment on this table is the checksum of the routines that the database has.
  const [installed] = await runScript(session, "select obj_description(to_regclass('schemaversion')) as checksum");
  const outdated = from !== to || installed?.checksum !== routines.checksum;
  // Every call made for a key reads this table first, so none can hold a lock that the migration needs later.
  if (outdated && from > 0) await runScript(session, "lock table api_keys");
  // Only the newest version has the routines of `current`. Up to version 9, the numbered files made routines of their own.
  if (outdated && (installed?.checksum || from === newest)) {
    await runScript(session, `${routines.drop} comment on table schemaversion is null`);
  }
  await postgrator.migrate(String(to));
  if (to === newest) {
    if (outdated) {
      await runScript(session, `${routines.create}; comment on table schemaversion is '${routines.checksum}'`);
    }
    // Roles are not part of a dump, so a restored database needs this even with nothing to migrate.
    await runScript(session, await readFile(join(MIGRATIONS_DIR, "privileges.sql"), "utf8"));
  }
  return { from, to };
}

function globLiteral(path: string): string {
  return path
    .split(sep)
    .map((segment) => segment.replace(/[\\*?[\]{}()]/g, "\\$&"))
    .join("/");
}
