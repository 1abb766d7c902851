// A batch is a hidden branch of main, with one changeset for each member. So each prefix of it is a snapshot.
import * as z from "zod";
import { type Branch, branchRow } from "./branches.ts";
import type { FileWrite } from "./commit.ts";
import type { Db } from "./database.ts";
import { type Rules, rulesRow } from "./merge-queue.ts";
import { LANDING_TIMEOUT_MS, type References } from "./references.ts";
import { findValue, isTrue, listOf, timestamp, valueRow } from "./rows.ts";

/** As in the SQL function `is_batch`. */
export const BATCH_NAME = "merge queue";

/** A branch that joins a batch, or waits for it. */
export interface NewMember extends Pick<Branch, "store" | "revision"> {
  rules: Rules;
  /** `names` are pinned files, for the names that it retires and defines. `intent` serves if it has no message. */
  landing?: { references: References; names: FileWrite[]; intent: string };
}

/** `run_id` and `state` are null while it has none. `doubted` if it has failed before, in a way that no longer counts. */
const requiredRun = z.object({
  name: z.string(),
  run_id: z.int().nullable(),
  state: z.enum(["queued", "running", "passed", "failed"]).nullable(),
  doubted: z.boolean(),
});

const prefix = z.object({ source: z.string(), position: z.int(), since: z.string(), runs: listOf(requiredRun) });
export type Prefix = z.infer<typeof prefix>;

/** With the tree of the batch up to it. */
const member = prefix.extend({
  branch: branchRow,
  /** Its own tree has failed a required check. */
  is_suspect: z.boolean(),
  /** It has waited for one as long as it may. */
  lacks_runner: z.boolean(),
});
export type Member = z.infer<typeof member>;

const batch = z.object({
  row: branchRow,
  /** Whether main has had a changeset that the batch lacks. */
  main_has_left: z.boolean(),
  /** With those that have landed. */
  size: z.int(),
  /** Those that may still land. They end before the first that has left the queue, and then it is not whole. */
  members: listOf(member),
  is_whole: z.boolean(),
  main: prefix,
});
export type Batch = z.infer<typeof batch>;

const queue = z.object({
  rules: rulesRow,
  main_position: z.int(),
  /** The checks that have had a runner lately. */
  offered: z.string().array(),
  backlog: z.object({ landed: z.int(), waited_s: z.number(), finished: z.int(), merging: z.int() }).nullable(),
  batch: batch.nullable(),
  /** The first queued branch that the batch has yet to take or hold back. */
  next: branchRow.nullable(),
});
export type Queue = z.infer<typeof queue>;

export function loadQueue(db: Db, project: string): Promise<Queue | undefined> {
  return findValue(db, queue, "select load_queue($1) as value", [project]);
}

/** These three do nothing if the batch has moved. */
export async function holdBack(db: Db, { row }: Batch, waiting: NewMember): Promise<void> {
  await db.query(z.unknown(), "select hold_back($1, $2, $3)", [row.store, row.revision, JSON.stringify(waiting)]);
}

export async function dropBatch(db: Db, { row }: Batch, wasTried: boolean): Promise<void> {
  await db.query(z.unknown(), "select drop_batch($1, $2, $3)", [row.store, row.revision, wasTried]);
}

/** Starts the runs that these prefixes lack, and gives up the queue's others. False if there was nothing to do. */
export function testPrefixes(db: Db, { row }: Batch, prefixes: Prefix[]): Promise<boolean> {
  const wanted = prefixes.map(({ source, position, since }) => ({ source, position, since }));
  return isTrue(db, "select test_prefixes($1, $2, $3) as value", [row.project, row.revision, JSON.stringify(wanted)]);
}

const landing = z.enum(["landed", "moved", "refused"]);

/** Lands the members up to `last` in one transaction. It is `refused` if their staged texts have gone, for instance. */
export async function landBatch(db: Db, { project, store }: Branch): Promise<z.infer<typeof landing> | undefined> {
  return (
    await db.query(valueRow(landing), "select land_batch($1, $2) as value", [project, store], LANDING_TIMEOUT_MS)
  )[0];
}

const queued = z.object({
  store: z.string(),
  name: z.string(),
  queued_at: timestamp,
  /** From 1. */
  place: z.int(),
  in_batch: z.boolean(),
  /** It conflicts with a member of the batch, and waits for that one's outcome. */
  waits: z.boolean(),
  /** Those of the batch up to and including this branch. Most prefixes are never tested. */
  runs: listOf(requiredRun),
});
export type Queued = z.infer<typeof queued>;

/** In the order of their places. The batch has its members in that order too, unless one had to wait. */
export function listQueued(db: Db, project: string): Promise<Queued[]> {
  return db.query(valueRow(queued), "select list_queued($1) as value", [project]);
}
