import * as z from "zod";
import type { Db } from "./database.ts";
import { findValue, sequenceNumber, timestamp } from "./rows.ts";

const rival = z.object({
  changeset_id: z.string(),
  changeset_sequence: sequenceNumber,
  /** Main, or a branch's store. */
  project: z.string().nullable(),
  tool: z.string(),
  key_name: z.string(),
  /** Null if it was erased, or reaches outside the caller's scope. */
  intent: z.string().nullable(),
  created_at: timestamp,
  /** The revert that keeps it undone now, if any. */
  reverted_by: z.string().nullable(),
  /** Every revert that has named it, whether or not that still stands. */
  named_by: z.string().array(),
});
export type Rival = z.infer<typeof rival>;

/** Who made those changesets, why, and whether they still stand. Newest first. */
export function findRivals(db: Db, ids: string[]): Promise<Rival[]> {
  return db.query(
    rival,
    `select changeset_id, changeset_sequence, project, tool, key_name, intent, created_at,
            standing_revert(changeset_id) as reverted_by,
            to_json(array(select reverted_by from reverts r where r.changeset_id = c.changeset_id)) as named_by
       from visible_changesets c where changeset_id = any ($1::uuid[]) order by changeset_sequence desc`,
    [ids],
  );
}

/** The changeset that took an earlier file away from a path which another holds now. */
export function findDisplacer(db: Db, project: string, path: string): Promise<string | undefined> {
  return findValue(
    db,
    z.string(),
    `select changeset_id as value from departed_from($1, view_sequence($1, null), $2)
      where placement -> 'deleted' = 'true' or placement ->> 'path' <> $2`,
    [project, path],
  );
}
