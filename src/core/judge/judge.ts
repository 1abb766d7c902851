import type { Splice } from "../change/splice.ts";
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
import { type Applied, applyScopes } from "../record/apply.ts";
import { changeFactOf, ledgerOf } from "../record/facts.ts";
import { type EditingTarget, failedGuard } from "../record/guards.ts";
import type { Observation } from "../record/observation.ts";
import { stepSplices } from "../record/operation-splices.ts";
import { recordOf, runtimeOf, SPAN_VERSIONS, type StoredRecord } from "../record/record.ts";
import { RUNTIMES, type Runtime } from "../record/runtimes.ts";
import { changesOf, type Scope, scopesOf, wholeText } from "../record/scopes.ts";
import { boundSplices, type SpanRecord, spanRecord } from "../record/span-operations.ts";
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
  const admitted =
    checkEncoding(submission) ?? checkParent(submission, context) ?? admit(target, submission, context.observations);
  if (!Array.isArray(admitted)) return unevaluated(target, submission, admitted);

  const refused = checkDrift(target, submission, admitted, context.outline) ?? checkGuards(target, submission);
  if (refused) return unevaluated(target, submission, refused);
  return {
    record: recordOf(submission, target.editingCycleId, admitted),
    verdict: evaluate(target, submission, admitted),
  };
}

/** Whether `judge` may get as far as comparing a scope with fresh discovery. */
export function needsOutline(target: EditingTarget, submission: Submission, observations: Observation[]): boolean {
  const admitted = admit(target, submission, observations);
  return Array.isArray(admitted) && !admitted.every(isWholeFile);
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
  const applied = applyFresh(text, scopesOf(text, submission, admitted), RUNTIMES[runtimeOf(submission)]);
  if (!applied.ok) return applied;
  const shrink = "replacement" in submission && largeShrink(text, applied.text);
  return acceptance(text, applied, shrink ? [...applied.warnings, shrink] : applied.warnings);
}

/** A project commit's change to one file, as the applier ran it. */
export interface AcceptedChange extends Omit<SpanRecord, "operations"> {
  ok: true;
  text: string;
  hash: string;
  warnings: Warning[];
}

/** Runs a change as the spans that replay will meet, so that the project tools have no applier of their own. */
export function judgeChange(before: string, change: readonly Splice[]): AcceptedChange | Rejection {
  const { operations, ...stored } = spanRecord(before, change);
  const applied = applyFresh(before, wholeText(before, changesOf(operations)), RUNTIMES[SPAN_VERSIONS.runtime_version]);
  if (!applied.ok) return applied;
  const { text, warnings } = applied;
  return { ok: true, text, hash: sha256(text), warnings, ...stored };
}

/** The applier, with the limits and warnings that replay does without. */
function applyFresh(text: string, scopes: Scope[], runtime: Runtime): (Applied & { warnings: Warning[] }) | Rejection {
  const warnings: Warning[] = [];
  const applied = applyScopes(text, scopes, runtime, {
    watch: (step, run) => warnings.push(...stepWarnings(step, run)),
    searchSteps: LIMITS.searchSteps,
  });
  if (!applied.ok) return explainFailure(text, applied, runtime);

  const bytes = utf8Length(applied.text);
  if (bytes > LIMITS.targetBytes) {
    const detail = `The result would be ${bytes} bytes of UTF-8; a target may have ${LIMITS.targetBytes}. Divide the file.`;
    return rejection("target_too_large", unlocated("transaction_applicability", "target_too_large", detail));
  }
  if (applied.text === text) warnings.push(NO_OP_TRANSACTION);
  return { ...applied, warnings: boundWarnings(warnings) };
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
    splices: boundSplices(before, stepSplices(before, runs)),
    changes: ledger.map(changeFactOf),
    ledger,
    warnings,
    consumedObservationIds: runs.flatMap(({ scope }) => scope.observation?.observation_id ?? []),
    ...(groups.length > 0 && { groups }),
  };
}
