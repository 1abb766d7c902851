import * as z from "zod";
import { applySplices, leadsTo, type Splice, spliceSchema } from "../../change/splice.ts";
import { decodeJson } from "../../json/read.ts";
import { sha256 } from "../../text/hash.ts";
import type { TargetState } from "../../tree/target.ts";
import { applyScopes } from "../apply.ts";
import { canonicalJson, isCanonicalJson } from "../canonical-json.ts";
import { ledgerFactSchema, ledgerOf } from "../facts.ts";
import { failedGuard } from "../guards.ts";
import { type Observation, observationSchema } from "../observation.ts";
import { BATCH_PROTOCOL, protocolOf, scopeEvidence } from "../record.ts";
import { BATCH_RUNTIME, isRuntimeVersion, RUNTIMES } from "../runtimes.ts";
import { namedObservationIds, observedRange, scopesOf } from "../scopes.ts";
import { type DecodedRecord, decodeRecord } from "./decode.ts";
import { type ReplayFailure, type ReplayReason, replayFailure } from "./failure.ts";

/** One accepted log row with all its evidence. Only types are checked, so that altered values reach the checks. */
export const historyEntrySchema = z.object({
  pdcp_log_id: z.string(),
  editing_cycle_id: z.string(),
  parent_pdcp_log_id: z.string().nullable(),
  before_version: z.number(),
  after_version: z.number(),
  before_hash: z.string(),
  after_hash: z.string(),
  protocol_version: z.string(),
  runtime_version: z.string(),
  pdcp_content: z.string(),
  pdcp_content_hash: z.string(),
  splices: z.string(),
  splices_hash: z.string(),
  ledger: z.array(ledgerFactSchema),
  observations: z.array(observationSchema),
});
export type HistoryEntry = z.infer<typeof historyEntrySchema>;

/** An entry less its two texts, each of which may quote the whole file twice. */
type EntryFacts = Omit<HistoryEntry, "pdcp_content" | "splices">;

export type Replayed = { ok: true; state: TargetState } | ReplayFailure;

type Fault = [reason: ReplayReason, detail: string];

/** Runs one accepted record again on `state`, and checks all that was stored about it. */
export function replayEntry(targetId: string, state: TargetState, entry: HistoryEntry): Replayed {
  const opened = openRecord(targetId, state, entry, entry.pdcp_content);
  const ran = opened.ok ? rerun(state, entry, opened.record) : opened;
  return ran.ok ? checkSplices(state, ran.state, entry, entry.splices) : ran;
}

/** The first of the three stages of `replayEntry`. A caller that is short of memory holds one stage's input at a time. */
export function openRecord(
  targetId: string,
  state: TargetState,
  entry: EntryFacts,
  content: string,
): { ok: true; record: DecodedRecord } | ReplayFailure {
  const record = decodeRecord(content);
  if (!record) return failureAt(state, entry, ["replay_protocol_invalid", "The record cannot be decoded."]);
  const fault = checkRecord(targetId, entry, content, record) ?? checkPreimage(state, entry, record);
  return fault ? failureAt(state, entry, fault, record) : { ok: true, record };
}

function failureAt(state: TargetState, entry: EntryFacts, fault: Fault, record?: DecodedRecord): ReplayFailure {
  const isBatch = entry.protocol_version === BATCH_PROTOCOL || (record !== undefined && "groups" in record);
  return {
    ...replayFailure(...fault, state.version + 1),
    ...(isBatch && { code: "BATCH_REPLAY_INTEGRITY_FAILURE" }),
    pdcp_log_id: entry.pdcp_log_id,
  };
}

function checkRecord(targetId: string, entry: EntryFacts, content: string, record: DecodedRecord): Fault | undefined {
  if (sha256(content) !== entry.pdcp_content_hash) {
    return ["replay_evidence_mismatch", "The record does not have its stored SHA-256."];
  }
  if (!isCanonicalJson(record, content)) {
    return ["replay_protocol_invalid", "The record is not canonical JSON."];
  }
  const consistent =
    record.protocol_version === protocolOf(record) &&
    record.protocol_version === entry.protocol_version &&
    record.runtime_version === entry.runtime_version &&
    (record.runtime_version === BATCH_RUNTIME) === (record.protocol_version === BATCH_PROTOCOL);
  if (!consistent) return ["replay_protocol_invalid", "The record and its row disagree on the protocol or runtime."];
  if (record.target_file_id !== targetId.toLowerCase() || record.editing_cycle_id !== entry.editing_cycle_id) {
    return ["replay_protocol_invalid", "The record belongs to another target or editing cycle."];
  }
  if ((record.parent_pdcp_log_id ?? null) !== entry.parent_pdcp_log_id) {
    return ["replay_protocol_invalid", "The record and its row disagree on the parent attempt."];
  }
  return undefined;
}

function checkPreimage(state: TargetState, entry: EntryFacts, record: DecodedRecord): Fault | undefined {
  const guard = failedGuard(state, record);
  if (entry.before_version !== state.version || entry.after_version !== state.version + 1 || guard === "version") {
    return ["replay_protocol_invalid", `The next record does not lead from version ${state.version} to the one after.`];
  }
  if (entry.before_hash !== state.hash || guard === "hash") {
    return ["replay_hash_mismatch", "The record starts from another hash than the replayed text has."];
  }
  return undefined;
}

export function rerun(state: TargetState, entry: EntryFacts, record: DecodedRecord): Replayed {
  const failed = (...fault: Fault): ReplayFailure => failureAt(state, entry, fault);
  if (!isRuntimeVersion(record.runtime_version))
    return failed("replay_protocol_invalid", "The record's runtime is unknown.");
  const observations = linkedObservations(state, entry, record);
  if (!observations) return failed("replay_protocol_invalid", "The linked observations are not those of the record.");

  const applied = applyScopes(state.text, scopesOf(state.text, record, observations), RUNTIMES[record.runtime_version]);
  if (!applied.ok) {
    const reason = applied.cause === "operation_unsupported" ? "replay_protocol_invalid" : "replay_transaction_invalid";
    return failed(
      reason,
      `Operation ${JSON.stringify(applied.change.change_id)} no longer applies (${applied.cause}).`,
    );
  }

  const hash = sha256(applied.text);
  if (hash !== entry.after_hash)
    return failed("replay_hash_mismatch", "The replayed text does not have the stored hash.");
  const ledger = entry.ledger.toSorted((a, b) => a.change_index - b.change_index);
  if (canonicalJson(ledger) !== canonicalJson(ledgerOf(applied.runs))) {
    return failed("replay_evidence_mismatch", "The ledger differs from what the operations did.");
  }
  return { ok: true, state: { text: applied.text, version: entry.after_version, hash } };
}

/** The linked rows in the record's order, if they are exactly those that it recorded. */
function linkedObservations(state: TargetState, entry: EntryFacts, record: DecodedRecord): Observation[] | undefined {
  const ids = namedObservationIds(record);
  const linked = ids.flatMap((id) => entry.observations.filter((row) => row.observation_id === id));
  const isSound = (row: Observation): boolean => {
    const { start, end } = observedRange(state.text, row);
    return (
      row.consumed_by_log_id === entry.pdcp_log_id &&
      row.target_file_id === record.target_file_id &&
      row.editing_cycle_id === record.editing_cycle_id &&
      row.target_version === state.version &&
      row.target_hash === state.hash &&
      row.scope_hash === sha256(state.text.slice(start, end)) &&
      (!("groups" in record) || row.observation_bundle_id === record.observation_bundle_id)
    );
  };
  const exact =
    linked.length === ids.length &&
    entry.observations.length === ids.length &&
    canonicalJson(scopeEvidence(record, linked)) === canonicalJson(record.scope_evidence ?? null);
  return exact && linked.every(isSound) ? linked : undefined;
}

// Checked, not computed again: a later release may narrow the same change differently.
export function checkSplices(before: TargetState, after: TargetState, entry: EntryFacts, json: string): Replayed {
  const splices = openSplices(entry, json);
  return splices && leadsTo(before.text, splices, after.text)
    ? { ok: true, state: after }
    : splicesFailure(before, entry);
}

export function openSplices(entry: EntryFacts, json: string): Splice[] | undefined {
  return sha256(json) === entry.splices_hash ? decodeJson(z.array(spliceSchema), json) : undefined;
}

/** What `checkSplices` would find after a sound `rerun`. It costs a hash more, but needs no result beside the splices. */
export function splicesReachHash(before: TargetState, entry: EntryFacts, splices: Splice[]): boolean {
  const after = applySplices(before.text, splices);
  return leadsTo(before.text, splices, after) && after.isWellFormed() && sha256(after) === entry.after_hash;
}

export function splicesFailure(before: TargetState, entry: EntryFacts): ReplayFailure {
  return failureAt(before, entry, [
    "replay_evidence_mismatch",
    "The stored splices differ from what the operations did.",
  ]);
}
