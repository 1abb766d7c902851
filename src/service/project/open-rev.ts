import { formatRev, parseRev } from "../../core/change/rev.ts";
import { stateAtVersion } from "../../core/change/timeline.ts";
import type { TargetState } from "../../core/tree/target.ts";
import { isDatabaseError } from "../../store/errors.ts";
import type { Caller } from "../caller.ts";
import { load, type Target } from "../commit/state.ts";
import { versionWithheld } from "../failures.ts";
import { type EntryFailure, unknownRev } from "./entry-failure.ts";

export type OpenedRev = { ok: true; state: TargetState } | { ok: false; failure: EntryFailure };

/** The file at a rev, or as it is without one. Versions never change, so one beyond its steps is loaded apart. */
export async function openRev(caller: Caller, target: Target, rev: string | undefined): Promise<OpenedRev> {
  if (rev === undefined) return { ok: true, state: target };
  const { path } = target.placement;
  const current_rev = formatRev(target.version, target.hash);
  try {
    const state = await stateAt(caller, target, parseRev(rev)?.version);
    if (state && formatRev(state.version, state.hash) === rev) return { ok: true, state };
    return { ok: false, failure: unknownRev(path, current_rev) };
  } catch (error) {
    if (!isDatabaseError(error, "version_withheld")) throw error;
    const { code, failure_detail } = versionWithheld();
    return { ok: false, failure: { path, code, failure_detail, current_rev } };
  }
}

async function stateAt(caller: Caller, target: Target, version: number | undefined): Promise<TargetState | undefined> {
  if (version === undefined || version > target.version) return undefined;
  if (target.version - version <= target.steps.length) return stateAtVersion(target, version);
  return (await load(caller, { targets: [{ id: target.id, version }] })).targets[0];
}
