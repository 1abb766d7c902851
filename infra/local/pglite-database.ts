import { existsSync } from "node:fs";
import { join } from "node:path";
import { PGlite } from "@electric-sql/pglite";
import { migrate } from "../migrate.ts";
import { type Database, type StatementResult, WORKER_ROLE } from "./database.ts";
import { DURABLE_START, DurableFiles, syncTree } from "./pglite-files.ts";

type Row = Record<string, unknown>;

/** PGlite has no autovacuum, and each edit leaves a dead copy of its file. */
export const VACUUM_EVERY = 250;

/** Embedded Postgres. It has one session, so transactions run one at a time. */
export async function openPglite(directory: string): Promise<Database> {
  const isNew = !existsSync(join(directory, "PG_VERSION"));
  const db = await PGlite.create({ fs: new DurableFiles(directory), startParams: DURABLE_START });
  try {
    if (isNew) await syncTree(directory);
    await migrate(db);
    await db.exec(`grant pg_maintain to ${WORKER_ROLE}; set role ${WORKER_ROLE}`);
  } catch (error) {
    await db.close();
    throw error;
  }
  const asText = { rowMode: "array", parsers: unchanged(db.parsers), serializers: unchanged(db.serializers) } as const;
  let transactions = 0;
  return {
    transact: async (statements, modes) => {
      if (++transactions % VACUUM_EVERY === 0) await db.exec("vacuum");
      return db.transaction(async (tx) => {
        if (modes) await tx.exec(`set transaction ${modes}`);
        const results: StatementResult[] = [];
        for (const { query, params } of statements) {
          const {
            command = "",
            rowCount = null,
            fields,
            rows,
          } = await tx.query<(string | null)[]>(query, params, asText);
          results.push({ command, rowCount, fields, rows });
        }
        return results;
      });
    },
    queryAsOwner: (sql, params) =>
      db.transaction(async (tx) => {
        await tx.exec("set local role none");
        const result = params ? await tx.query<Row>(sql, params) : (await tx.exec(sql)).at(-1);
        return result?.rows ?? [];
      }),
    close: () => db.close(),
  };
}

/** Overrides each of PGlite's conversions, since the Neon driver does its own. */
function unchanged(conversions: object): Record<number, (text: string) => string> {
  return Object.fromEntries(Object.keys(conversions).map((typeId) => [typeId, (text: string) => text]));
}
