import * as z from "zod";
import { spliceSchema } from "../core/change/splice.ts";
import type { VersionStep } from "../core/change/timeline.ts";
import { LIMITS } from "../core/limits.ts";
import { observationSchema } from "../core/record/observation.ts";
import { pathEventSchema, placementSchema } from "../core/tree/target.ts";
import { branchRow } from "./branches.ts";
import type { Db } from "./database.ts";
import { ignoreFile } from "./ignore-files.ts";
import { asUuid, listOf } from "./rows.ts";

/** A target by id, deleted or not, or the live one at a path of the request's project or view. */
export type WantedTarget = ({ id: string } | { path: string }) & {
  /**
   * Give the text, version and hash as they were at this version; the placement stays today's. A target that has no
   * such version is not found. One load may want a target at several versions.
   */
  version?: number;
  /** Also load the steps after this version, up to the one given. If they are too many, bridges stand for them. */
  since?: number;
  /** Versions that no bridge may pass over. */
  stops?: number[];
  /** Leave those steps out if they are many, or withheld from the key. Otherwise a withheld version fails the load. */
  cheap_steps_only?: boolean;
  /** Leave out the text if the head's is longer than this. */
  max_text_bytes?: number;
  with_events?: boolean;
  /** The hash of a text that the Worker already holds. */
  cached_hash?: string;
};

/** Names one attempt among all those in `request_scope`. */
export interface RequestKey {
  request_scope: string;
  client_request_id: string;
}

export interface LoadRequest extends Partial<RequestKey> {
  project?: string;
  /**
   * Without it, paths are those of the latest main. `at` is the position of main to show, unless `branch` is open.
   * `may_open` asks what would keep that name from being opened.
   */
  view?: { branch?: string; at?: number; may_open?: true };
  targets: WantedTarget[];
  /** Paths that the caller means to fill. */
  destinations?: string[];
  with_ignore_files?: boolean;
  reverts?: string[];
  parent_log_id?: string;
  observation_id?: string;
  bundle_id?: string;
  /** Never decide on cached state. */
  no_guess?: true;
}

const occupant = z.object({ path: z.string(), target_file_id: z.string(), changeset_id: z.string().nullable() });
export type Occupant = z.infer<typeof occupant>;

const view = z.object({
  source: z.string(),
  main_position: z.int(),
  /** The open branch of that name, or else the last that closed. */
  branch: branchRow.optional(),
  obstacle: z.object({ open_count: z.int(), nested_with: z.string().nullable() }).optional(),
});
export type LoadedView = z.infer<typeof view>;

const context = z.object({
  /** The attempt already bound to the request key. Erasure blanks both fields. */
  prior: z
    .object({ fingerprint: z.string().nullable(), reply: z.string().nullable(), position: z.int().nullable() })
    .nullish(),
  /** That of the project or the view named. */
  position: z.int().optional(),
  view: view.optional(),
  /** The target of the named parent, if that is a rejected attempt. */
  rejected_parent_target: z.string().nullish(),
  observations: listOf(observationSchema),
  occupants: listOf(occupant),
  /** Paths that may differ from a destination only in case. */
  twins: z.string().array().nullish(),
  /** The `.gitignore` files above the destinations. */
  ignore_files: ignoreFile.array().nullish(),
  /** Those of `reverts` that are undone now. */
  reversions: listOf(z.object({ changeset_id: z.string(), reverted_by: z.string() })),
});
export type LoadContext = z.infer<typeof context>;

const step = z
  .object({ version: z.int(), before_hash: z.string(), changeset_id: z.string(), splices: spliceSchema.array() })
  .transform(
    (row): VersionStep => ({
      version: row.version,
      beforeHash: row.before_hash,
      changesetId: row.changeset_id,
      splices: row.splices,
    }),
  );

/** The way from the nearest stored text towards an old version. Where keyframes are missing, it stops short. */
const route = z.object({
  from: z.int(),
  to: z.int(),
  /** Oldest first, whichever way it leads. */
  steps: listOf(step),
});
export type Route = z.infer<typeof route>;

const target = z.object({
  /** Which of the wanted targets this is. */
  index: z.int(),
  id: z.string(),
  project: z.string().nullable(),
  content_type: z.string(),
  version: z.int(),
  hash: z.string(),
  /** The changeset that made a version that was asked for, unless it is the import. */
  made_by: z.string().nullable(),
  head_version: z.int(),
  head_hash: z.string(),
  editing_cycle_id: z.string(),
  path_event_count: z.int(),
  placement: placementSchema,
  /** Of one that was found by its path in a view. */
  in_view: z
    .object({
      placement: placementSchema,
      changeset_id: z.string(),
      origin: z.object({ id: z.string(), version: z.int() }).nullable(),
    })
    .nullable(),
  /** False if `max_text_bytes` left it out. */
  has_text: z.boolean(),
  /** Only for an old version, and only if there was room. `content` is then the text at its start. */
  route: route.nullable(),
  /** The version that has `cached_hash`; `steps` then reach back to it, and `content` is left out. */
  cached_version: z.int().nullable(),
  steps: listOf(step),
  /** Whether there was no room for the steps after `since`. */
  steps_left_out: z.boolean(),
  events: listOf(pathEventSchema),
});
export type TargetRow = z.infer<typeof target> & { content: string | null };

export interface LoadResult {
  context: LoadContext;
  targets: TargetRow[];
}

export const loadRow = z.object({ item: z.unknown(), content: z.string().nullable() });

export async function loadState(db: Db, request: LoadRequest): Promise<LoadResult> {
  return parseLoad(await db.query(loadRow, "select item, content from load_state($1)", [encodeLoad(request)]));
}

/** A repeated string takes a few hundred bytes until it is read, so blanks of one length share theirs. */
const blankSplices = z
  .tuple([z.int(), z.int(), z.int()])
  .array()
  .transform((sizes) => {
    const lengths = new Set(sizes.flatMap(([, removed, inserted]) => [removed, inserted]));
    const blanks = new Map(Array.from(lengths, (length) => [length, " ".repeat(length)]));
    const blank = (length: number): string => blanks.get(length) ?? "";
    return sizes.map(([at, removed, inserted]) => ({ at, removed: blank(removed), inserted: blank(inserted) }));
  });

/** The next few MiB of the steps in (`after`, `through`], with blanks for their text, which stays in Postgres. */
export function loadBlankSteps(db: Db, targetId: string, after: number, through: number): Promise<VersionStep[]> {
  return db.query(
    z.object({ version: z.int(), beforeHash: z.string(), changesetId: z.string(), splices: blankSplices }),
    `select after_version as version, before_hash as "beforeHash", changeset_id as "changesetId",
            splice_sizes(splices) as splices
       from append_only_pdcp_logs
      where target_file_id = $1 and after_version > $2
        and after_version <= (select version from reach_of_steps($1, $2, $3, $4))
      order by after_version`,
    [targetId, after, through, LIMITS.loadedBytesPerCall / 2],
  );
}

export function encodeLoad(request: LoadRequest): string {
  return JSON.stringify({
    ...request,
    targets: request.targets.map((wanted) => ("id" in wanted ? { ...wanted, id: asUuid(wanted.id) } : wanted)),
    parent_log_id: asUuid(request.parent_log_id),
    observation_id: asUuid(request.observation_id),
    bundle_id: asUuid(request.bundle_id),
    max_bytes: LIMITS.loadedBytesPerCall,
  });
}

export function parseLoad([first, ...rest]: z.infer<typeof loadRow>[]): LoadResult {
  return {
    context: context.parse(first?.item),
    targets: rest.map(({ item, content }) => ({ ...target.parse(item), content })),
  };
}
