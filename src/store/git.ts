import * as z from "zod";
import { type GitLog, type GitPush, gitLogSchema, gitPushSchema, gitRefsSchema } from "../core/wire/git.ts";
import type { Db } from "./database.ts";
import { loadValue, valueRow } from "./rows.ts";

const PUSHES_PER_PAGE = 1000;
const POSITIONS_PER_PAGE = 200;
/** A page ends with the changeset that reaches this count, and a larger one comes in slices. */
const CHANGES_PER_PAGE = 4000;

/** Main, or one branch of it. */
export interface Line {
  project: string;
  branch_id?: string;
}

/** The positions in (`after`, `through`]. */
export interface Stretch extends Line {
  after: number;
  through: number;
  /** Of each changeset's files. */
  slice?: number;
  slices?: number;
}

/** Stands for a project's history as one key saw it. */
export const historyMark = z.object({ branch_id: z.uuid().optional(), position: z.int32(), mark: z.string() });
export type HistoryMark = z.infer<typeof historyMark>;

const storedRefs = gitRefsSchema
  .pick({ main: true, branches: true, has_erasures: true })
  .extend({ latest: historyMark, mark_of_seen: z.string() });

function sourceOf({ project, branch_id }: Line): string {
  return branch_id === undefined ? project : `${project}/${branch_id}`;
}

export function loadGitRefs(db: Db, project: string, seen?: HistoryMark): Promise<z.infer<typeof storedRefs>> {
  return loadValue(
    db,
    storedRefs,
    "select git_refs($1) || jsonb_build_object('mark_of_seen', history_mark($2, $3)) as value",
    [project, sourceOf({ project, branch_id: seen?.branch_id }), seen?.position],
  );
}

/** Newest first. */
export function listGitPushes(db: Db, stretch: Stretch): Promise<GitPush[]> {
  const params = [sourceOf(stretch), stretch.after, stretch.through, PUSHES_PER_PAGE];
  return db.query(valueRow(gitPushSchema), "select git_pushes($1, $2, $3, $4) as value", params);
}

export function loadGitLog(db: Db, stretch: Stretch): Promise<GitLog> {
  const through = Math.min(stretch.through, stretch.after + POSITIONS_PER_PAGE);
  const params = [sourceOf(stretch), stretch.after, through, CHANGES_PER_PAGE, stretch.slice ?? 0, stretch.slices];
  return loadValue(db, gitLogSchema, "select git_log($1, $2, $3, $4, $5, $6) as value", params);
}
