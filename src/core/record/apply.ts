import { narrowSplice } from "../change/narrow.ts";
import { applySplices, changeOfSequence, type Overwrite, type Splice, shiftSplices } from "../change/splice.ts";
import { sha256 } from "../text/hash.ts";
import { firstOccurrence, type SearchMeter } from "../text/occurrences.ts";
import { codePointLength, type Range } from "../text/offsets.ts";
import { TextBuffer } from "./buffer.ts";
import { hasAdjacencyGuard } from "./operations.ts";
import { type MatchFailure, resolveMatch } from "./resolve-match.ts";
import { resolveSpan, type SpanFailure } from "./resolve-span.ts";
import type { Runtime } from "./runtimes.ts";
import type { Resolution, Scope, ScopedOperation } from "./scopes.ts";

/** A change, resolved in the buffer that it saw. */
export interface AppliedOperation extends Overwrite {
  change: ScopedOperation;
  startPoint: number;
  matchedPoints: number;
  matchedHash: string;
}

/** A scope, with the text it began with and the steps taken in it so far. */
export interface ScopeRun {
  scope: Scope;
  original: string;
  buffer: TextBuffer;
  steps: AppliedOperation[];
  /** Shared by all the scopes of a transaction. */
  meter: SearchMeter;
}

type Cause =
  MatchFailure | SpanFailure | "sequential_match_invalid" | "operation_unsupported" | "search_budget_exceeded";

export interface ApplyFailure {
  ok: false;
  cause: Cause;
  change: ScopedOperation;
  run: ScopeRun;
}

export interface Applied {
  ok: true;
  text: string;
  runs: ScopeRun[];
}

/** What only a fresh submission needs. Replay warns of nothing and has no limit. */
interface Oversight {
  /** Sees each step before it is taken. */
  watch(step: AppliedOperation, run: ScopeRun): void;
  searchSteps: number;
}

/** The one applier. Scopes must be disjoint. */
export function applyScopes(
  text: string,
  scopes: Scope[],
  runtime: Runtime,
  oversight?: Oversight,
): Applied | ApplyFailure {
  const runs: ScopeRun[] = [];
  const meter = { steps: 0 };
  for (const scope of scopes) {
    const original = text.slice(scope.range.start, scope.range.end);
    const run: ScopeRun = { scope, original, buffer: new TextBuffer(original), steps: [], meter };
    for (const change of scope.changes) {
      if (oversight && meter.steps > oversight.searchSteps) {
        return { ok: false, cause: "search_budget_exceeded", change, run };
      }
      const resolved = resolve(run, change, runtime);
      if (!resolved.ok) return { ...resolved, change, run };
      const step = stepOf(run.buffer, change, resolved.range);
      oversight?.watch(step, run);
      run.buffer.replace(step.range, change.replace);
      run.steps.push(step);
    }
    runs.push(run);
  }
  return { ok: true, text: assemble(text, runs), runs };
}

/** What the steps did, as splices of the original text. */
export function stepSplices(text: string, runs: ScopeRun[]): Splice[] {
  return inTextOrder(runs)
    .flatMap(({ scope, original, buffer, steps }) =>
      shiftSplices(changeOfSequence(original, buffer.text, steps), scope.range.start),
    )
    .flatMap((splice) => narrowSplice(text, splice));
}

function inTextOrder(runs: ScopeRun[]): ScopeRun[] {
  return runs.toSorted((a, b) => a.scope.range.start - b.scope.range.start);
}

function supports(runtime: Runtime, change: ScopedOperation): boolean {
  if (change.op === "replace_all") return runtime.replaceAllOps;
  return change.op === "match" || (runtime.spanOps && (runtime.spanContext || !hasAdjacencyGuard(change)));
}

function resolve(
  { scope, original, buffer, meter }: ScopeRun,
  change: ScopedOperation,
  runtime: Runtime,
): Resolution<Cause> {
  if (!supports(runtime, change)) return { ok: false, cause: "operation_unsupported" };
  if (change.op === "replace_all") return { ok: true, range: { start: 0, end: buffer.text.length } };
  if (change.op === "span") {
    return resolveSpan(buffer, change, { origin: scope.origin, observed: scope.observation !== undefined });
  }
  const found = resolveMatch(buffer.text, change, runtime, meter);
  const wasConsumed = !found.ok && found.cause === "match_absent" && firstOccurrence(original, change.match) !== -1;
  return wasConsumed ? { ok: false, cause: "sequential_match_invalid" } : found;
}

function stepOf(buffer: TextBuffer, change: ScopedOperation, range: Range): AppliedOperation {
  const matched = buffer.slice(range.start, range.end);
  const startPoint = buffer.pointOf(range.start);
  return {
    change,
    range,
    inserted: change.replace,
    startPoint,
    matchedPoints: codePointLength(matched),
    matchedHash: sha256(matched),
  };
}

function assemble(text: string, runs: ScopeRun[]): string {
  return applySplices(
    text,
    inTextOrder(runs).map(({ scope, original, buffer }) => ({
      at: scope.range.start,
      removed: original,
      inserted: buffer.text,
    })),
  );
}
