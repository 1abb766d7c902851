// Files that a changeset lands by reference: their contents are in Postgres already, and never pass through the Worker.

import * as z from "zod";
import { LIMITS } from "../core/limits.ts";
import type { TreeChange, TreeEntry } from "../core/tree/snapshot.ts";
import type { StagedFile } from "../core/wire/staging.ts";
import type { Version } from "../core/wire/v1.ts";
import { versionSchema } from "../core/wire/v1.ts";
import type { Leave } from "./allowances.ts";
import type { Db } from "./database.ts";
import { listOf, valueRow } from "./rows.ts";

export interface Reference extends StagedFile {
  /** A stored version that has the entry's text. Without one, a staged chunk has it. */
  source?: Version;
  /** What must be at the file's path, or at the one that it moves from. */
  seen?: Pick<TreeEntry, "hash" | "placement">;
}

/** Beside them, the changeset's `files` may edit other files in place, or create them. */
export interface References {
  files?: Reference[];
  /** Lists that the caller has staged. */
  lists?: string[];
  /** Puts the files of these changesets back as those found them, but for the targets in `except`. */
  undo?: { changeset_ids: string[]; except: string[] };
  /** What let through each file that comes to a new path. */
  arrivals_allowed?: Leave[];
  /** What let single files through, by the paths that they get. */
  allowed?: Record<string, Leave[]>;
  /** They are the branch's whole difference from main at its new base. Whatever else it had written is undone. */
  replace_all?: true;
}

/** Makes `after` of a file that the destination has as `before`. */
export function referenceOf({ before, after }: TreeChange): Reference {
  const guard = before ? { seen: { hash: before.hash, placement: before.placement } } : { rev: null };
  if (!after) return { path: (before as TreeEntry).placement.path, entry: null, ...guard };
  const { path, deleted: _deleted, ...attributes } = after.placement;
  const source = { id: after.id, version: after.version };
  return { path, from: before?.placement.path, entry: { ...attributes, hash: after.hash }, source, ...guard };
}

/** Main, or a branch's store with the base that the branch will have. */
export interface Destination {
  source: string;
  base?: number;
}

/** The largest changeset takes Postgres minutes. */
export const LANDING_TIMEOUT_MS = 10 * 60_000;

const survey = z.object({
  /** Of the references, and of those without `rev` or `seen`. */
  count: z.int(),
  unguarded: z.int(),
  changed: z.int(),
  lists_missing: z.boolean(),
  problems: listOf(
    z.object({ path: z.string(), code: z.enum(["conflict", "path_exists", "duplicate_path", "outside_key_scope"]) }),
  ),
  /** Some of the contents that Postgres does not hold whole, each with the version from which to rebuild it, if any. */
  lacking: listOf(z.object({ path: z.string(), stored: versionSchema.nullable() })),
  /** In how many files the branch would differ from its base. */
  branch_files: z.int().nullable(),
});
export type Survey = z.infer<typeof survey>;

/** With `onlyCount`, it looks at the references and not at their destination. */
export async function surveyReferences(
  db: Db,
  { source, base }: Destination,
  references: References,
  onlyCount: boolean,
): Promise<Survey> {
  const params = [source, base, JSON.stringify(references), LIMITS.filesPerLanding, onlyCount];
  const text = "select survey_references($1, $2, $3, $4, $5) as value";
  const [found] = await db.query(valueRow(survey), text, params, LANDING_TIMEOUT_MS);
  return found as Survey;
}

/** The paths that had no file, and get one. */
export function listArrivals(db: Db, source: string, references: References): Promise<string[]> {
  const text = `
    with listed as (select r from listed_references($1, $2) r)
    select r ->> 'path' as value from listed where r -> 'entry' <> 'null'
    except
    select coalesce(r ->> 'from', r ->> 'path') from listed where r ? 'seen'
     order by value`;
  return db.query(valueRow(z.string()), text, [source, JSON.stringify(references)], LANDING_TIMEOUT_MS);
}
