import { checkHead, checkImport, checkPathEvents, checkPointer } from "../../core/record/replay/ends.ts";
import {
  checkSplices,
  openRecord,
  openSplices,
  type Replayed,
  rerun,
  splicesFailure,
  splicesReachHash,
} from "../../core/record/replay/entry.ts";
import { type ReplayFailure, replayFailure } from "../../core/record/replay/failure.ts";
import type { TargetState } from "../../core/tree/target.ts";
import type { Db } from "../../store/database.ts";
import { loadEntryText, loadReplayPage, type PagedEntry, type ReplayStart } from "../../store/replay.ts";

/** What a request may still spend on replay. Counted, not timed: a Worker's clock stands still while it computes. */
export interface ReplayBudget {
  /** Roughly, characters copied, searched or hashed. */
  work: number;
  pages: number;
}

/** A few seconds of CPU. */
export function replayBudget(): ReplayBudget {
  return { work: 1_500_000_000, pages: 40 };
}

export type Verification =
  | { status: "success" | "incomplete"; reached: TargetState }
  | { status: "failed"; reached: TargetState | undefined; failure: ReplayFailure };

/** What reading and checking one stored character of a record costs, beside one character of the text. */
const RECORD_WEIGHT = 50;

/**
 * Replays from the origin of `start` towards the head that it saw. Later
 * versions are ignored, so that concurrent writers cannot cause a false alarm.
 */
export async function verifyHistory(
  db: Db,
  targetId: string,
  start: ReplayStart,
  budget: ReplayBudget,
): Promise<Verification> {
  let reached = takeOrigin(start);
  if (!reached) {
    const failure = replayFailure("replay_protocol_invalid", "The imported text is missing.", 0);
    return { status: "failed", reached: undefined, failure };
  }
  const failed = (failure: ReplayFailure): Verification => ({ status: "failed", reached, failure });
  const head = { version: start.version, hash: start.hash, textHash: start.text_hash };
  const badStart =
    checkImport(reached, head) ??
    checkPathEvents(start.events, start.placement, start.path_event_count) ??
    checkChunks(start);
  if (badStart) return failed(badStart);
  budget.work -= reached.text.length;

  for (let { entries } = start; entries.length > 0; ) {
    for (const entry of entries) {
      const step = await replayInStages(db, targetId, reached, entry, budget);
      if (!step.ok) return failed(step);
      reached = step.state;
      budget.work -= reached.text.length * (1 + entry.ledger.length / 4);
      if (budget.work <= 0) break;
    }
    if (reached.version >= start.last_logged_version) break;
    if (budget.work <= 0 || budget.pages-- <= 0) {
      // A later keyframe waits its turn: the fault may lie in the record that gives its hash.
      const badKeyframe = checkKeyframes(start, reached.version);
      return badKeyframe ? failed(badKeyframe) : { status: "incomplete", reached };
    }
    entries = await loadReplayPage(db, targetId, reached.version, start.last_logged_version);
  }
  const badEnd =
    checkHead(reached, head) ??
    checkPointer(reached, start.placement) ??
    checkKeyframes(start, Number.POSITIVE_INFINITY) ??
    checkPositions(start);
  return badEnd ? failed(badEnd) : { status: "success", reached };
}

/** Out of `start`, so that the text is freed once the first record has replaced it. */
function takeOrigin(start: ReplayStart): TargetState | undefined {
  const { origin_text: text, origin_version: version, origin_hash: hash } = start;
  start.origin_text = null;
  return text === null || version === null || hash === null ? undefined : { text, version, hash };
}

// In callbacks, so that each stage's input can be freed before the next is loaded.
async function replayInStages(
  db: Db,
  targetId: string,
  state: TargetState,
  entry: PagedEntry,
  budget: ReplayBudget,
): Promise<Replayed> {
  // Splices too large for a page are checked first, while there is one text less to hold.
  const areSound =
    entry.splices === undefined &&
    (await loadEntryText(db, targetId, entry, "splices")
      .then((json) => openSplices(entry, json))
      .then((splices) => splices !== undefined && splicesReachHash(state, entry, splices)));
  const ran = await loadEntryText(db, targetId, entry, "pdcp_content")
    .then((content) => {
      budget.work -= content.length * RECORD_WEIGHT;
      return openRecord(targetId, state, entry, content);
    })
    .then((opened) => (opened.ok ? rerun(state, entry, opened.record) : opened));
  if (!ran.ok || areSound) return ran;
  return entry.splices === undefined
    ? splicesFailure(state, entry)
    : checkSplices(state, ran.state, entry, entry.splices);
}

function checkKeyframes({ damaged_keyframe: version }: ReplayStart, through: number): ReplayFailure | undefined {
  if (version === null || version > through) return undefined;
  const detail = `The keyframe of version ${version} differs from the replayed text.`;
  return replayFailure("materialized_state_mismatch", detail, version);
}

function checkChunks({ damaged_binary: version }: ReplayStart): ReplayFailure | undefined {
  if (version === null) return undefined;
  const detail = `A chunk of version ${version} is missing, or does not have its hash.`;
  return replayFailure("materialized_state_mismatch", detail, version);
}

function checkPositions({ misplaced_changeset: id, version }: ReplayStart): ReplayFailure | undefined {
  if (id === null) return undefined;
  const detail = `The position of changeset ${id}, or what it says of this file, does not fit the history.`;
  return replayFailure("replay_evidence_mismatch", detail, version);
}
