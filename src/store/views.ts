import { z } from "zod";
import { placementSchema } from "../core/tree/target.ts";
import { branchRow } from "./branches.ts";
import type { Db } from "./database.ts";
import { occupant } from "./load.ts";
import { listOf, loadValue } from "./rows.ts";

/** Where a view's files come from: main, main at a position, or a branch's store. */
export interface FileSource {
  project: string;
  at?: number;
}

/** SQL for the position of the view that the first two parameters name. */
export const POSITION = "(select coalesce($2::integer, project_position($1)) as position offset 0) snapshot";

/** For a statement that left joins files, each with an `id`, to `POSITION`, so that both come from one snapshot. */
export async function queryFilesAndPosition<File>(
  db: Db,
  file: z.ZodType<File>,
  text: string,
  params: unknown[],
): Promise<{ position: number; files: File[] }> {
  const rows = await db.query(z.looseObject({ position: z.int(), id: z.string().nullable() }), text, params);
  return {
    position: rows[0]?.position ?? 0,
    files: rows.filter(({ id }) => id !== null).map((row) => file.parse(row)),
  };
}

export interface ViewQuery {
  project: string;
  branch?: string;
  at?: number;
  paths?: string[];
  /** Paths that the caller means to fill. */
  destinations?: string[];
  may_open?: true;
  /** The position of main that a name which is not open reads as, in place of the current one. */
  opens_at?: number;
}

const viewFile = z.object({
  target_file_id: z.string(),
  version: z.int(),
  placement: placementSchema,
  /** The last changeset that the view shows on this file. */
  changeset_id: z.string(),
  /** For a branch's copy: the file of main, and its version at the branch's base, and the copy's first. */
  origin: z.object({ id: z.string(), version: z.int(), copied_at: z.int().nullable() }).nullable(),
});

const loadedView = z.object({
  main_position: z.int(),
  /** The open branch of that name, or else the last that closed. */
  branch: branchRow.optional(),
  obstacle: z.object({ open_count: z.int(), nested_with: z.string().nullable() }).optional(),
  files: listOf(viewFile),
  occupants: listOf(occupant),
});
export type LoadedView = z.infer<typeof loadedView>;

export function loadView(db: Db, query: ViewQuery): Promise<LoadedView> {
  return loadValue(db, loadedView, "select load_view($1) as value", [JSON.stringify(query)]);
}

const side = z.object({
  id: z.string(),
  version: z.int(),
  hash: z.string(),
  placement: placementSchema,
  /** The size of the target's text today. */
  bytes: z.int(),
});
export type Side = z.infer<typeof side>;

const netChange = z.object({ before: side.nullable(), after: side.nullable() });
export type NetChange = z.infer<typeof netChange>;

export interface Span {
  /** A project, or a branch's store. */
  project: string;
  from: number;
  to: number;
  /** Start from main at the base that the branch has at `to`, so that only the branch's own work shows. */
  fromBase?: boolean;
  /** Only a file or folder, on either side. */
  path?: string;
}

/** The files that differ between two positions of a view, in path order, a deletion before a creation. */
export function listNetChanges(db: Db, span: Span, skip: number, limit: number): Promise<NetChange[]> {
  return db.query(
    netChange,
    `with bases as materialized (select base_at($1, case when $4 then $3::integer else $2::integer end) as first, base_at($1, $3) as last)
     select before, after from bases, net_changes($1, first, $2, last, $3)
      where $5::text is null or is_within(path, $5) or is_within(before -> 'placement' ->> 'path', $5)
      order by path collate "C", after is not null offset $6 limit $7`,
    [span.project, span.from, span.to, span.fromBase === true, span.path, skip, limit],
  );
}
