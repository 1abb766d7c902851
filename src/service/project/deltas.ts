import { applySplices, type Splice } from "../../core/change/splice.ts";
import { textAtVersion } from "../../core/change/timeline.ts";
import type { DiffFile } from "../../core/change/unified-diff.ts";
import type { Placement } from "../../core/tree/target.ts";
import type { ChangedFile } from "../../store/changesets.ts";
import type { Caller } from "../caller.ts";
import { load, type Target } from "../commit/state.ts";

/** What happened to one file, in the form that a diff is made from. */
export interface FileDelta {
  file: DiffFile;
  before: string;
  splices: Splice[];
}

/** A batch of files is loaded up to about this size, which leaves room for their later history. */
const BATCH_BYTES = 2 * 1024 * 1024;

/** `before` is null for a create. A file that appears or disappears shows as all of `text`, whatever its splices. */
export function deltaOf(before: Placement | null, after: Placement, text: string, splices: Splice[]): FileDelta {
  const file = {
    beforePath: before && !before.deleted ? before.path : null,
    afterPath: after.deleted ? null : after.path,
    beforeExecutable: before?.executable,
    afterExecutable: after.executable,
  };
  if (file.beforePath !== null && file.afterPath !== null) return { file, before: text, splices };
  if (file.afterPath !== null)
    return { file, before: "", splices: [{ at: 0, removed: "", inserted: applySplices(text, splices) }] };
  if (file.beforePath !== null) return { file, before: text, splices: [{ at: 0, removed: text, inserted: "" }] };
  return { file: { beforePath: after.path, afterPath: after.path }, before: text, splices: [] };
}

/** As many of the leading `files` as one load should bring, and at least one. */
export function leadingBatch(files: ChangedFile[]): ChangedFile[] {
  let bytes = 0;
  return files.filter((file, index) => {
    bytes += file.bytes;
    return index === 0 || bytes <= BATCH_BYTES;
  });
}

/** What a changeset did to the leading batch of `files`. */
export async function loadDeltas(caller: Caller, changesetId: string, files: ChangedFile[]): Promise<FileDelta[]> {
  const batch = leadingBatch(files);
  const wanted = batch.map((file) => ({
    id: file.target_file_id,
    since: file.edited ? file.version - 1 : file.version,
    with_events: true,
  }));
  const { targets } = await load(caller, { targets: wanted });
  return batch.map((file, index) => storedDelta(changesetId, file, targets[index]));
}

function storedDelta(changesetId: string, { path, version }: ChangedFile, target: Target | undefined): FileDelta {
  // Erased, or moved out of the key's reach, since the changeset was listed.
  if (!target) return { file: { beforePath: path, afterPath: path }, before: "", splices: [] };
  const step = target.steps.find((each) => each.changesetId === changesetId);
  const event = target.events.find((each) => each.changeset_id === changesetId);
  const unmoved = { ...target.placement, path, deleted: false };
  const text = textAtVersion(target, step ? version - 1 : version);
  return deltaOf(event ? event.before : unmoved, event?.after ?? unmoved, text, step?.splices ?? []);
}
