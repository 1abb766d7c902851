import type { TextBuffer } from "./buffer.ts";
import type { SpanOperation } from "./operations.ts";
import type { Resolution } from "./scopes.ts";

export type SpanCheck = "expected_text" | "expected_before" | "expected_after";

export type SpanFailure =
  "span_out_of_bounds" | "OPERATION_OUTSIDE_OBSERVED_SCOPE" | "OBSERVED_INSERTION_GUARDS_REQUIRED" | SpanCheck;

/** `origin` is the code-point offset by which spans know the buffer's start. */
export function resolveSpan(
  buffer: TextBuffer,
  operation: SpanOperation,
  { origin, observed }: { origin: number; observed: boolean },
): Resolution<SpanFailure> {
  const refuse = (cause: SpanFailure): Resolution<SpanFailure> => ({ ok: false, cause });
  const { expected_text, expected_before = "", expected_after = "" } = operation;
  if (operation.start < 0 || operation.end < operation.start) return refuse("span_out_of_bounds");
  const [first, last, length] = [operation.start - origin, operation.end - origin, buffer.points];
  if (first < 0 || last > length) return refuse(observed ? "OPERATION_OUTSIDE_OBSERVED_SCOPE" : "span_out_of_bounds");
  if (observed && first === last) {
    if (first === 0 || last === length) return refuse("OPERATION_OUTSIDE_OBSERVED_SCOPE");
    if (!expected_before || !expected_after) return refuse("OBSERVED_INSERTION_GUARDS_REQUIRED");
  }

  const [start, end] = [buffer.offsetOf(first), buffer.offsetOf(last)];
  if (buffer.slice(start, end) !== expected_text) return refuse("expected_text");
  if (buffer.slice(start - expected_before.length, start) !== expected_before) return refuse("expected_before");
  if (buffer.slice(end, end + expected_after.length) !== expected_after) return refuse("expected_after");
  return { ok: true, range: { start, end } };
}
