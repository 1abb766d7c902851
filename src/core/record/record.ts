import { canonicalHash } from "./canonical-json.ts";
import type { Observation } from "./observation.ts";
import { hasAdjacencyGuard } from "./operations.ts";
import { BATCH_RUNTIME, type RuntimeVersion } from "./runtimes.ts";
import type { Submission } from "./submission.ts";

export const BATCH_PROTOCOL = "patchdiff-observed-batch/1";

/** What a record of plain spans names, as every project commit's does. */
export const SPAN_VERSIONS = { protocol_version: "patchdiff-tx/2", runtime_version: "patchdiff-mvp-0.3.0" } as const;

/** The columns of a log row that say what was asked. */
export interface StoredRecord {
  protocol_version: string;
  runtime_version: RuntimeVersion;
  /** Stored as canonical JSON, in `pdcp_content`. */
  content: object;
  pdcp_content_hash: string;
}

export function protocolOf(submission: Submission): string {
  if ("groups" in submission) return BATCH_PROTOCOL;
  if ("edits" in submission) return "patchdiff-tx/1";
  return "operations" in submission ? "patchdiff-tx/2" : "patchdiff-tx/3";
}

/** The runtime under which a fresh submission runs. */
export function runtimeOf(submission: Submission): RuntimeVersion {
  if ("groups" in submission) return BATCH_RUNTIME;
  if ("edits" in submission) return "patchdiff-mvp-0.2.2";
  if ("replacement" in submission) return "patchdiff-mvp-0.4.0";
  const guarded = submission.observation_id !== undefined || submission.operations.some(hasAdjacencyGuard);
  return guarded ? "patchdiff-mvp-0.5.0" : "patchdiff-mvp-0.3.0";
}

/** `admitted` are the observations that passed admission, in the submission's order. */
export function recordOf(submission: Submission, editingCycleId: string, admitted: Observation[]): StoredRecord {
  const versions = { protocol_version: protocolOf(submission), runtime_version: runtimeOf(submission) };
  const content = {
    ...withCanonicalIds(submission),
    ...versions,
    editing_cycle_id: editingCycleId,
    scope_evidence: scopeEvidence(submission, admitted),
  };
  return { ...versions, content, pdcp_content_hash: canonicalHash(content) };
}

/** Fields are named one by one: replay compares this with old records, so a new column must not slip in. */
export function scopeEvidence(submission: Submission, observations: Observation[]): object[] | null {
  if (observations.length === 0) return null;
  return observations.map((observation, index) => ({
    observation_id: observation.observation_id,
    observation_bundle_id: observation.observation_bundle_id,
    bundle_ordinal: observation.bundle_ordinal,
    target_version: observation.target_version,
    target_hash: observation.target_hash,
    symbol_name: observation.symbol_name,
    symbol_kind: observation.symbol_kind,
    symbol_parent: observation.symbol_parent,
    scope_start: observation.scope_start,
    scope_end: observation.scope_end,
    scope_hash: observation.scope_hash,
    engine_version: observation.engine_version,
    language: observation.language,
    ...("groups" in submission && {
      group_index: index,
      operation_indices: submission.groups[index]?.operations.map((_, operationIndex) => operationIndex),
    }),
  }));
}

function withCanonicalIds(submission: Submission): object {
  return {
    ...submission,
    target_file_id: submission.target_file_id.toLowerCase(),
    expected_current_hash: submission.expected_current_hash?.toLowerCase(),
    parent_pdcp_log_id: submission.parent_pdcp_log_id?.toLowerCase(),
    ...("operations" in submission && { observation_id: submission.observation_id?.toLowerCase() }),
    ...("groups" in submission && {
      observation_bundle_id: submission.observation_bundle_id.toLowerCase(),
      groups: submission.groups.map((group) => ({ ...group, observation_id: group.observation_id.toLowerCase() })),
    }),
  };
}
