import * as z from "zod";
import { sha256 } from "../text/hash.ts";
import { codePointLength } from "../text/offsets.ts";
import type { AppliedOperation, ScopeRun } from "./apply.ts";
import type { Scope } from "./scopes.ts";

/** What one operation did, in code points of the buffer that it saw. */
export type ChangeFact = Omit<LedgerFact, "rationale" | "risk" | "metadata">;

export const ledgerFactSchema = z.object({
  change_id: z.string(),
  change_index: z.number(),
  span_start: z.number(),
  span_end: z.number(),
  matched_chars: z.number(),
  replacement_chars: z.number(),
  matched_sha256: z.string(),
  replacement_sha256: z.string(),
  rationale: z.string().nullable(),
  risk: z.string().nullable(),
  /** Scope evidence. Unchecked here, so that replay gets to compare whatever was stored. */
  metadata: z.custom<Record<string, string | number> | null>(),
});
export type LedgerFact = z.infer<typeof ledgerFactSchema>;

export function ledgerOf(runs: ScopeRun[]): LedgerFact[] {
  let changeIndex = 0;
  return runs.flatMap(({ scope, steps }) =>
    steps.map((step, operationIndex) => ({
      change_id: step.change.change_id,
      change_index: ++changeIndex,
      span_start: scope.origin + step.startPoint,
      span_end: scope.origin + step.startPoint + step.matchedPoints,
      matched_chars: step.matchedPoints,
      replacement_chars: codePointLength(step.change.replace),
      matched_sha256: step.matchedHash,
      replacement_sha256: sha256(step.change.replace),
      rationale: step.change.rationale ?? null,
      risk: step.change.risk ?? null,
      metadata: metadataOf(scope, step, operationIndex),
    })),
  );
}

export function changeFactOf({ rationale, risk, metadata, ...fact }: LedgerFact): ChangeFact {
  return fact;
}

function metadataOf(
  { observation, groupIndex }: Scope,
  step: AppliedOperation,
  operationIndex: number,
): LedgerFact["metadata"] {
  if (!observation) return null;
  return {
    ...(groupIndex !== undefined && { group_index: groupIndex }),
    ...(observation.bundle_ordinal !== null && { bundle_ordinal: observation.bundle_ordinal }),
    operation_index: operationIndex,
    observation_id: observation.observation_id,
    scope_start: observation.scope_start,
    scope_end: observation.scope_end,
    scope_local_start: step.startPoint,
    scope_local_end: step.startPoint + step.matchedPoints,
  };
}
