import * as z from "zod";
import { allowCodeSchema } from "../core/edit/allow.ts";
import type { Db } from "./database.ts";

/** What let a change of a file through: a code of `allow`, or being part of a push. */
const leave = z.enum([...allowCodeSchema.options, "push"]);
export type Leave = z.infer<typeof leave>;

const allowance = z.object({ code: leave, path: z.string(), changeset_id: z.string(), key_name: z.string() });
export type Allowance = z.infer<typeof allowance>;

/** All that a branch's changesets, and those that it copied, were let through with, oldest first. `path` is where the file was then. */
export function listAllowances(db: Db, store: string): Promise<Allowance[]> {
  return db.query(
    allowance,
    `select code, path, changeset_id,
            (select key_name from visible_changesets c where c.changeset_id = f.changeset_id) as key_name
       from branch_lineage($1) l join changeset_files f on project = l.store and position <= l.through, unnest(allowed) code
      where caller_reaches(project, path)
      order by changeset_sequence, ordinal, code`,
    [store],
  );
}
