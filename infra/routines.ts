import { hash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import pg from "pg";
import * as z from "zod";
import { MIGRATIONS_DIR } from "./paths.ts";

type Run = (sql: string) => Promise<Record<string, unknown>[]>;

/** The schema's functions, views, types, policies and triggers. They hold no data, so a change replaces them all. */
export interface Routines {
  checksum: string;
  create: string;
}

/** Kept as the comment on `schemaversion`. The database may hold other people's routines too, so it names ours. */
const installedRoutines = z.object({ checksum: z.string(), routines: z.array(z.string()) });
export type Installed = z.infer<typeof installedRoutines>;

const DEPENDENT_OBJECTS = "2BP01";

/** Reads the files of `directory` in the order of their names. */
export async function readRoutines(directory: string): Promise<Routines> {
  const names = (await readdir(directory)).filter((name) => name.endsWith(".sql")).sort();
  const scripts = await Promise.all(names.map((name) => readFile(join(directory, name), "utf8")));
  const create = scripts.join("\n").replaceAll("\r\n", "\n");
  return { checksum: hash("sha256", create), create };
}

export async function readInstalled(run: Run): Promise<Installed | undefined> {
  const [row] = await run("select obj_description(to_regclass('schemaversion'), 'pg_class') as note");
  if (!row?.note) return undefined;
  const note = String(row.note);
  // Schema 22 noted only a checksum.
  const json = note.startsWith("{") ? note : await readFile(join(MIGRATIONS_DIR, "schema-22-routines.json"), "utf8");
  return installedRoutines.parse(JSON.parse(json));
}

/** Newest first and never `cascade`, which would take along what others have built on ours. */
export async function dropRoutines(run: Run, { routines }: Installed): Promise<void> {
  const drops = routines.toReversed().map((routine) => `drop ${routine.replace(" ", " if exists ")};`);
  await run(drops.join("\n")).catch((cause: pg.DatabaseError) => {
    if (cause.code !== DEPENDENT_OBJECTS) throw cause;
    const advice = "Nothing was changed. Drop what depends on it, migrate, and create that again.";
    throw new Error(`A routine of PatchDIFF must be replaced, but ${cause.detail}. ${advice}`, { cause });
  });
}

export async function installRoutines(run: Run, { checksum, create }: Routines): Promise<void> {
  const foreign = new Set(await listRoutines(run));
  await run(create);
  const routines = (await listRoutines(run)).filter((routine) => !foreign.has(routine));
  const note = pg.escapeLiteral(JSON.stringify({ checksum, routines }));
  await run(`comment on table schemaversion is ${note}`);
}

/** In the order of their creation, each as `drop` names it: `function public.main_of(pg_catalog.text)`. */
async function listRoutines(run: Run): Promise<string[]> {
  const rows = await run(
    `select type || ' ' || identity as routine
       from (select tableoid as catalog, oid from pg_proc where pronamespace = 'public'::regnamespace
             union all select tableoid, oid from pg_policy
             union all select tableoid, oid from pg_trigger where not tgisinternal
             union all select tableoid, oid from pg_class where relkind = 'v' and relnamespace = 'public'::regnamespace
             union all select tableoid, oid from pg_type
                        where typtype in ('d', 'e') or typrelid in (select oid from pg_class where relkind = 'c')) o,
            pg_identify_object(catalog, oid, 0)
      order by oid`,
  );
  return rows.map(({ routine }) => String(routine));
}
