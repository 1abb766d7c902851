import * as z from "zod";
import type { HistoryEntry } from "../../core/record/replay/entry.ts";
import type { HistoryRecord } from "../../core/wire/v1.ts";
import { loadHistoryEntries } from "../../store/replay.ts";
import { loadTargetHistories } from "../../store/transfer.ts";
import type { Caller } from "../caller.ts";
import { cursorOf, encodeCursor } from "../cursors.ts";
import type { Failure } from "../replies.ts";
import { unknownProject } from "../tree/projects.ts";
import { findView, type ViewName } from "../tree/view.ts";

const version = z.int32().nonnegative();

/** The entries of `target` in (`after`, `through`] are still to come, and then the targets after it. */
const position = z.object({ target: z.uuid(), after: version, through: version });
type Position = z.infer<typeof position>;
export const historyRequest = z.strictObject({ branch: z.string().optional(), cursor: cursorOf(position).optional() });

interface HistoryPage {
  records: HistoryRecord[];
  next_cursor: string | null;
}

/** The cursor carries the head's version, so what others write meanwhile cannot outrun the head that was sent. */
export async function historyPage(caller: Caller, name: ViewName, cursor?: Position): Promise<HistoryPage | Failure> {
  if (cursor && cursor.after < cursor.through) {
    const entries = await loadHistoryEntries(caller.db, cursor.target, cursor.after, cursor.through);
    const after = entries.at(-1)?.after_version ?? cursor.through;
    return { records: entries.map(entryRecord), next_cursor: encodeCursor({ ...cursor, after }) };
  }
  const found = await findView(caller, name);
  if (!found.ok) return found.failure;
  const { source: project } = found.view;
  const targets = await loadTargetHistories(caller.db, project, cursor?.target);
  const last = targets.at(-1);
  if (!last) return (await unknownProject(caller, project)) ?? { records: [], next_cursor: null };
  const after = last.entries.at(-1)?.after_version ?? last.import_version ?? 0;
  const next = { target: last.target_file_id, after, through: last.version };
  return {
    records: targets.flatMap(({ entries, is_last, ...target }) => [target, ...entries.map(entryRecord)]),
    next_cursor: last.is_last && next.after >= next.through ? null : encodeCursor(next),
  };
}

function entryRecord(entry: HistoryEntry): HistoryRecord {
  return { type: "entry", ...entry };
}
