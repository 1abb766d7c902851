import type { ApplyFailure } from "../record/apply.ts";
import type { Runtime } from "../record/runtimes.ts";
import { absentDiagnostic, type View } from "./diagnostics.ts";
import { explainChoice, explainSequential } from "./explain-match.ts";
import { explainSpan } from "./explain-span.ts";
import { type Diagnosis, type FailureContext, type Rejection, rejection, unlocated } from "./verdict.ts";

const SCOPE_CODES = ["OPERATION_OUTSIDE_OBSERVED_SCOPE", "OBSERVED_INSERTION_GUARDS_REQUIRED"];
const OUTSIDE_CODES = ["OPERATION_OUTSIDE_OBSERVED_SCOPE", "span_out_of_bounds"];

/** Turns the applier's bare failure into a rejection that is enough to correct the call. */
export function explainFailure(text: string, failure: ApplyFailure, runtime: Runtime): Rejection {
  const { scope, buffer } = failure.run;
  const lead = scope.origin === 0 ? "" : text.slice(0, scope.range.start);
  const view = { text: lead + buffer.text, within: { start: lead.length, end: lead.length + buffer.text.length } };
  const { detail, diagnostic } = diagnose(view, failure, runtime);
  diagnostic.failure_context.buffer_stage = bufferStage(failure);

  const changeId = failure.change.change_id;
  const told = `Operation ${JSON.stringify(changeId)} failed${scope.observation ? " in its observed scope" : ""}. ${detail}`;
  const { code } = diagnostic;
  if (scope.groupIndex === undefined) {
    return rejection(SCOPE_CODES.includes(code) ? "context_invalid" : code, { detail: told, diagnostic }, changeId);
  }
  const batch = {
    ...diagnostic,
    code: OUTSIDE_CODES.includes(code) ? "BATCH_OPERATION_OUTSIDE_SCOPE" : "BATCH_OPERATION_REJECTED",
    group_index: scope.groupIndex,
    observation_id: scope.observation?.observation_id,
    underlying_code: code,
  };
  const advice = "Offsets and lines count from the scope's start, and the bundle is still usable.";
  return rejection("context_invalid", { detail: `${told} ${advice}`, diagnostic: batch }, changeId);
}

function diagnose(view: View, { cause, change, run }: ApplyFailure, runtime: Runtime): Diagnosis {
  if (cause === "operation_unsupported" || change.op === "replace_all") {
    throw new Error(`A fresh ${change.op} operation was given a runtime that lacks it.`);
  }
  if (cause === "search_budget_exceeded") {
    const detail =
      "The matches before it took all the searching that one transaction may do, since this text is very repetitive. Send spans, or fewer operations at a time.";
    return unlocated("transaction_applicability", cause, detail);
  }
  if (change.op === "span") return explainSpan(view, change, cause, run);
  if (cause === "match_absent") return absentDiagnostic(view.text, change.match, view.within);
  if (cause === "sequential_match_invalid") return explainSequential(view, change.match, run);
  return explainChoice(view, change, cause, runtime);
}

function bufferStage({ run }: ApplyFailure): FailureContext["buffer_stage"] {
  const stage = run.steps.length === 0 ? "original" : "intermediate_buffer";
  return run.scope.groupIndex === undefined ? stage : `scope_local_${stage}`;
}
