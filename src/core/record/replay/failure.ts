export type ReplayReason =
  | "replay_protocol_invalid"
  | "replay_hash_mismatch"
  | "replay_transaction_invalid"
  | "replay_evidence_mismatch"
  | "materialized_state_mismatch";

export interface ReplayFailure {
  ok: false;
  failure_reason: ReplayReason;
  code?: "BATCH_REPLAY_INTEGRITY_FAILURE";
  failure_detail: string;
  /** The bad row, or null where the fault lies in no one row. */
  pdcp_log_id: string | null;
  /** The version that could not be verified. */
  version: number;
}

export function replayFailure(reason: ReplayReason, detail: string, version: number): ReplayFailure {
  return { ok: false, failure_reason: reason, failure_detail: detail, pdcp_log_id: null, version };
}
