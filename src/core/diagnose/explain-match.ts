import type { ScopeRun } from "../record/apply.ts";
import { TextBuffer } from "../record/buffer.ts";
import type { MatchOperation } from "../record/operations.ts";
import { selectCopies } from "../record/resolve-match.ts";
import type { Runtime } from "../record/runtimes.ts";
import { countCopies, firstOccurrence } from "../text/occurrences.ts";
import { shiftRange } from "../text/offsets.ts";
import { absentDiagnostic, candidatesDiagnostic, MAX_CANDIDATES, type View } from "./diagnostics.ts";
import type { Diagnosis } from "./verdict.ts";

export function explainSequential(view: View, match: string, run: ScopeRun): Diagnosis {
  const { diagnostic } = absentDiagnostic(view.text, match, view.within);
  const consumer = lastToConsume(run, match);
  return {
    detail: `The match was there at first, but ${JSON.stringify(consumer)} changed it. Each operation sees the result of those before it: match the new text, or merge the two.`,
    diagnostic: { ...diagnostic, code: "sequential_match_invalid", consumed_by_change_id: consumer },
  };
}

// The last, since an earlier step may have rewritten a copy and kept it.
function lastToConsume({ original, steps }: ScopeRun, match: string): string | null {
  const buffer = new TextBuffer(original);
  let consumer: string | null = null;
  for (const { range, change } of steps) {
    const reached = buffer.slice(range.start - match.length + 1, range.end + match.length - 1);
    if (firstOccurrence(reached, match) !== -1) consumer = change.change_id;
    buffer.replace(range, change.replace);
  }
  return consumer;
}

export function explainChoice(view: View, operation: MatchOperation, code: string, runtime: Runtime): Diagnosis {
  const { match } = operation;
  const text = view.text.slice(view.within.start, view.within.end);
  const count = countCopies(text, match);
  const survivors = selectCopies(text, operation, runtime, MAX_CANDIDATES);
  const listed = survivors.length > 0 ? survivors : selectCopies(text, { match }, runtime, MAX_CANDIDATES);
  const placed = listed.map((copy) => ({ ...copy, ...shiftRange(copy, view.within.start) }));
  const diagnosis = candidatesDiagnostic(view.text, code, placed, count, view.within);
  if (code === "match_ambiguous") return diagnosis;

  const fault =
    survivors.length > 0
      ? `${anchorNames(operation)} left several copies, since an anchor may lie at any distance.`
      : failedSelector(text, operation, count, runtime);
  return { ...diagnosis, detail: `${fault} ${diagnosis.detail}` };
}

function anchorNames(operation: MatchOperation): string {
  return (["anchor_before", "anchor_after"] as const).filter((name) => operation[name]).join(" and ");
}

function failedSelector(text: string, operation: MatchOperation, count: number, runtime: Runtime): string {
  const { match, occurrence_index } = operation;
  if (occurrence_index !== undefined && occurrence_index > count) {
    return `occurrence_index ${occurrence_index} is past the last copy.`;
  }
  const copy = occurrence_index === undefined ? "any copy" : `copy ${occurrence_index}`;
  for (const side of ["before", "after"] as const) {
    const name = `anchor_${side}` as const;
    const alone = selectCopies(text, { match, occurrence_index, [name]: operation[name] }, runtime, 1);
    if (alone.length === 0) return `${name} does not occur ${side} ${copy}: correct or drop it.`;
  }
  return "No copy lies between anchor_before and anchor_after: correct or drop one.";
}
