import { canonicalText } from "../text/canonical.ts";
import { advanceCodePoints, type Range } from "../text/offsets.ts";
import type { Observation } from "./observation.ts";
import { changeIdOf, type Operation } from "./operations.ts";
import type { Submission } from "./submission.ts";

type WholeReplacement = { op: "replace_all"; replace: string; rationale?: undefined; risk?: undefined };

/** An operation of any format, with canonical text and its final id. */
export type ScopedOperation = (Operation | WholeReplacement) & { change_id: string };

/** Where in its buffer an operation applies, or why it does not. */
export type Resolution<Cause> = { ok: true; range: Range } | { ok: false; cause: Cause };

/** A stretch of the target, and the changes that see nothing else. Every format lowers to a list of these. */
export interface Scope {
  range: Range;
  /** The code-point offset by which its spans know its start: 0, unless they are absolute. */
  origin: number;
  changes: ScopedOperation[];
  observation?: Observation;
  groupIndex?: number;
}

/** The observations that a submission names, in its order and in canonical spelling. */
export function namedObservationIds(submission: Submission): string[] {
  if ("groups" in submission) return submission.groups.map((group) => group.observation_id.toLowerCase());
  const id = "operations" in submission ? submission.observation_id : undefined;
  return id === undefined ? [] : [id.toLowerCase()];
}

export function observedRange(text: string, { scope_start, scope_end }: Observation): Range {
  const start = advanceCodePoints(text, 0, scope_start);
  return { start, end: advanceCodePoints(text, start, scope_end - scope_start) };
}

/** `observations` are the rows for `namedObservationIds`, in that order. */
export function scopesOf(text: string, submission: Submission, observations: Observation[]): Scope[] {
  if ("groups" in submission) {
    return observations.map((observation, groupIndex) => ({
      range: observedRange(text, observation),
      origin: 0,
      changes: changesOf(submission.groups[groupIndex]?.operations ?? [], `g${groupIndex}:`),
      observation,
      groupIndex,
    }));
  }
  const whole = { range: { start: 0, end: text.length }, origin: 0 };
  if ("replacement" in submission) {
    const replace = canonicalText(submission.replacement);
    return [{ ...whole, changes: [{ op: "replace_all", replace, change_id: changeIdOf({}, 0) }] }];
  }
  if ("edits" in submission) {
    return [{ ...whole, changes: changesOf(submission.edits.map((edit) => ({ ...edit, op: "match" }))) }];
  }
  const changes = changesOf(submission.operations);
  const [observation] = observations;
  if (!observation) return [{ ...whole, changes }];
  return [{ range: observedRange(text, observation), origin: observation.scope_start, changes, observation }];
}

function changesOf(operations: Operation[], idPrefix = ""): ScopedOperation[] {
  return operations.map((operation, index) => ({
    ...withCanonicalText(operation),
    change_id: idPrefix + changeIdOf(operation, index),
  }));
}

function withCanonicalText(operation: Operation): Operation {
  const optional = (text: string | undefined): string | undefined => text && canonicalText(text);
  const replace = canonicalText(operation.replace);
  if (operation.op === "match") {
    return {
      ...operation,
      replace,
      match: canonicalText(operation.match),
      anchor_before: optional(operation.anchor_before),
      anchor_after: optional(operation.anchor_after),
    };
  }
  return {
    ...operation,
    replace,
    expected_text: canonicalText(operation.expected_text),
    expected_before: optional(operation.expected_before),
    expected_after: optional(operation.expected_after),
  };
}
