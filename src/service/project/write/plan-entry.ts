import { formatRev } from "../../../core/change/rev.ts";
import { splicesSince, stateAtRev } from "../../../core/change/timeline.ts";
import type { Entry } from "../../../core/edit/entry.ts";
import { planEdits, usesSymbols } from "../../../core/edit/plan-edits.ts";
import { detectEndingStyle } from "../../../core/text/canonical.ts";
import type { Placement } from "../../../core/tree/target.ts";
import type { Target } from "../../commit/state.ts";
import { type Outliner, sourceOf } from "../../outlines.ts";
import type { EntryFailure } from "../entry-failure.ts";
import { unknownRev } from "../entry-failure.ts";
import { alteration, type FileChange } from "./file-change.ts";

export interface Planning {
  changesetId: string;
  strict: boolean;
  outline: Outliner;
}

/** Where the entry leaves a file, and with which attributes. */
export function placementAfter(before: Placement, entry: Entry): Placement {
  const { line_endings = before.line_endings } = entry;
  const placement = {
    ...before,
    path: entry.move_to ?? before.path,
    deleted: entry.delete === true,
    executable: entry.executable ?? (before.executable && !entry.clear_executable),
    line_endings,
  };
  if (line_endings !== "mixed") return { ...placement, export_ending: line_endings === "none" ? "lf" : line_endings };
  const sent = entry.line_endings && entry.content?.includes("\r") ? detectEndingStyle(entry.content) : before;
  return { ...placement, export_ending: sent.export_ending };
}

/** Plans an entry that names an existing file at `rev`. */
export async function planEntry(
  target: Target,
  entry: Entry,
  rev: string,
  planning: Planning,
): Promise<FileChange | EntryFailure[]> {
  const { path, edits, content } = entry;
  const current_rev = formatRev(target.version, target.hash);
  const base = stateAtRev(target, rev);
  if (!base) return [unknownRev(path, current_rev)];
  if (entry.delete && base.version < target.version) {
    const failure_detail =
      "The file has changed since rev. Read it, and delete it at current_rev if it should still go.";
    return [{ path, code: "conflict", failure_detail, current_rev }];
  }

  const outline = edits && usesSymbols(edits) ? await planning.outline({ ...sourceOf(target), ...base }) : undefined;
  const request = { base, strict: planning.strict, ...(content === undefined ? { edits: edits ?? [] } : { content }) };
  const plan = planEdits(target, request, outline);
  if (!plan.ok) return plan.failures.map((failure) => ({ path, ...failure }));

  const splices = edits || content !== undefined ? plan.splices : undefined;
  const change = alteration(planning.changesetId, target, placementAfter(target.placement, entry), splices);
  if ("code" in change) return [change];
  const warnings = [...plan.warnings, ...change.warnings];
  if (!plan.rebased) return { ...change, warnings };
  const merged = target.hasText ? { before: base.text, splices: splicesSince(target, base.version) } : "withheld";
  return { ...change, rebased: true, merged, warnings };
}
