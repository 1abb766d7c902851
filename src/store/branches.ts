import * as z from "zod";
import { allowCodeSchema } from "../core/edit/allow.ts";
import { LIMITS } from "../core/limits.ts";
import type { Snapshot } from "../core/tree/snapshot.ts";
import { placementSchema } from "../core/tree/target.ts";
import type { Db } from "./database.ts";
import { asUuid, findValue, isTrue, timestamp, valueRow } from "./rows.ts";

/** Why a branch was sent back to `open`. */
const review = z.looseObject({ code: z.string(), message: z.string().nullable(), run_id: z.int().optional() });

/** What the merge queue needs of the call that queued a branch, and how often its test has been in vain. */
const approval = z.object({
  key_id: z.string(),
  /** The files that `keep` named, by id, since an update can move them. */
  keep: z.string().array(),
  allow: allowCodeSchema.array().default([]),
  tries: z.int(),
  last_loss: z.enum(["main_moving", "merge_refused"]).optional(),
});

export const branchRow = z.object({
  /** The hidden project that holds the files which the branch has written. */
  store: z.string(),
  project: z.string(),
  name: z.string(),
  /** Of the key that opened it. */
  key_name: z.string(),
  branches_only: z.boolean(),
  state: z.enum(["open", "proposed", "queued", "published", "merged", "discarded"]),
  closed: z.boolean(),
  base_position: z.int(),
  position: z.int(),
  revision: z.int(),
  message: z.string().nullable(),
  review: review.nullable(),
  /** The last word on its work as that is now. A commit clears it. */
  standing: z.enum(["proposed", "declined"]).nullable(),
  approval: approval.nullable(),
  merge_changeset_id: z.string().nullable(),
  /** Of its pull request on the origin. */
  url: z.string().nullable(),
  updated_at: timestamp,
  /** False if it reaches outside the caller's scope. `message` and `review` are then left out. */
  whole: z.boolean(),
});
export type Branch = z.infer<typeof branchRow>;

/** Whether it names a branch's store, and not a project. */
export function isStore(source: string): boolean {
  return source.includes("/");
}

/** The project that a branch's store belongs to. A project's own name holds no slash, and so gives itself. */
export function mainOf(source: string): string {
  return source.replace(/\/.*/s, "");
}

/** Tells apart the branches that have had one name. */
export function idOfBranch({ store }: Pick<Branch, "store">): string {
  return store.slice(store.indexOf("/") + 1);
}

const base = z.object({ version: z.int(), hash: z.string(), placement: placementSchema });

const conflict = z.object({
  /** How many lines like each conflict marker the text has without those that updates wrote. */
  legal_markers: z.int().array().optional(),
  /** A conflict that has no markers, and the position of the update that met it. */
  kind: z.enum(["delete", "move", "path", "binary", "folder_moved", "duplicate"]).optional(),
  position: z.int().optional(),
  /** Those that a `duplicate` gave twice. */
  names: z.string().array().optional(),
  moved_to: z.string().optional(),
});
export type StoredConflict = z.infer<typeof conflict>;

/** Ties a file of a branch to its origin on main. */
export interface CopyLink {
  target_file_id: string;
  origin_id: string;
  base?: z.infer<typeof base>;
}

/** What a changeset relies on in a branch, and what it changes there. */
export interface BranchWrite {
  store: string;
  revision?: number;
  /** What the decision saw of the branch that it changes or replaces, so that those who wait for it are told. */
  was?: Pick<Branch, "name" | "state">;
  /** In place of `revision`. `follows` is the store of the name's last branch, which `replaces` discards at a revision. */
  open?: {
    name: string;
    base_position: number;
    position: number;
    follows?: string;
    replaces?: number;
    max_open: number;
    /** The branch that it is a copy of. */
    from_store?: string;
    from_position?: number;
  };
  /** For a merge: the project's rules as the decision saw them, and the position at which it saw main's files. */
  rules?: object;
  main_position?: number;
  set?: Partial<
    Pick<Branch, "state" | "base_position" | "message" | "review" | "standing" | "approval" | "merge_changeset_id">
  >;
  /** For a batch: the branch that this changeset adds to it. */
  member?: object;
  copies?: CopyLink[];
  /** Each for the branch's file at `path` once the changeset is written or, if it is deleted, for its copy of `origin_id`. */
  conflicts?: { path?: string; origin_id?: string; conflict: StoredConflict }[];
}

const listedBranch = branchRow.extend({ files_changed: z.int(), main_position: z.int(), place: z.int().nullable() });
export type ListedBranch = z.infer<typeof listedBranch>;

const LISTED = `describe_branch(b) || jsonb_build_object(
  'files_changed', (select count(*) from branch_files(b.store) where differs), 'main_position', project_position(b.project),
  'place', place_of(b))`;

/** Open branches in the order of their names. */
export function listOpenBranches(db: Db, project: string, from: string, limit: number): Promise<ListedBranch[]> {
  return db.query(
    valueRow(listedBranch),
    `select ${LISTED} as value from branches b
      where project = $1 and not closed and name >= $2 and caller_sees_branch(b) order by name limit $3`,
    [project, from, limit],
  );
}

/** The open branch of that name, or else the last that closed. */
export function findBranch(db: Db, project: string, name: string): Promise<ListedBranch | undefined> {
  const text = `select ${LISTED} as value from latest_branch($1, $2) b where caller_sees_branch(b)`;
  return findValue(db, listedBranch, text, [project, name]);
}

export function findBranchById(db: Db, id: string): Promise<ListedBranch | undefined> {
  const text = `select ${LISTED} as value from branches b
                 where store = any (array(select distinct main_of(project) || '/' || $1 from projects)) and caller_sees_branch(b)`;
  return findValue(db, listedBranch, text, [asUuid(id)]);
}

export interface BranchFilter {
  project?: string;
  states: Branch["state"][];
}

/** Proposals first, then the queue. Within each, the latest changed. */
export function listBranchesToReview(
  db: Db,
  { project, states }: BranchFilter,
  { offset, limit }: { offset: number; limit: number },
): Promise<ListedBranch[]> {
  const order = "state <> 'proposed', state <> 'queued', updated_at desc, store";
  return db.query(
    valueRow(listedBranch),
    `select ${LISTED} as value from branches b
      where store = any (array(select store from branches listed
                                where ($1::text is null or project = $1) and state = any ($2) and caller_sees_branch(listed)
                                order by ${order} offset $3 limit $4))
      order by ${order}`,
    [project, states, offset, limit],
  );
}

/** Enough of a branch to name it beside its work. */
export const branchLabel = branchRow.pick({
  store: true,
  name: true,
  key_name: true,
  state: true,
  closed: true,
  merge_changeset_id: true,
});
export type BranchLabel = z.infer<typeof branchLabel>;

/** SQL for the label of the branch that has this store. It is null for a project. */
export function labelOf(store: string): string {
  return `(select json_build_object('store', b.store, 'name', b.name, 'key_name', b.key_name, 'closed', b.closed,
                                    'state', b.state, 'merge_changeset_id', b.merge_changeset_id)
             from branches b where b.store = ${store})`;
}

/** `named_since` if a commit has named the file since the update that met the conflict. */
const leftConflict = z.object({ id: z.string(), origin_id: z.string().nullable(), conflict, named_since: z.boolean() });
export type LeftConflict = z.infer<typeof leftConflict>;

export async function listLeftConflicts(db: Db, store: string): Promise<Map<string, LeftConflict>> {
  const rows = await db.query(leftConflict, "select * from left_conflicts($1)", [store]);
  return new Map(rows.map((row) => [row.id, row]));
}

/**
 * The different intents of a branch's commits and of those that it copied, oldest first, with how much each changed.
 * `after` is one of its states.
 */
export function listIntents(
  db: Db,
  store: string,
  after: Snapshot | undefined,
  limit: number,
): Promise<{ intent: string; size: number }[]> {
  const row = z.object({ intent: z.string(), size: z.number() });
  return db.query(row, "select * from branch_intents($1, $2, $3, $4)", [store, limit, after?.source, after?.position]);
}

/** What a changeset would change of one of a branch's files. */
export type PlannedBranchFile = Partial<z.infer<typeof base> & Pick<CopyLink, "target_file_id" | "base">>;

/** Whether the branch would be within its limits of size after these changes. */
export function branchIsWithin(db: Db, store: string, planned: PlannedBranchFile[]): Promise<boolean> {
  const text = "select branch_is_within($1, $2, $3) as value";
  const values = [store, LIMITS.branchFiles, JSON.stringify(planned)];
  return isTrue(db, text, values);
}
