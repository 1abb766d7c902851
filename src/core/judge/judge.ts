import { slicedFrom } from "../change/splice.ts";
import { explainFailure } from "../diagnose/explain.ts";
import {
  type Acceptance,
  type GroupSummary,
  type Rejection,
  rejection,
  unlocated,
  type Verdict,
} from "../diagnose/verdict.ts";
import { boundWarnings, largeShrink, NO_OP_TRANSACTION, stepWarnings, type Warning } from "../diagnose/warnings.ts";
import { LIMITS } from "../limits.ts";
import { type Applied, applyScopes, stepSplices } from "../record/apply.ts";
import { changeFactOf, ledgerOf } from "../record/facts.ts";
import { type EditingTarget, failedGuard } from "../record/guards.ts";
import type { Observation } from "../record/observation.ts";
import { recordOf, runtimeOf, type StoredRecord } from "../record/record.ts";
import { RUNTIMES } from "../record/runtimes.ts";
import { scopesOf } from "../record/scopes.ts";
import { boundSplices } from "../record/stored-splices.ts";
import type { Submission } from "../record/submission.ts";
import type { Outline } from "../symbols/symbols.ts";
import { encodingProblem } from "../text/encoding.ts";
import { sha256 } from "../text/hash.ts";
import { utf8Length } from "../text/offsets.ts";
import { admit, checkDrift, isWholeFile } from "./admission.ts";

export interface Judgement<V extends Verdict = Verdict> {
  record: StoredRecord;
  verdict: V;
}

interface Context {
  parentIsRejectedAttempt: boolean;
  /** The tenant's rows with the named observation id or bundle id, whichever target they belong to. */
  observations: Observation[];
  /** Required when `needsOutline` says so. */
  outline?: Outline;
}

/** Decides a submission that is within its limits and whose request key is unused. */
export function judge(target: EditingTarget, submission: Submission, context: Context): Judgement {
  const admission =
    checkEncoding(submission) ?? checkParent(submission, context) ?? admit(target, submission, context.observations);
  if (!admission.ok) return unevaluated(target, submission, admission);

  const { admitted } = admission;
  const refused = checkDrift(target, submission, admitted, context.outline) ?? checkGuards(target, submission);
  if (refused) return unevaluated(target, submission, refused);
  return {
    record: recordOf(submission, target.editingCycleId, admitted),
    verdict: evaluate(target, submission, admitted),
  };
}

/** Whether `judge` may get as far as comparing a scope with fresh discovery. */
export function needsOutline(target: EditingTarget, submission: Submission, observations: Observation[]): boolean {
  const admission = admit(target, submission, observations);
  return admission.ok && !admission.admitted.every(isWholeFile);
}

export const KEY_CONFLICT_DETAIL =
  "This client_request_id was already used for a different request. Reuse a key only to resend unchanged.";

export function keyConflict(target: EditingTarget, submission: Submission): Judgement<Rejection> {
  const conflict = rejection(
    "context_invalid",
    unlocated("precondition_guard", "request_key_conflict", KEY_CONFLICT_DETAIL),
  );
  return unevaluated(target, submission, conflict);
}

function unevaluated(target: EditingTarget, submission: Submission, verdict: Rejection): Judgement<Rejection> {
  if ("groups" in submission) verdict.diagnostic.failure_context.buffer_stage = "batch_scope_not_evaluated";
  return { record: recordOf(submission, target.editingCycleId, []), verdict };
}

function checkEncoding(submission: Submission): Rejection | undefined {
  const problem = encodingProblem(submission);
  if (!problem) return undefined;
  const code = "target_encoding_invalid";
  return rejection(code, unlocated("protocol_validation", code, problem.detail, { field: problem.field }));
}

function checkParent(submission: Submission, context: Context): Rejection | undefined {
  if (submission.parent_pdcp_log_id === undefined || context.parentIsRejectedAttempt) return undefined;
  const detail = "parent_pdcp_log_id must name a rejected attempt on this target. Correct it or leave it out.";
  return rejection("context_invalid", unlocated("protocol_validation", "context_invalid", detail));
}

function checkGuards(target: EditingTarget, submission: Submission): Rejection | undefined {
  const guard = failedGuard(target, submission);
  if (!guard) return undefined;
  const code = `target_${guard}_mismatch`;
  const detail = `The target is at version ${target.version} with hash ${target.hash}, which is not the ${guard} you expected. Check that your edit still fits its text, then send those guards.`;
  return rejection(code, unlocated("precondition_guard", code, detail));
}

function evaluate({ text }: EditingTarget, submission: Submission, admitted: Observation[]): Verdict {
  const runtime = RUNTIMES[runtimeOf(submission)];
  const warnings: Warning[] = [];
  const applied = applyScopes(text, scopesOf(text, submission, admitted), runtime, {
    watch: (step, run) => warnings.push(...stepWarnings(step, run)),
    searchSteps: LIMITS.searchSteps,
  });
  if (!applied.ok) return explainFailure(text, applied, runtime);
  const tooLarge = checkSize(applied.text);
  if (tooLarge) return tooLarge;

  if (applied.text === text) warnings.push(NO_OP_TRANSACTION);
  const shrink = "replacement" in submission && largeShrink(text, applied.text);
  if (shrink) warnings.push(shrink);
  return acceptance(text, applied, boundWarnings(warnings));
}

export function checkSize(text: string): Rejection | undefined {
  const bytes = utf8Length(text);
  if (bytes <= LIMITS.targetBytes) return undefined;
  const detail = `The result would be ${bytes} bytes of UTF-8; a target may have ${LIMITS.targetBytes}. Divide the file.`;
  return rejection("target_too_large", unlocated("transaction_applicability", "target_too_large", detail));
}

function acceptance(before: string, { text, runs }: Applied, warnings: Warning[]): Acceptance {
  const ledger = ledgerOf(runs);
  const groups = runs.flatMap(({ scope: { observation, groupIndex }, steps }): GroupSummary[] => {
    if (!observation || groupIndex === undefined) return [];
    const { observation_id, bundle_ordinal, scope_start, scope_end } = observation;
    return [
      { group_index: groupIndex, observation_id, bundle_ordinal, scope_start, scope_end, change_count: steps.length },
    ];
  });
  return {
    ok: true,
    text,
    hash: sha256(text),
    splices: slicedFrom(before, text, boundSplices(before, stepSplices(before, runs))),
    changes: ledger.map(changeFactOf),
    ledger,
    warnings,
    consumedObservationIds: runs.flatMap(({ scope }) => scope.observation?.observation_id ?? []),
    ...(groups.length > 0 && { groups }),
  };
}
