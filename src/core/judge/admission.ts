import { type Rejection, rejection, unlocated } from "../diagnose/verdict.ts";
import { type EditingTarget, failedGuard } from "../record/guards.ts";
import type { Observation } from "../record/observation.ts";
import { namedObservationIds, observedRange } from "../record/scopes.ts";
import type { BatchPayload, Envelope, Submission } from "../record/submission.ts";
import { type Outline, WHOLE_FILE } from "../symbols/symbols.ts";
import { sha256 } from "../text/hash.ts";

const CAUSES = {
  UNKNOWN_OBSERVATION_ID: "This target has no observation with that id.",
  OBSERVATION_CYCLE_MISMATCH: "A save closed the editing cycle of this observation.",
  OBSERVATION_ALREADY_CONSUMED: "An accepted transaction already used this observation.",
  STALE_OBSERVATION_VERSION: "The target has changed since this observation.",
  OBSERVED_SCOPE_DRIFT: "The observed symbol no longer has that name, kind, place or text.",
  BUNDLE_NOT_FOUND: "There is no bundle with that id.",
  BUNDLE_TARGET_MISMATCH: "This bundle was observed on another target.",
  BUNDLE_CYCLE_MISMATCH: "A save closed the editing cycle of this bundle.",
  BUNDLE_ALREADY_CONSUMED: "An accepted transaction already used a scope of this bundle.",
  BUNDLE_VERSION_MISMATCH: "The target is not at the version of this bundle and its guards.",
  BUNDLE_HASH_MISMATCH: "The target does not have the hash of this bundle and its guards.",
};

type Code = keyof typeof CAUSES;

type Admission = { ok: true; admitted: Observation[] } | Rejection;

function refuse(code: Code, fields?: object): Rejection {
  const detail = `${CAUSES[code]} Observe again, and use the ids and guards that come back.`;
  return rejection("context_invalid", unlocated("precondition_guard", code, detail, fields));
}

function refuseGroup(detail: string, fields: object): Rejection {
  return rejection("context_invalid", unlocated("precondition_guard", "BATCH_GROUP_INVALID", detail, fields));
}

/** The observation, if it is this target's and may still be paged or edited. Drift is checked apart, since it needs a parse. */
export function openObservation(
  target: EditingTarget,
  targetId: string,
  observation: Observation | undefined,
): { ok: true; observation: Observation } | Rejection {
  if (observation?.target_file_id !== targetId.toLowerCase()) return refuse("UNKNOWN_OBSERVATION_ID");
  const code = expiry(target, observation);
  return code ? refuse(code) : { ok: true, observation };
}

function expiry(target: EditingTarget, observation: Observation): Code | undefined {
  if (observation.editing_cycle_id !== target.editingCycleId) return "OBSERVATION_CYCLE_MISMATCH";
  if (observation.consumed_by_log_id !== null) return "OBSERVATION_ALREADY_CONSUMED";
  const current = observation.target_version === target.version && observation.target_hash === target.hash;
  return current ? undefined : "STALE_OBSERVATION_VERSION";
}

/** The observations that a submission names, in its order, if they pass every check but drift. */
export function admit(target: EditingTarget, submission: Submission, rows: Observation[]): Admission {
  if ("groups" in submission) return admitBundle(target, submission, rows);
  const [id] = namedObservationIds(submission);
  if (id === undefined) return { ok: true, admitted: [] };
  const row = rows.find((each) => each.observation_id === id);
  const opened = openObservation(target, submission.target_file_id, row);
  return opened.ok ? { ok: true, admitted: [opened.observation] } : opened;
}

function admitBundle(target: EditingTarget, batch: Envelope & BatchPayload, rows: Observation[]): Admission {
  const guard = failedGuard(target, batch);
  if (guard) return refuse(guard === "version" ? "BUNDLE_VERSION_MISMATCH" : "BUNDLE_HASH_MISMATCH");

  const members = rows.filter((row) => row.observation_bundle_id === batch.observation_bundle_id.toLowerCase());
  const named = namedObservationIds(batch).map((id) => members.find((row) => row.observation_id === id));
  const targetId = batch.target_file_id.toLowerCase();
  if (members.length === 0) return refuse("BUNDLE_NOT_FOUND");
  if (members.some((row) => row.target_file_id !== targetId)) return refuse("BUNDLE_TARGET_MISMATCH");
  if (members.some((row) => row.editing_cycle_id !== target.editingCycleId)) return refuse("BUNDLE_CYCLE_MISMATCH");
  const spent = named.findIndex((row) => row?.consumed_by_log_id);
  if (spent !== -1) {
    return refuse("BUNDLE_ALREADY_CONSUMED", { group_index: spent, observation_id: named[spent]?.observation_id });
  }
  if (members.some((row) => row.target_version !== target.version)) return refuse("BUNDLE_VERSION_MISMATCH");
  if (members.some((row) => row.target_hash !== target.hash)) return refuse("BUNDLE_HASH_MISMATCH");

  const admitted: Observation[] = [];
  for (const [group_index, observation] of named.entries()) {
    if (!observation) {
      const detail = `Group ${group_index} names no scope of this bundle. Use an observation_id that came with it.`;
      return refuseGroup(detail, { group_index, underlying_code: "UNKNOWN_OBSERVATION_ID" });
    }
    if (admitted.includes(observation)) {
      const detail = `Group ${group_index} repeats an earlier group's scope. Put their operations in one group.`;
      const { observation_id } = observation;
      return refuseGroup(detail, { group_index, observation_id, underlying_code: "BUNDLE_SCOPE_DUPLICATE" });
    }
    admitted.push(observation);
  }
  return { ok: true, admitted };
}

export function isWholeFile(observation: Observation): boolean {
  return observation.symbol_name === WHOLE_FILE && observation.symbol_kind === "file";
}

export function checkScopeDrift(
  text: string,
  observation: Observation,
  outline: Outline | undefined,
): Rejection | undefined {
  return isIntact(text, observation, outline) ? undefined : refuse("OBSERVED_SCOPE_DRIFT");
}

export function checkDrift(
  target: EditingTarget,
  submission: Submission,
  admitted: Observation[],
  outline: Outline | undefined,
): Rejection | undefined {
  const drifted = admitted.find((observation) => !isIntact(target.text, observation, outline));
  if (!drifted) return undefined;
  if (!("groups" in submission)) return refuse("OBSERVED_SCOPE_DRIFT");
  return refuseGroup(`${CAUSES.OBSERVED_SCOPE_DRIFT} Observe again.`, {
    group_index: admitted.indexOf(drifted),
    observation_id: drifted.observation_id,
    underlying_code: "OBSERVED_SCOPE_DRIFT",
  });
}

function isIntact(text: string, observation: Observation, outline: Outline | undefined): boolean {
  const { start, end } = observedRange(text, observation);
  if (sha256(text.slice(start, end)) !== observation.scope_hash) return false;
  if (isWholeFile(observation)) return start === 0 && end === text.length;
  if (!outline) throw new Error("Checking a symbol for drift needs the text's outline.");
  return (
    outline.ok &&
    outline.symbols.some(
      (symbol) =>
        symbol.start === start &&
        symbol.end === end &&
        symbol.name === observation.symbol_name &&
        symbol.kind === observation.symbol_kind &&
        symbol.parent === observation.symbol_parent,
    )
  );
}
