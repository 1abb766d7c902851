import * as z from "zod";
import { type Snapshot, treeChangeSchema } from "../core/tree/snapshot.ts";
import { type Branch, branchRow } from "./branches.ts";
import type { Db } from "./database.ts";
import { findValue, listOf, timestamp, valueRow } from "./rows.ts";

const comment = z.object({
  comment_id: z.string(),
  thread_id: z.string().nullable(),
  position: z.int(),
  target_file_id: z.string().nullable(),
  path: z.string().nullable(),
  line: z.int().nullable(),
  key_name: z.string(),
  message: z.string().nullable(),
  resolves: z.boolean(),
  created_at: timestamp,
});
export type Comment = z.infer<typeof comment>;

export type NewComment = Omit<Comment, "created_at"> & {
  store: string;
  key_id: string;
  client_request_id: string | undefined;
  fingerprint: string;
};

/** Oldest first. */
export function listComments(db: Db, store: string): Promise<Comment[]> {
  return db.query(comment, "select * from comments where store = $1 order by comment_sequence", [store]);
}

const changeUnder = treeChangeSchema.extend({ since: z.int() });

/** What has become of the files at these places of a branch, each `since` its position. */
export function listChangesUnder(
  db: Db,
  places: Pick<Comment, "position" | "path">[],
  to: Snapshot,
): Promise<z.infer<typeof changeUnder>[]> {
  return db.query(
    changeUnder,
    `select since, before, after
       from (select since, array_agg(path) as paths from unnest($3::integer[], $4::text[]) place (since, path) group by 1) made,
            diff_snapshots($1, since, $1, $2)
      where before -> 'placement' ->> 'path' = any (paths)`,
    [to.source, to.position, places.map(({ position }) => position), places.map(({ path }) => path)],
  );
}

const bound = z.object({ comment_id: z.string(), fingerprint: z.string() });

export async function findByRequestKey(db: Db, keyId: string, key: string): Promise<z.infer<typeof bound> | undefined> {
  const text = "select comment_id, fingerprint from comments where key_id = $1 and client_request_id = $2";
  return (await db.query(bound, text, [keyId, key]))[0];
}

/**
 * False if its request key is bound, or the branch has closed. The lock on the branch orders it with an erasure,
 * and leaves the revision alone, so that a comment outdates no decision about the branch.
 */
export async function addComment(db: Db, added: NewComment): Promise<boolean> {
  const rows = await db.query(
    z.unknown(),
    `insert into comments (tenant_id, comment_id, store, thread_id, position, target_file_id, path, line, key_id, key_name,
                           client_request_id, fingerprint, message, resolves)
     select caller_tenant(), comment_id, store, thread_id, position, target_file_id, path, line, key_id, key_name,
            client_request_id, fingerprint, message, resolves
       from jsonb_populate_record(null::comments, $1) c
      where exists (select from branches b where b.store = c.store and not closed for share)
     on conflict do nothing returning comment_id`,
    [JSON.stringify(added)],
  );
  return rows.length > 0;
}

const watched = z.object({
  branch: branchRow,
  /** From 1, while it is queued. */
  place: z.int().nullable(),
  comments: listOf(comment),
  lacks_runner: z.boolean(),
  /** It is queued, and no runner is at work. */
  is_unattended: z.boolean(),
  /** Whether another key has made a comment that this one has neither answered nor been told of. */
  has_news: z.boolean(),
});
export type Watched = z.infer<typeof watched>;

/** One look at the branch that has this name, or had it last. It counts as telling the key of the new comments. */
export function watchBranch(db: Db, project: string, name: string, keyName: string): Promise<Watched | undefined> {
  const text = `
    with branch as (
      select b as whole, store from latest_branch($1, $2) b where caller_sees_branch(b)
    ), news as (
      update comments c set told = told || $3::text
       where store = (select store from branch) and message is not null and key_name <> $3 and $3 <> all (told)
         and not exists (select from comments own
                          where own.thread_id = coalesce(c.thread_id, c.comment_id) and own.key_name = $3
                            and own.comment_sequence > c.comment_sequence)
      returning comment_id
    )
    select jsonb_build_object(
             'branch', describe_branch(whole),
             'place', place_of(whole),
             'lacks_runner', lacks_runner(whole),
             'is_unattended', (whole).state = 'queued' and not exists (
                select from check_runs where project = $1 and finished_at is null and state = 'running'),
             'comments', (select jsonb_agg(c order by comment_sequence) from comments c where c.store = branch.store),
             'has_news', exists (select from news)) as value
      from branch`;
  return findValue(db, watched, text, [project, name, keyName]);
}

/** The positions of the branch at which a key of this name commented on it, declined or approved it. Latest first. */
export function listReviewedPositions(db: Db, store: Branch["store"], keyName: string): Promise<number[]> {
  const text = `
    select position as value from comments where store = $1 and key_name = $2
     union
    select reached from (select status, key_name, tool, max(position) over (order by changeset_sequence) as reached
                           from visible_changesets where project = $1) attempts
     where status = 'recorded' and key_name = $2 and tool in ('decline', 'approve') and reached is not null
     order by value desc`;
  return db.query(valueRow(z.int()), text, [store, keyName]);
}
