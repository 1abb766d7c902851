import { formatRev } from "../../core/change/rev.ts";
import type { Target } from "../commit/state.ts";
import type { Outcome } from "../replies.ts";

/** Why one entry of a call failed. */
export interface EntryFailure {
  path: string;
  code: string;
  failure_detail: string;
  [field: string]: unknown;
}

/** A step that can fail one entry. */
export type EntryOutcome<Fields extends object> = Outcome<Fields, EntryFailure>;

export function unknownRev({ placement, version, hash, onBranch }: Target): EntryFailure {
  const advice = onBranch
    ? "If main gave it after this branch's base, first use the action update of patchdiff_branch."
    : "Use a rev exactly as a reply gave it for this path.";
  const failure_detail = `This file never had that rev. ${advice}`;
  return { path: placement.path, code: "unknown_rev", failure_detail, current_rev: formatRev(version, hash) };
}
