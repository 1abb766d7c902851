import { NEW_KEY_ADVICE } from "../../../core/diagnose/verdict.ts";
import { GUARD_CODES, MAX_FAILURES } from "../../../core/edit/edit-failure.ts";
import { type Failure, failure } from "../../replies.ts";
import { jsonBytes, LIST_BYTES, leadingItems } from "../../reply-size.ts";
import type { EntryFailure } from "../entry-failure.ts";

const DIAGNOSTIC_BYTES = 24 * 1024;
/** This leaves room for the rivals' authors and intents, which are added later. */
const FAILURE_BYTES = 44 * 1024;

/** The first failure speaks for the reply. */
export function rejectionOf(all: EntryFailure[]): Failure {
  const [first] = all;
  if (first === undefined) throw new RangeError("A rejection needs a failure.");
  const edit = typeof first.edit_index === "number" ? `, edit ${first.edit_index}` : "";
  const detail = `${first.path}${edit}: ${first.failure_detail} ${NEW_KEY_ADVICE}`;
  const room = Math.min(FAILURE_BYTES, LIST_BYTES - jsonBytes(detail));
  const failures = leadingItems(described(all.slice(0, MAX_FAILURES)), room);
  return failure("rejected", first.code, detail, { failures });
}

/** Long quotations give way, so that they do not crowd the later failures out of the reply. */
function* described(failures: EntryFailure[]): Generator<object> {
  let bytesLeft = DIAGNOSTIC_BYTES;
  for (const { path, diagnostic, ...fields } of failures) {
    const brief = { validation_stage: stageOf(fields.code), code: fields.code };
    const bytes = diagnostic ? jsonBytes(diagnostic) : 0;
    const fits = bytes <= bytesLeft;
    if (fits) bytesLeft -= bytes;
    const shown = fits ? (diagnostic ?? brief) : { ...brief, note: "Too long to show. Dry-run this edit alone." };
    yield { path, edit_index: null, ...fields, diagnostic: shown };
  }
}

function stageOf(code: string): string {
  if (code === "target_encoding_invalid") return "protocol_validation";
  return GUARD_CODES.includes(code) ? "precondition_guard" : "transaction_applicability";
}
