import type { Verdict } from "../../../src/core/diagnose/verdict.ts";
import { judge } from "../../../src/core/judge/judge.ts";
import type { Observation } from "../../../src/core/record/observation.ts";
import type { Operation } from "../../../src/core/record/operations.ts";
import type { Submission } from "../../../src/core/record/submission.ts";
import type { DocumentSymbol, Outline } from "../../../src/core/symbols/symbols.ts";
import { sha256 } from "../../../src/core/text/hash.ts";

export const targetOf = (text: string, version = 3) => ({
  id: "target-a",
  text,
  version,
  hash: sha256(text),
  editingCycleId: "cycle-a",
});

export const match = (match: string, replace: string, more = {}): Operation => ({
  op: "match",
  match,
  replace,
  ...more,
});

export const span = (start: number, end: number, expected_text: string, replace: string, more = {}): Operation => ({
  op: "span",
  start,
  end,
  expected_text,
  replace,
  ...more,
});

export const submissionOf = (payload: object) =>
  ({ target_file_id: "target-a", intent: "Test", expected_target_version: 3, ...payload }) as Submission;

export const judged = (text: string, payload: object, context = {}) =>
  judge(targetOf(text), submissionOf(payload), { parentIsRejectedAttempt: false, observations: [], ...context });

export const run = (text: string, ...operations: Operation[]) => judged(text, { operations }).verdict;

export function accepted(verdict: Verdict) {
  if (!verdict.ok) throw new Error(verdict.failure_detail);
  return verdict;
}

export function rejected(verdict: Verdict) {
  if (verdict.ok) throw new Error("Expected a rejection.");
  return verdict;
}

export const symbolOf = (name: string, parent: string | null = null, more = {}): DocumentSymbol => ({
  name,
  kind: "function",
  parent,
  signature: "",
  start: 0,
  end: 1,
  commentStart: 0,
  ...more,
});

export const outlineOf = (symbols: DocumentSymbol[]): Outline => ({
  ok: true,
  language: "python",
  symbols,
  syntaxErrorAt: null,
});

/** Scope `a` is code points [11, 25) and scope `b` is [26, 40). */
export const SOURCE = "# 😀 secret\ndef a(): x = 1\ndef b(): x = 1\n# tail\n";

const SYMBOLS = [symbolOf("a", null, { start: 12, end: 26 }), symbolOf("b", null, { start: 27, end: 41 })];

export const OUTLINE = outlineOf(SYMBOLS);

export const observationsOf = (changes: Partial<Observation> = {}): Observation[] =>
  SYMBOLS.map(({ name, kind, start, end }, ordinal) => ({
    observation_id: `obs-${name}`,
    target_file_id: "target-a",
    editing_cycle_id: "cycle-a",
    target_version: 3,
    target_hash: sha256(SOURCE),
    symbol_name: name,
    symbol_kind: kind,
    symbol_parent: null,
    scope_start: start - 1,
    scope_end: end - 1,
    scope_hash: sha256(SOURCE.slice(start, end)),
    engine_version: "1",
    language: "python",
    observation_bundle_id: "bundle-a",
    bundle_ordinal: ordinal,
    consumed_by_log_id: null,
    ...changes,
  }));

export const group = (observation_id: string, ...operations: Operation[]) => ({ observation_id, operations });
