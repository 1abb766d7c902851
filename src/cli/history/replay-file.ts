import { checkHead, checkImport, checkPathEvents, type StoredHead } from "../../core/record/replay/ends.ts";
import { replayEntry } from "../../core/record/replay/entry.ts";
import type { ReplayFailure } from "../../core/record/replay/failure.ts";
import type { TargetState } from "../../core/tree/target.ts";
import type { TargetRecord } from "../../core/wire/v1.ts";
import type { Snapshot } from "../folder/local-file.ts";
import { type FileRecord, readHistory } from "./history-file.ts";

export interface Fault {
  ok: false;
  failure_reason: string;
  failure_detail: string;
  /** Null where the fault is in no file's records. */
  path: string | null;
  version: number | null;
  line: number;
}

export interface Replayed {
  ok: true;
  project: string;
  branch?: string;
  pathPrefix: string;
  /** Deleted ones included. */
  targets: number;
  transactions: number;
  /** What the history ends in. */
  files: Snapshot[];
}

/** The target being replayed. One text is held at a time. */
interface Progress {
  target: TargetRecord;
  state: TargetState;
}

export async function replayFile(file: string): Promise<Replayed | Fault> {
  const replayed: Replayed = { ok: true, project: "", pathPrefix: "", targets: 0, transactions: 0, files: [] };
  let open: Progress | undefined;
  let [line, started, ended] = [0, false, false];
  const fault = (failure_reason: string, failure_detail: string, path?: string, version?: number): Fault => {
    return { ok: false, failure_reason, failure_detail, path: path ?? null, version: version ?? null, line };
  };
  const faultOfNext = async (reason: string, detail: string): Promise<Fault> => {
    if (open) return fault(reason, detail, open.target.placement.path, open.state.version + 1);
    const path = started && !ended ? await pathOfTarget(file, replayed.targets) : undefined;
    return fault(reason, detail, path, path === undefined ? undefined : 0);
  };

  for await (const { number, record, intact } of readHistory(file)) {
    line = number;
    if (!intact || !record || ended) {
      const detail = started
        ? "The line was changed, or one before it removed."
        : "This is no history file, or its first line was changed.";
      return faultOfNext("history_file_damaged", detail);
    }
    if (!isExpected(record, started, open)) {
      return faultOfNext("replay_protocol_invalid", "A record is missing or out of place.");
    }
    if (record.type === "start") {
      Object.assign(replayed, { project: record.project, branch: record.branch, pathPrefix: record.path_prefix ?? "" });
      started = true;
    } else if (record.type === "end") {
      if (record.paths.length !== replayed.targets) {
        return faultOfNext("replay_protocol_invalid", "A target is missing.");
      }
      ended = true;
    } else {
      const path = (record.type === "target" ? record : open?.target)?.placement.path;
      const next = advance(open, record, replayed);
      if (!next.ok) return fault(next.failure_reason, next.failure_detail, path, next.version);
      open = next.open;
    }
  }
  return ended ? replayed : faultOfNext("history_file_truncated", "The file stops before its last line.");
}

function isExpected({ type }: FileRecord, started: boolean, open: Progress | undefined): boolean {
  if (!started) return type === "start";
  return open ? type === "entry" : type === "target" || type === "end";
}

/** Leaves nothing `open` once the target has reached its head. */
function advance(
  open: Progress | undefined,
  record: FileRecord & { type: "target" | "entry" },
  replayed: Replayed,
): { ok: true; open?: Progress } | ReplayFailure {
  let progress = open;
  if (record.type === "target") {
    const { import_text: text, import_hash: hash, import_version: version = 0 } = record;
    progress = { target: record, state: { text, hash, version } };
    const bad =
      checkImport(progress.state, headOf(record)) ??
      checkPathEvents(record.path_events, record.placement, record.path_event_count);
    if (bad) return bad;
    replayed.targets++;
  } else if (open) {
    const step = replayEntry(open.target.target_file_id, open.state, record);
    if (!step.ok) return step;
    progress = { ...open, state: step.state };
    replayed.transactions++;
  }
  if (!progress || progress.state.version < progress.target.version) return { ok: true, open: progress };

  const { hash, placement } = progress.target;
  if (!placement.deleted) replayed.files.push({ ...placement, hash, ending: placement.export_ending });
  return checkHead(progress.state, headOf(progress.target)) ?? { ok: true };
}

function headOf({ version, hash, text_hash }: TargetRecord): StoredHead {
  return { version, hash, textHash: text_hash };
}

async function pathOfTarget(file: string, index: number): Promise<string | undefined> {
  for await (const { record } of readHistory(file)) if (record?.type === "end") return record.paths[index];
  return undefined;
}
