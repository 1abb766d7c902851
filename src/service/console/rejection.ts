import { z } from "zod";
import { type Attempt, findRejectedCall, findRetry, type RetryBasis } from "../../store/attempts.ts";
import type { Caller } from "../caller.ts";
import { attemptsNamed } from "./activity.ts";

export type { RetryBasis };

const RIVALS_LISTED = 100;

const diagnostic = z
  .object({
    failure_context: z.object({ text: z.string() }).nullable(),
    near_misses: z.object({ line: z.int(), text: z.string().nullable() }).array(),
    candidates: z.object({ line: z.int(), before: z.string(), after: z.string() }).array(),
    actual_text: z.string().nullable(),
  })
  .partial();

// Loose, so that a page shows whatever else a tool says.
const cause = z.looseObject({
  code: z.string(),
  failure_detail: z.string(),
  path: z.string().optional(),
  edit_index: z.int().nullish(),
  moved_to: z.string().optional(),
  nearest: z.string().array().optional(),
  current_text: z.string().optional(),
  current_line: z.int().optional(),
  blocking_changeset_ids: z.string().array().optional(),
  /** The changeset that got there first. */
  changeset_id: z.string().nullish(),
  deleted_by: z.string().optional(),
  reverted_by: z.string().optional(),
  // Tools differ in what they add here, and a part that cannot be shown must not cost the page.
  diagnostic: diagnostic.optional().catch(undefined),
});
export type Cause = z.infer<typeof cause>;

const reply = cause.extend({ failures: cause.array().optional() });

/** Why a call failed: one cause for each failing edit, or else the reply's own. */
export function causesOf(failure: unknown): Cause[] {
  const { failures = [], status: _status, deduplicated: _deduplicated, ...whole } = reply.parse(failure);
  return failures.length > 0 ? failures : [{ ...whole, changeset_id: undefined }];
}

/** All the later work that a refused revert would have to take along. */
export function blockersOf(failure: unknown): string[] {
  return reply.parse(failure).blocking_changeset_ids ?? [];
}

/** The other changesets that a failure names. */
export function rivalsOf(caller: Caller, failure: unknown): Promise<Attempt[]> {
  const ids = causesOf(failure).flatMap(({ blocking_changeset_ids = [], changeset_id, deleted_by, reverted_by }) =>
    [...blocking_changeset_ids, changeset_id, deleted_by, reverted_by].flatMap((id) => id ?? []),
  );
  return attemptsNamed(caller, [...new Set([...blockersOf(failure), ...ids])].slice(0, RIVALS_LISTED));
}

const sentEntry = z.looseObject({
  path: z.string().optional(),
  glob: z.string().optional(),
  move_to: z.string().optional(),
  edits: z.unknown().array().optional(),
});
const sentRequest = z.looseObject({ files: sentEntry.array().optional() });

export interface RejectedCall {
  /** Undefined where the key's scope hides it. */
  request: z.infer<typeof sentRequest> | undefined;
  reply: object;
}

/** Undefined for an acceptance, and where the key's scope or an erasure hides it. */
export async function openRejectedCall({ db }: Caller, attempt: Attempt): Promise<RejectedCall | undefined> {
  const call = await findRejectedCall(db, attempt.changeset_id);
  if (!call) return undefined;
  const request = call.request === null ? undefined : sentRequest.parse(JSON.parse(call.request));
  return { request, reply: JSON.parse(call.reply) };
}

/** What a record holds besides the edits and their guards. */
const ENVELOPE = /^(intent|project|target_file_id|editing_cycle_id|scope_evidence|protocol_version|runtime_version)$/;

/** The part of a request that a cause is about: one edit, one file's entry, or all of it. */
export function triedIn({ request }: RejectedCall, { path, edit_index }: Cause): object | undefined {
  if (!request) return undefined;
  const { files = [] } = request;
  const entry =
    files.find((each) => (each.glob ?? each.path) === path) ?? files.find((each) => path && each.move_to === path);
  if (!entry) return Object.fromEntries(Object.entries(request).filter(([name]) => !ENVELOPE.test(name)));
  const { edits, ...rest } = entry;
  const edit = typeof edit_index === "number" ? edits?.[edit_index] : undefined;
  return edit ? { ...rest, ...edit } : { ...rest, edits };
}

export async function retryOf(
  caller: Caller,
  rejected: Attempt,
  causes: Cause[],
): Promise<{ attempt: Attempt; basis: RetryBasis } | undefined> {
  const suggestedPaths = causes.flatMap(({ moved_to, nearest = [] }) => moved_to ?? nearest);
  const found = await findRetry(caller.db, rejected.changeset_id, suggestedPaths);
  const [attempt] = await attemptsNamed(caller, found ? [found.changeset_id] : []);
  return found && attempt && { attempt, basis: found.basis };
}
