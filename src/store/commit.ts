import { Buffer } from "node:buffer";
import type * as z from "zod";
import { LIMITS } from "../core/limits.ts";
import { canonicalJson } from "../core/record/canonical-json.ts";
import type { LedgerFact } from "../core/record/facts.ts";
import type { Placement } from "../core/tree/target.ts";
import type { Leave } from "./allowances.ts";
import type { BranchWrite } from "./branches.ts";
import type { changesetStatus } from "./changesets.ts";
import type { Db } from "./database.ts";
import { isDatabaseError } from "./errors.ts";
import { encodeLoad, type LoadRequest, type LoadResult, loadRow, parseLoad, type RequestKey } from "./load.ts";
import type { NamesWrite } from "./names.ts";
import { LANDING_TIMEOUT_MS, type References } from "./references.ts";

/** The git commit whose push makes a changeset. */
export interface Pushed {
  git_commit?: string;
  git_author?: string;
  /** For a forced push: the position at which it discards the open branch, to open the name again. */
  replaces?: number;
}

/** Asks that, if this attempt loses, other writers leave its files alone for `ms`, or until `holder` is done. */
export interface Lease {
  holder: string;
  ms: number;
}

/** One attempt to write, with everything that it stores. */
export interface Changeset extends Partial<RequestKey>, Partial<Pushed> {
  changeset_id: string;
  project: string | null;
  tool: string;
  status: z.infer<typeof changesetStatus>;
  branch?: BranchWrite;
  lease?: Lease;
  code?: string;
  intent: string;
  fingerprint?: string;
  /** Stored as canonical JSON. */
  request?: object;
  reply?: string;
  reverts?: string[];
  /** The run whose changes it lands, which no other changeset may, and that run's shell command. */
  run_id?: number;
  command?: string;
  /** The position at which the project must still be. */
  seen_position?: number;
  surveyed?: Surveyed;
  files: FileWrite[];
  references?: References;
}

/** The searches of main that a decision relied on. No file that has changed since `position` may fit one. */
export interface Surveyed {
  position: number;
  /** Regular expressions. */
  globs: { paths: string; texts: string }[];
}

/** A file that the attempt named, as the attempt leaves it. */
export interface FileWrite {
  path: string;
  target_file_id?: string;
  version?: number;
  hash?: string;
  line_count?: number;
  /** What the decision relied on. The target is locked and must still exist; each field given must still hold. */
  seen?: { version?: number; hash?: string; editing_cycle_id?: string; path_event_count?: number };
  /** The changeset only relies on the file: `seen` is checked, and nothing is stored. */
  pinned?: true;
  imported?: {
    content: string;
    content_type: string;
    editing_cycle_id: string;
    /** For a branch's copy of a file: the changeset of main that left it so. */
    left_by?: string;
  };
  /** Given for an import, and wherever the path, liveness or attributes change. */
  placement?: Placement;
  attempt?: LogWrite;
  names?: NamesWrite;
  /** What let it through, where a check would have refused it. */
  allowed?: Leave[];
}

/** A row of append_only_pdcp_logs and, for an acceptance, what goes with it. */
export interface LogWrite {
  pdcp_log_id: string;
  editing_cycle_id: string;
  status: "accepted" | "rejected";
  before_version: number;
  before_hash: string;
  protocol_version: string;
  runtime_version: string;
  /** Without these two, and without `ledger`, the record is stored by reference. */
  pdcp_content?: object;
  pdcp_content_hash?: string;
  client_request_id?: string;
  parent_pdcp_log_id?: string;
  failure_reason?: string;
  after_version?: number;
  after_hash?: string;
  /** Postgres makes the splices from these, which must then have this hash. */
  cuts?: Cut[];
  splices_hash?: string;
  ledger?: LedgerFact[];
  observation_ids?: string[];
}

/** A splice without the text that it removes, which Postgres holds. `keptBytes` lie between it and the one before. */
export type Cut = [keptBytes: number, removedBytes: number, at: number, inserted: string, spanStart?: number];

/** Why Postgres wrote nothing, where deciding again may succeed. */
export type Setback = "lost_race" | "names_unseen";

export type CommitOutcome =
  { written: true; position: number | undefined } | { written: false; setback: Setback; fresh?: LoadResult };

/** Writes the changeset, or writes nothing and returns `reload` afresh because the state has moved. */
export async function commitChangeset(
  db: Db,
  { files, request, ...changeset }: Changeset,
  reload: LoadRequest,
  lockTimeoutMs: number,
): Promise<CommitOutcome> {
  // Each long text is a parameter of its own, so that no copy of it is made inside JSON or a joined list.
  const texts = files.flatMap(({ imported, attempt }) => [
    imported && base64(imported.content),
    attempt?.pdcp_content && base64(canonicalJson(attempt.pdcp_content)),
    attempt?.cuts && base64(JSON.stringify(attempt.cuts)),
  ]);
  texts.push(request && base64(canonicalJson(request)));
  const described = files.map(({ imported, attempt, ...file }) => ({
    ...file,
    imported: imported && { ...imported, content: undefined },
    attempt: attempt && { ...attempt, pdcp_content: undefined, cuts: undefined },
  }));
  const heading = base64(JSON.stringify({ ...changeset, max_branch_files: LIMITS.branchFiles }));
  const query = db.query(
    loadRow,
    `select item, content
       from commit_changeset(from_base64($2)::jsonb, from_base64($3)::jsonb, from_base64($4)::jsonb, $1,
                             array[${texts.map((_, index) => `$${index + 5}`)}]::text[])`,
    [lockTimeoutMs, heading, base64(JSON.stringify(described)), base64(encodeLoad(reload)), ...texts],
    changeset.references && LANDING_TIMEOUT_MS,
  );
  const rows = await query.catch((error: unknown): Setback => {
    if (isDatabaseError(error, "lost_race")) return "lost_race";
    if (isDatabaseError(error, "names_unseen")) return "names_unseen";
    throw error;
  });
  if (typeof rows === "string") return { written: false, setback: rows };
  // Only a word from Postgres counts: an empty answer must never pass for a commit.
  if (rows[0]?.item !== "written") return { written: false, setback: "lost_race", fresh: parseLoad(rows) };
  return { written: true, position: rows[0].content === null ? undefined : Number(rows[0].content) };
}

/** A single emoji would make the driver's whole request take two bytes a character. */
function base64(text: string): string {
  return Buffer.from(text).toString("base64");
}
