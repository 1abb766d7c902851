import type { ScopeRun } from "../record/apply.ts";
import type { SpanOperation } from "../record/operations.ts";
import type { SpanCheck } from "../record/resolve-span.ts";
import { scanOccurrences } from "../text/occurrences.ts";
import { advanceCodePoints, codePointLength, headOf, type Range } from "../text/offsets.ts";
import { located, type View } from "./diagnostics.ts";
import type { Diagnosis } from "./verdict.ts";

const ACTUAL_POINTS = 2000;

export function explainSpan(view: View, operation: SpanOperation, cause: string, run: ScopeRun): Diagnosis {
  const { buffer, scope } = run;
  const range = {
    start: buffer.offsetOf(operation.start - scope.origin),
    end: buffer.offsetOf(operation.end - scope.origin),
  };
  const check = isCheck(cause) ? cause : undefined;
  const actual = textUnder(buffer.text, range, operation, check ?? "expected_text");
  const actual_text = headOf(actual, ACTUAL_POINTS);
  const detail = check ? mismatchDetail(operation, check, range, run) : boundsDetail(operation, cause, run);
  const place = { at: view.within.start + range.start, within: view.within };
  return located(view.text, place, check ? "span_expected_text_mismatch" : cause, detail, {
    ...(check && { check }),
    actual_text,
    ...(actual_text !== actual && { actual_text_truncated: true }),
    buffer_length: buffer.points,
  });
}

function isCheck(cause: string): cause is SpanCheck {
  return cause === "expected_text" || cause === "expected_before" || cause === "expected_after";
}

function textUnder(text: string, { start, end }: Range, operation: SpanOperation, check: SpanCheck): string {
  if (check === "expected_text") return text.slice(start, end);
  const points = codePointLength(operation[check] ?? "");
  if (check === "expected_before") return text.slice(advanceCodePoints(text, start, -points), start);
  return text.slice(end, advanceCodePoints(text, end, points));
}

function boundsDetail({ start, end }: SpanOperation, cause: string, { scope, buffer }: ScopeRun): string {
  if (cause === "OBSERVED_INSERTION_GUARDS_REQUIRED") {
    return "An insertion in an observed scope needs expected_before and expected_after: the text on each side, which failure_context shows.";
  }
  const bounds = `${scope.origin} <= start <= end <= ${scope.origin + buffer.points}`;
  const edges = scope.observation ? " To add text at the scope's edge, replace the text there." : "";
  return `The span [${start}, ${end}) is out of bounds: it needs ${bounds}, in code points after earlier operations.${edges}`;
}

function mismatchDetail(operation: SpanOperation, check: SpanCheck, range: Range, run: ScopeRun): string {
  const mismatch = `${check} differs from the text there, which actual_text shows.`;
  const { expected_before = "", expected_text, expected_after = "" } = operation;
  const copy = nearestCopy(run.buffer.text, expected_before + expected_text + expected_after, range.start);
  if (copy === undefined)
    return `${mismatch} Correct it or the offsets, which count code points after earlier operations.`;
  const start = run.scope.origin + run.buffer.pointOf(copy + expected_before.length);
  return `${mismatch} The nearest span that fits is [${start}, ${start + codePointLength(expected_text)}); send that if it is the one you mean.`;
}

function nearestCopy(text: string, needle: string, offset: number): number | undefined {
  if (needle === "") return undefined;
  let nearest: number | undefined;
  scanOccurrences(text, needle, (start) => {
    if (nearest === undefined || Math.abs(start - offset) < Math.abs(nearest - offset)) nearest = start;
    return start < offset;
  });
  return nearest;
}
