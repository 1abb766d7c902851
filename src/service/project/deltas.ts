import { applySplices, type Splice } from "../../core/change/splice.ts";
import { textAtVersion } from "../../core/change/timeline.ts";
import type { DiffFile } from "../../core/change/unified-diff.ts";
import type { EndingStyle } from "../../core/text/canonical.ts";
import { sha256 } from "../../core/text/hash.ts";
import type { Placement } from "../../core/tree/target.ts";
import type { ChangedFile } from "../../store/changesets.ts";
import type { Caller } from "../caller.ts";
import { load, type Target } from "../commit/state.ts";
import { DamagedTargetError, TooMuchTextError } from "../failures.ts";

/** What happened to one file, in the form that a diff is made from. */
export interface FileDelta {
  file: DiffFile;
  before: string;
  splices: Splice[];
  /** The key may not see the text that was changed, so there is no diff. */
  withheld?: true;
  /** Of a file that exists on both sides. Stored text has only LF, so no diff shows them. */
  endings?: [before: EndingStyle, after: EndingStyle];
}

/** A batch of files is loaded up to about this size, which leaves room for their steps. */
const BATCH_BYTES = 2 * 1024 * 1024;

/** `before` is null for a create. A file that appears or disappears shows as all of `text`, whatever its splices. */
export function deltaOf(before: Placement | null, after: Placement, text: string, splices: Splice[]): FileDelta {
  const file = {
    beforePath: before && !before.deleted ? before.path : null,
    afterPath: after.deleted ? null : after.path,
    beforeExecutable: before?.executable,
    afterExecutable: after.executable,
  };
  if (file.beforePath !== null && file.afterPath !== null)
    return { file, before: text, splices, endings: [before ?? after, after] };
  if (file.afterPath !== null)
    return { file, before: "", splices: [{ at: 0, removed: "", inserted: applySplices(text, splices) }] };
  if (file.beforePath !== null) return { file, before: text, splices: [{ at: 0, removed: text, inserted: "" }] };
  return { file: { beforePath: after.path, afterPath: after.path }, before: text, splices: [] };
}

/** Stands for a change that cannot be shown. */
export function emptyDelta(path: string): FileDelta {
  return { file: { beforePath: path, afterPath: path }, before: "", splices: [] };
}

/** As many of the leading `files` as one load should bring, and at least one. */
export function leadingBatch(files: ChangedFile[]): ChangedFile[] {
  let bytes = 0;
  return files.filter((file, index) => {
    bytes += file.bytes;
    return index === 0 || bytes <= BATCH_BYTES;
  });
}

/** What a changeset did to some of the leading `files`, and at least to the first. */
export async function loadDeltas(caller: Caller, changesetId: string, files: ChangedFile[]): Promise<FileDelta[]> {
  const batch = leadingBatch(files);
  const shown = batch.filter((file) => !file.withheld);
  const wanted = shown.map(({ target_file_id: id, version, edited }) => ({
    id,
    version,
    since: edited ? version - 1 : undefined,
    with_events: true,
  }));
  try {
    const { targets } = await load(caller, { targets: wanted });
    return batch.map((file) => storedDelta(changesetId, file, targets[shown.indexOf(file)]));
  } catch (error) {
    // The batch went by today's sizes, and the files may have been far larger then.
    if (!(error instanceof TooMuchTextError) || batch.length === 1) throw error;
    return loadDeltas(caller, changesetId, batch.slice(0, 1));
  }
}

function storedDelta(changesetId: string, changed: ChangedFile, target: Target | undefined): FileDelta {
  const { path, version, edited } = changed;
  if (changed.withheld) return { ...emptyDelta(path), withheld: true };
  // Erased, or moved out of the key's reach, since the changeset was listed.
  if (!target) return emptyDelta(path);
  const step = edited ? target.steps.at(-1) : undefined;
  const event = target.events.find((each) => each.changeset_id === changesetId);
  const unmoved = { ...target.placement, path, deleted: false };
  const text = textAtVersion(target, step ? version - 1 : version);
  // An altered step would otherwise pass for what the changeset did.
  if (step && (sha256(text) !== step.beforeHash || applySplices(text, step.splices) !== target.text)) {
    throw new DamagedTargetError();
  }
  return deltaOf(event ? event.before : unmoved, event?.after ?? unmoved, text, step?.splices ?? []);
}
