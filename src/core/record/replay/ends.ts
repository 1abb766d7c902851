import { sha256 } from "../../text/hash.ts";
import { pointerText } from "../../tree/pointer.ts";
import type { PathEvent, Placement, TargetState } from "../../tree/target.ts";
import { canonicalJson } from "../canonical-json.ts";
import { type ReplayFailure, replayFailure } from "./failure.ts";

/** `textHash` is the SHA-256 of the stored text, and `hash` the column beside it. */
export type StoredHead = { version: number; hash: string; textHash: string };

export function checkImport(imported: TargetState, stored: StoredHead): ReplayFailure | undefined {
  if (sha256(imported.text) === imported.hash) return undefined;
  // A file that was never edited may have only its head, and then the damage is to that.
  if (stored.version === 0 && stored.textHash !== stored.hash) return checkHead(imported, stored);
  return replayFailure("replay_hash_mismatch", "The imported text does not have its recorded hash.", 0);
}

export function checkHead(replayed: TargetState, stored: StoredHead): ReplayFailure | undefined {
  const differs = (what: string): ReplayFailure =>
    replayFailure("materialized_state_mismatch", `The stored ${what} differs from the replayed one.`, replayed.version);
  if (stored.version !== replayed.version) return differs("version");
  if (stored.hash !== replayed.hash) return differs("hash");
  return stored.textHash === replayed.hash ? undefined : differs("text");
}

export function checkPointer({ text, version }: TargetState, { pointer }: Placement): ReplayFailure | undefined {
  if (pointer === undefined || pointerText(pointer) === text) return undefined;
  return replayFailure("materialized_state_mismatch", "The stored pointer differs from the replayed one.", version);
}

/** The events must be one unbroken chain from the create to `placement`. They belong to no version, so failures name 0. */
export function checkPathEvents(
  events: PathEvent[],
  placement: Placement,
  expectedCount: number,
): ReplayFailure | undefined {
  const broken = (detail: string): ReplayFailure => replayFailure("replay_evidence_mismatch", detail, 0);
  if (events.length !== expectedCount) return broken(`There are ${events.length} path events, not ${expectedCount}.`);
  let reached: Placement | null = null;
  for (const [index, event] of events.entries()) {
    if (event.event_index !== index || canonicalJson(event.before) !== canonicalJson(reached)) {
      return broken(`Path event ${index} does not follow from the one before it.`);
    }
    reached = event.after;
  }
  if (canonicalJson(reached) === canonicalJson(placement)) return undefined;
  return broken("The path events do not end in the target's path and attributes.");
}
