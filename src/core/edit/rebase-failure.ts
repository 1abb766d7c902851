import { lineCounter, lineEnd, lineStart } from "../text/lines.ts";
import { advanceCodePoints, headOf, type Range } from "../text/offsets.ts";
import type { EditRefusal } from "./edit-failure.ts";
import { findCopies, listCopies } from "./locate-match.ts";
import type { RebasedEdit } from "./rebase.ts";

const REGION_CHARS = 1000;
const MARGIN_CHARS = 120;

export const STRICT_DETAIL = "The file has changed since rev, and strict is set. Read it again, or drop strict.";

export const PARTLY_APPLIED_DETAIL =
  "Only a part of this content's changes was already made since rev. Read the file, and make the rest against current_rev.";

export function wasApplied({ moving }: RebasedEdit): boolean {
  return moving.length > 0 && moving.every((splice) => splice.appliedBy !== undefined);
}

/** Why an edit of an older rev cannot land on the head text. */
export function rebaseRefusal(edit: RebasedEdit, head: string, strict: boolean): EditRefusal | undefined {
  const { moving, touch, counted, footprints } = edit;
  if (wasApplied(edit)) {
    const failure_detail =
      "This very change was already made since rev. Leave it out, and send any others against current_rev.";
    return { code: "already_applied", failure_detail, changeset_id: moving[0]?.appliedBy };
  }
  if (touch) {
    const failure_detail =
      "This text was changed since rev. current_text shows it now: redo the edit against current_rev.";
    return { code: "conflict", failure_detail, changeset_id: touch.changesetId, ...quoteRegion(head, touch.region) };
  }
  if (strict) {
    return { code: "conflict", failure_detail: STRICT_DETAIL, ...(footprints[0] && quoteRegion(head, footprints[0])) };
  }
  if (counted === undefined) return undefined;
  const found = findCopies(head, counted.match, counted.filter);
  if (found.count === counted.expected) return undefined;
  const advice = `expected_count ${counted.expected} held at rev, but the current text has ${found.count}. Check them, then resend against current_rev.`;
  return listCopies(head, counted.match, "count_mismatch", found, advice);
}

/** The region's whole lines, unless they are very long. */
function quoteRegion(text: string, region: Range): Partial<EditRefusal> {
  const lastLineEnd = lineEnd(text, Math.max(region.start, region.end - 1));
  const start = Math.max(lineStart(text, region.start), advanceCodePoints(text, region.start, -MARGIN_CHARS));
  const end = Math.min(lastLineEnd, advanceCodePoints(text, region.end, MARGIN_CHARS));
  const whole = text.slice(start, end);
  const current_text = headOf(whole, REGION_CHARS);
  return {
    current_text,
    current_line: lineCounter(text)(start),
    ...(current_text !== whole && { current_text_truncated: true }),
  };
}
