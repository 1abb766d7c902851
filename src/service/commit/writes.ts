import type { Splice } from "../../core/change/splice.ts";
import type { Judgement } from "../../core/judge/judge.ts";
import { sha256 } from "../../core/text/hash.ts";
import { countLines } from "../../core/text/lines.ts";
import { runningMeasure, utf8Length } from "../../core/text/offsets.ts";
import type { Placement } from "../../core/tree/target.ts";
import type { FileWrite, LogWrite } from "../../store/commit.ts";
import type { Head } from "./head-cache.ts";
import type { Target } from "./state.ts";

/** What a decision does to one file. `text` is its new text, which stays in the Worker. */
export type PlannedWrite = FileWrite & { text?: string };

/** Names a target, and holds the commit to the state in which it was loaded. */
export function unchangedWrite(target: Target): PlannedWrite {
  const { id, version, hash, editingCycleId, pathEventCount, placement } = target;
  const seen = { version, hash, editing_cycle_id: editingCycleId, path_event_count: pathEventCount };
  return { target_file_id: id, path: placement.path, version, hash, seen };
}

export function importWrite(text: string, placement: Placement, contentType = "text/plain"): PlannedWrite {
  return {
    target_file_id: crypto.randomUUID(),
    path: placement.path,
    version: 0,
    hash: sha256(text),
    line_count: countLines(text),
    imported: { content: text, content_type: contentType, editing_cycle_id: crypto.randomUUID() },
    placement,
    text,
  };
}

/** Logs a judged record on its target and, if it was accepted, advances the target. */
export function attemptWrite(
  target: Target,
  { record, verdict }: Judgement,
  identity: Pick<LogWrite, "pdcp_log_id" | "client_request_id" | "parent_pdcp_log_id">,
): PlannedWrite {
  const write = unchangedWrite(target);
  const log = {
    ...identity,
    ...record,
    editing_cycle_id: target.editingCycleId,
    before_version: target.version,
    before_hash: target.hash,
  };
  if (!verdict.ok) return { ...write, attempt: { ...log, status: "rejected", failure_reason: verdict.failure_reason } };

  const { text, hash } = verdict;
  const version = target.version + 1;
  const splices = JSON.stringify(verdict.splices);
  const attempt: LogWrite = {
    ...log,
    status: "accepted",
    after_version: version,
    after_hash: hash,
    splices,
    splices_hash: sha256(splices),
    kept: keptBytes(target.text, verdict.splices),
    ledger: verdict.ledger,
    observation_ids: verdict.consumedObservationIds,
  };
  return { ...write, version, hash, line_count: countLines(text), attempt, text };
}

/** The file as a committed write leaves it; undefined if the Worker does not hold its text. */
export function headAfter(write: PlannedWrite, before: Target | undefined, project: string | null): Head | undefined {
  const { target_file_id: id, version, hash, text, imported, placement } = write;
  if (id === undefined || version === undefined || hash === undefined) return undefined;
  if (imported && placement) {
    const { content, content_type: contentType, editing_cycle_id: editingCycleId } = imported;
    return { id, project, version, hash, text: content, contentType, editingCycleId, placement, pathEventCount: 1 };
  }
  if (!before?.hasText) return undefined;
  const placed = placement && { placement, pathEventCount: before.pathEventCount + 1 };
  return { ...before, version, hash, text: text ?? before.text, ...placed };
}

function keptBytes(text: string, splices: Splice[]): [start: number, length: number][] {
  const byteOffset = runningMeasure(text, utf8Length);
  let start = 0;
  return [...splices, { at: text.length, removed: "" }].map(({ at, removed }) => {
    const kept: [number, number] = [start, byteOffset(at) - start];
    start = byteOffset(at + removed.length);
    return kept;
  });
}
