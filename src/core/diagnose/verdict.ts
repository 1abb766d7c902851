import type { Splice } from "../change/splice.ts";
import type { ChangeFact, LedgerFact } from "../record/facts.ts";
import type { Warning } from "./warnings.ts";

export type Verdict = Acceptance | Rejection;

export interface Acceptance {
  ok: true;
  text: string;
  hash: string;
  splices: Splice[];
  changes: ChangeFact[];
  ledger: LedgerFact[];
  warnings: Warning[];
  consumedObservationIds: string[];
  groups?: GroupSummary[];
}

export interface GroupSummary {
  group_index: number;
  observation_id: string;
  bundle_ordinal: number | null;
  scope_start: number;
  scope_end: number;
  change_count: number;
}

export interface Rejection {
  ok: false;
  failure_reason: string;
  code: string;
  failure_detail: string;
  failed_change_id: string | null;
  validity: { protocol_valid: boolean | null; transaction_valid: boolean | null };
  diagnostic: Diagnostic;
}

type Stage = "protocol_validation" | "precondition_guard" | "transaction_applicability";

export interface FailureContext {
  buffer_stage:
    | "original"
    | "intermediate_buffer"
    | "scope_local_original"
    | "scope_local_intermediate_buffer"
    | "batch_scope_not_evaluated";
  /** All three are null where no text was evaluated. */
  start: number | null;
  end: number | null;
  text: string | null;
}

interface Diagnostic {
  validation_stage: Stage;
  code: string;
  failure_context: FailureContext;
  [field: string]: unknown;
}

/** What went wrong, what to do about it, and the evidence needed to do it. */
export interface Diagnosis {
  detail: string;
  diagnostic: Diagnostic;
}

const VALIDITY: Record<Stage, Rejection["validity"]> = {
  protocol_validation: { protocol_valid: false, transaction_valid: null },
  precondition_guard: { protocol_valid: null, transaction_valid: null },
  transaction_applicability: { protocol_valid: true, transaction_valid: false },
};

/** A logged rejection binds its key, so whoever logs one ends its detail with this. */
export const NEW_KEY_ADVICE = "Nothing changed. A corrected attempt needs a new client_request_id.";

export function rejection(
  reason: string,
  { detail, diagnostic }: Diagnosis,
  changeId: string | null = null,
): Rejection {
  return {
    ok: false,
    failure_reason: reason,
    code: diagnostic.code,
    failure_detail: detail,
    failed_change_id: changeId,
    validity: VALIDITY[diagnostic.validation_stage],
    diagnostic,
  };
}

/** The diagnosis of a failure that no place in the text explains. */
export function unlocated(stage: Stage, code: string, detail: string, fields: object = {}): Diagnosis {
  const failure_context: FailureContext = { buffer_stage: "original", start: null, end: null, text: null };
  return { detail, diagnostic: { validation_stage: stage, code, failure_context, ...fields } };
}
