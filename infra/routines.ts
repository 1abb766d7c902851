import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";

/** The schema's functions, views, policies and triggers. They hold no data, so a change replaces them all. */
export interface Routines {
  checksum: string;
  create: string;
  /** Policies and triggers go with the functions that they call. */
  drop: string;
}

/** Reads the files of `directory` in the order of their names. */
export async function readRoutines(directory: string): Promise<Routines> {
  const names = (await readdir(directory)).filter((name) => name.endsWith(".sql")).sort();
  const scripts = await Promise.all(names.map((name) => readFile(join(directory, name), "utf8")));
  const create = scripts.join("\n").replaceAll("\r\n", "\n");
  // By name, since the schema may also hold routines that are not ours.
  const declared = [...create.matchAll(/^create (function|view|type) (\w+)/gm)];
  const drop = declared.map(([, kind, name]) => `drop ${kind} if exists ${name} cascade;`).join("\n");
  return { checksum: createHash("sha256").update(create).digest("hex"), create, drop };
}
