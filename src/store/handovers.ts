import * as z from "zod";
import { type Land, type MirrorState, mirrorStateSchema } from "../core/wire/mirror.ts";
import type { Db } from "./database.ts";
import { findValue, isTrue, loadValue } from "./rows.ts";

/** A branch at one of its positions. */
interface Member {
  store: string;
  position: number;
}

/** With the snapshot that passed the checks. */
export interface Offer extends Member {
  source: string;
  source_position: number;
}

/** Whether any of it is new. */
export function offerBranches(db: Db, offers: Offer[]): Promise<boolean> {
  return isTrue(db, "select offer_branches($1) as value", [JSON.stringify(offers)]);
}

export function claimBranches(db: Db, project: string, members: Member[]): Promise<boolean> {
  return isTrue(db, "select claim_branches($1, $2) as value", [project, JSON.stringify(members)]);
}

export function claimOpening(db: Db, store: string): Promise<boolean> {
  return isTrue(db, "select claim_opening($1) as value", [store]);
}

export async function noteOriginLand(db: Db, project: string, land: Land): Promise<void> {
  await db.query(z.unknown(), "select note_origin_land($1, $2)", [project, land]);
}

export function loadMirrorState(db: Db, project: string): Promise<MirrorState> {
  return loadValue(db, mirrorStateSchema, "select mirror_state($1) as value", [project]);
}

export interface HandoverChange {
  published_position?: number | null;
  published_commit?: string | null;
  opening_at?: null;
  heard?: string[];
  earlier_refs?: number;
  merged_position?: number;
  merged_changeset_id?: string;
  /** Of the pull request. */
  url?: string | null;
}

/** Also ends the claim. */
export async function changeHandover(db: Db, store: string, change: HandoverChange): Promise<void> {
  const columns =
    "published_position, published_commit, opening_at, heard, earlier_refs, merged_position, merged_changeset_id";
  const text = `
    with linked as (update branches set url = $2::jsonb ->> 'url' where store = $1 and $2::jsonb ? 'url')
    update handovers h set claimed_at = null, (${columns}) = (select ${columns} from jsonb_populate_record(h, $2::jsonb))
     where store = $1`;
  await db.query(z.unknown(), text, [store, JSON.stringify(change)]);
}

const progress = z.object({
  heard: z.string().array(),
  earlier_refs: z.int(),
  published_position: z.int().nullable(),
  merged_position: z.int().nullable(),
  has_later_work: z.boolean(),
});

/** `has_later_work` if anything but updates follows `position`. */
export function findHandover(db: Db, { store, position }: Member): Promise<z.infer<typeof progress> | undefined> {
  const text = `
    select to_jsonb(h) || jsonb_build_object(
             'has_later_work', exists (select from changesets where project = $1 and position > $2 and tool <> 'update')) as value
      from handovers h where store = $1`;
  return findValue(db, progress, text, [store, position]);
}

/** The changeset of main that is this commit, or else the latest. */
export function changesetOfCommit(
  db: Db,
  project: string,
  after: number,
  commit?: string,
): Promise<string | undefined> {
  const text = `select changeset_id as value from changesets where project = $1 and position >= $2
                 order by git_commit is not distinct from $3 desc, position desc limit 1`;
  return findValue(db, z.string(), text, [project, after, commit ?? null]);
}
