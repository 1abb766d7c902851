import { coarsenSplices, narrowSplice } from "../change/narrow.ts";
import { formatRev } from "../change/rev.ts";
import type { Splice } from "../change/splice.ts";
import { rangeOf, touches } from "../change/splice.ts";
import { stepsSince, type Timeline } from "../change/timeline.ts";
import { largeShrink, type Warning } from "../diagnose/warnings.ts";
import { LIMITS } from "../limits.ts";
import { type Outline, WHOLE_FILE } from "../symbols/symbols.ts";
import { BOM, canonicalText } from "../text/canonical.ts";
import type { TargetState } from "../tree/target.ts";
import type { ProjectEdit } from "./edit.ts";
import { type EditFailure, MAX_FAILURES } from "./edit-failure.ts";
import { dropDanglingCommas } from "./json-commas.ts";
import { headSplices, rebaseEdits } from "./rebase.ts";
import { PARTLY_APPLIED_DETAIL, rebaseRefusal, STRICT_DETAIL, wasApplied } from "./rebase-failure.ts";
import { type ResolvedEdit, resolveEdit } from "./resolve-edit.ts";

/** `base` is the file at the rev that the edits were written against. */
export type EditRequest = { base: TargetState; strict: boolean } & ({ edits: ProjectEdit[] } | { content: string });

type Failed = { ok: false; failures: EditFailure[] };
type Resolution = { ok: true; edits: ResolvedEdit[]; warnings: Warning[] } | Failed;

/** `splices` are of the head text. */
export type EditPlan = { ok: true; splices: Splice[]; rebased: boolean; warnings: Warning[] } | Failed;

/** Whether `planEdits` needs the outline of the text at the rev. */
export function usesSymbols(edits: readonly ProjectEdit[]): boolean {
  return edits.some(({ symbol }) => symbol !== undefined && symbol !== WHOLE_FILE);
}

/** Resolves a file's edits, which have passed `editProblem`, at their rev, and rebases them onto the head. */
export function planEdits(timeline: Timeline, request: EditRequest, outlineAtRev: Outline | undefined): EditPlan {
  const current_rev = formatRev(timeline.version, timeline.hash);
  const { base } = request;
  const resolved =
    "edits" in request
      ? resolveEdits(base.text, request.edits, outlineAtRev)
      : resolveContent(base.text, request.content);
  if (!resolved.ok) return resolved;

  const rebased = base.version < timeline.version;
  const edits = rebaseEdits(resolved.edits, base.text.length, stepsSince(timeline, base.version));
  const failures: EditFailure[] = [];
  // The sender of a whole text cannot leave one hunk out, and would take "already made" to mean all of it.
  const hasNewHunks = "content" in request && !edits.every(wasApplied);
  for (const edit of rebased ? edits : []) {
    const refusal = rebaseRefusal(edit, timeline.text, request.strict);
    if (refusal?.code === "already_applied" && hasNewHunks) refusal.failure_detail = PARTLY_APPLIED_DETAIL;
    if (refusal && failures.push({ edit_index: edit.index, ...refusal, current_rev }) === MAX_FAILURES) break;
  }
  if (rebased && request.strict && edits.length === 0) {
    failures.push({ edit_index: null, code: "conflict", failure_detail: STRICT_DETAIL, current_rev });
  }
  if (failures.length > 0) return failed(failures);
  const splices = coarsenSplices(timeline.text, headSplices(edits, base.text, timeline.text), LIMITS.operations);
  return { ok: true, splices, rebased, warnings: resolved.warnings };
}

function failed(failures: EditFailure[]): Failed {
  return { ok: false, failures: failures.slice(0, MAX_FAILURES) };
}

function resolveContent(text: string, sent: string): Resolution {
  // A model cannot see a BOM, so leaving it out is no request to remove it.
  const content = (text[0] === BOM && sent[0] !== BOM ? BOM : "") + canonicalText(sent);
  const at = text[0] === BOM ? 1 : 0;
  const hunks = narrowSplice(text, { at, removed: text.slice(at), inserted: content.slice(at) });
  const edits = hunks.map((hunk) => ({ index: null, footprints: [rangeOf(hunk)], splices: [hunk] }));
  const shrink = largeShrink(text, content);
  return { ok: true, edits, warnings: shrink ? [shrink] : [] };
}

function resolveEdits(text: string, sent: ProjectEdit[], outline: Outline | undefined): Resolution {
  const edits = sent.map(canonicalEdit);
  const resolved: ResolvedEdit[] = [];
  const failures: EditFailure[] = [];
  for (const [index, edit] of edits.entries()) {
    const outcome = resolveEdit(text, outline, edits, edit, index);
    if (!("code" in outcome)) resolved.push(outcome);
    else if (failures.push({ edit_index: index, ...outcome }) === MAX_FAILURES) break;
  }
  if (failures.length === 0 && outline?.ok && outline.extensionAt === null) {
    const deletions = resolved.filter((_, index) => edits[index]?.delete);
    dropDanglingCommas(text, resolved, deletions);
  }
  failures.push(...overlaps(resolved));
  if (failures.length > 0) return failed(failures.sort((a, b) => (a.edit_index ?? 0) - (b.edit_index ?? 0)));
  const tooLarge = checkInserted(resolved);
  if (tooLarge) return failed([tooLarge]);

  const warnings = resolved.flatMap((edit, index) => warningOf(edits[index], edit) ?? []);
  const narrowed = resolved.map((edit) => ({ ...edit, splices: edit.splices.flatMap((s) => narrowSplice(text, s)) }));
  return { ok: true, edits: narrowed, warnings };
}

/** The applier checks the size too, but `expected_count` can multiply a text past what memory would let it build. */
function checkInserted(edits: ResolvedEdit[]): EditFailure | undefined {
  const units = edits.flatMap((edit) => edit.splices).reduce((sum, { inserted }) => sum + inserted.length, 0);
  if (units <= LIMITS.targetBytes) return undefined;
  const failure_detail = `The edits write at least ${units} bytes of UTF-8; a target may have ${LIMITS.targetBytes}. Divide the file.`;
  return { edit_index: null, code: "target_too_large", failure_detail };
}

function canonicalEdit(edit: ProjectEdit): ProjectEdit {
  const canonical = { ...edit };
  for (const name of ["match", "replace", "symbol", "replace_symbol", "insert_before", "insert_after"] as const) {
    const value = edit[name];
    if (value !== undefined) canonical[name] = canonicalText(value);
  }
  return canonical;
}

function overlaps(edits: ResolvedEdit[]): EditFailure[] {
  const spans = edits.flatMap(({ index, splices }) => splices.map((s) => ({ index: index ?? 0, ...rangeOf(s) })));
  spans.sort((a, b) => a.start - b.start || a.end - b.end);
  const failures = new Map<number, EditFailure>();
  let widest = spans[0];
  for (const span of spans.slice(1)) {
    if (widest && touches(widest, span)) {
      const [other, index] = [Math.min(widest.index, span.index), Math.max(widest.index, span.index)];
      const failure_detail = `It overlaps edit ${other}. All edits see the text at rev: fold the two into one.`;
      failures.set(index, { edit_index: index, code: "edits_overlap", failure_detail, other_edit_index: other });
    }
    if (widest === undefined || span.end > widest.end) widest = span;
  }
  return [...failures.values()];
}

function warningOf(edit: ProjectEdit | undefined, { index, splices, warning }: ResolvedEdit): Warning | undefined {
  const [first] = splices;
  if (first === undefined || warning) return warning;
  if (first.removed === first.inserted) {
    return { code: "no_op_change", detail: `Edit ${index} changes nothing.`, change_id: null };
  }
  const replacesFile = edit?.symbol === WHOLE_FILE && edit.replace_symbol;
  return replacesFile ? largeShrink(first.removed, first.inserted) : undefined;
}
