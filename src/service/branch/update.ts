import { countMarkers, surplusMarkers } from "../../core/change/markers.ts";
import { mergeTexts } from "../../core/change/merge.ts";
import type { Splice } from "../../core/change/splice.ts";
import { sha256 } from "../../core/text/hash.ts";
import { utf8Length } from "../../core/text/offsets.ts";
import { blockedMoves, mergePlacement, twinPlacement } from "../../core/tree/merge-placement.ts";
import type { Placement } from "../../core/tree/target.ts";
import { samePlacement } from "../../core/tree/target.ts";
import {
  type Branch,
  type BranchFile,
  type CopyLink,
  findRivals,
  loadBranchFiles,
  type Rival,
  type StoredConflict,
} from "../../store/branches.ts";
import type { WantedTarget } from "../../store/load.ts";
import type { Caller } from "../caller.ts";
import { load, type Target } from "../commit/state.ts";
import { unchangedWrite } from "../commit/writes.ts";
import type { Verdict } from "../project/write/attempt.ts";
import { alteration, type FileChange } from "../project/write/file-change.ts";
import { receiptOf } from "../project/write/receipts.ts";
import { rejectionOf } from "../project/write/rejections.ts";
import { copyOf, guardOf } from "../project/write/workspace.ts";
import { failure } from "../replies.ts";
import { type Conflict, conflictFields, labelsOf } from "./conflicts.ts";

/** One of the branch's files that main has changed since the base. */
interface Meeting {
  file: BranchFile;
  /** Main's file, as it now is. */
  theirs: Pick<Rival, "target_file_id" | "version" | "placement">;
  placement: Placement;
  conflict?: StoredConflict["kind"];
}

/**
 * Moves the branch's base to `mainPosition`. The files that the branch has not written follow by themselves, so only
 * its own are merged. A conflict does not stop it.
 */
export async function planUpdate(
  caller: Caller,
  branch: Branch,
  mainPosition: number,
  changesetId: string,
): Promise<Verdict> {
  const heading = { base_position: mainPosition, behind: 0 };
  if (branch.base_position === mainPosition) return { reply: { status: "ok", ...heading, conflicts: [] } };
  const files = await loadBranchFiles(caller.db, branch.store, mainPosition);
  if (files.some(({ base, main }) => base && !main)) return outOfReach();
  const { meetings, displaced } = await arrange(caller, branch, mainPosition, files);

  const versions = (wanted: WantedTarget[]): Promise<(Target | undefined)[]> =>
    load(caller, { targets: wanted }).then(({ targets }) => targets);
  const based = meetings.filter(({ file }) => file.base);
  const [ours, bases, theirs] = await Promise.all([
    versions(meetings.map(({ file }) => ({ id: file.target_file_id, version: file.version }))),
    versions(based.map(({ file, theirs }) => ({ id: theirs.target_file_id, version: file.base?.version }))),
    versions(
      [...meetings.map((each) => each.theirs), ...displaced].map(({ target_file_id: id, version }) => ({
        id,
        version,
      })),
    ),
  ]);
  if ([...ours, ...bases, ...theirs].includes(undefined)) return outOfReach();

  const position = branch.position + 1;
  const changes: FileChange[] = [];
  const conflicts: Conflict[] = [];
  const copies: CopyLink[] = [];
  for (const [index, meeting] of meetings.entries()) {
    const sides = { base: bases[based.indexOf(meeting)], ours: ours[index] as Target, theirs: theirs[index] as Target };
    const merged = mergeFile(branch, meeting, sides, position);
    conflicts.push(...merged.conflicts);
    copies.push(merged.link);
    if (!merged.splices && samePlacement(meeting.placement, meeting.file.placement)) continue;
    const altered = alteration(sides.ours, meeting.placement, merged.splices);
    if (!altered.ok) return { reply: rejectionOf([altered.failure]) };
    changes.push(altered.change);
  }

  // The branch's file keeps the path for now, so the branch holds main's as deleted.
  const hidden = displaced.map(({ placement, changeset_id }, index) => {
    const origin = { ...(theirs[meetings.length + index] as Target), placement };
    return copyOf(origin, branch.store, changeset_id ?? changesetId, { ...placement, deleted: true });
  });
  for (const { link, write } of hidden) {
    conflicts.push({ path: write.path, line: null, kind: "path" });
    copies.push({ ...link, conflict: { kind: "path", position } });
  }
  const writes = [
    ...hidden.flatMap(({ write, target }) => [write, unchangedWrite(target)]),
    ...changes.map(({ write }) => write),
  ];
  return {
    reply: {
      status: "accepted",
      state: "open",
      ...heading,
      ...conflictFields(conflicts),
      ...advice(conflicts),
      ...receiptOf(changes),
    },
    intent: `Update ${branch.name} from main`,
    contents: {
      project: branch.store,
      files: writes,
      branch: { ...guardOf(branch), set: { base_position: mainPosition }, copies },
    },
  };
}

/** Where each file ends up, and the files of main that must give way because the branch has their path. */
async function arrange(
  caller: Caller,
  branch: Branch,
  mainPosition: number,
  files: BranchFile[],
): Promise<{ meetings: Meeting[]; displaced: Rival[] }> {
  const meetings = new Map<BranchFile, Meeting>();
  for (const file of files) {
    const { origin_id, base, main } = file;
    if (!origin_id || !base || !main) continue;
    if (main.version === base.version && samePlacement(main.placement, base.placement)) continue;
    meetings.set(file, { file, theirs: { ...main, target_file_id: origin_id }, ...mergePlacement(base, file, main) });
  }

  const livePath = ({ path, deleted }: Placement): string | undefined => (deleted ? undefined : path);
  const pathAfter = (file: BranchFile): string | undefined => livePath((meetings.get(file) ?? file).placement);
  for (const { file } of blockedMoves(
    files.map((file) => ({ file, from: livePath(file.placement), to: pathAfter(file) })),
  )) {
    const { path, deleted } = file.placement;
    const meeting = meetings.get(file) as Meeting;
    meetings.set(file, { ...meeting, placement: { ...meeting.placement, path, deleted }, conflict: "path" });
  }

  const paths = files.flatMap((file) => pathAfter(file) ?? []);
  const displaced: Rival[] = [];
  for (const rival of await findRivals(caller.db, branch.store, mainPosition, paths)) {
    // Both sides created it: from here on it is one file.
    const twin = files.find((file) => rival.is_new && !file.origin_id && pathAfter(file) === rival.placement.path);
    if (twin)
      meetings.set(twin, { file: twin, theirs: rival, placement: twinPlacement(twin.placement, rival.placement) });
    else displaced.push(rival);
  }
  return { meetings: [...meetings.values()], displaced };
}

function mergeFile(
  branch: Branch,
  { file, theirs: origin, placement, conflict: kind }: Meeting,
  { base, ours, theirs }: { base: Target | undefined; ours: Target; theirs: Target },
  position: number,
): { splices: Splice[] | undefined; link: CopyLink; conflicts: Conflict[] } {
  const labels = labelsOf(branch);
  // Against an empty base, two new files would be two insertions at one point, and both would land.
  const baseText = base?.text ?? `${sha256(ours.hash + theirs.hash)}\n`;
  const merge = mergeTexts(baseText, ours.text, theirs.text, {
    settle: placement.deleted ? "theirs" : labels,
    first: "theirs",
  });
  const marked = placement.deleted ? [] : merge.conflicts;

  const earlier = file.conflict ?? {};
  const unsettled = surplusMarkers(ours.text, labels, earlier.legal_markers);
  // Also once they are gone, since a revert can bring them back.
  const hasMarkers = marked.length > 0 || earlier.legal_markers !== undefined;
  const legal_markers = countMarkers(merge.text, labels).map(
    (count, index) => count - marked.length - (unsettled[index] ?? 0),
  );
  const conflict = { ...(kind ? { kind, position } : earlier), legal_markers: hasMarkers ? legal_markers : undefined };
  const { version, hash, text } = theirs;
  const { path } = placement;
  return {
    splices: merge.text === ours.text ? undefined : merge.change,
    link: {
      target_file_id: file.target_file_id,
      origin_id: theirs.id,
      base: { version, hash, bytes: utf8Length(text), placement: origin.placement },
      conflict,
    },
    conflicts: [
      ...marked.map(({ line }): Conflict => ({ path, line, kind: "text" })),
      ...(kind ? [{ path, line: null, kind }] : []),
    ],
  };
}

function advice(conflicts: Conflict[]): object {
  if (conflicts.length === 0) return {};
  return {
    advice:
      "Commit each text conflict's file without its markers. For the other kinds this branch's side stands: " +
      "commit the file as it should be, or list its path in keep. Then use the action merge.",
  };
}

/** Also what a race with an erasure looks like; the call can then be sent again. */
function outOfReach(): Verdict {
  const detail = "Main has moved one of this branch's files out of this key's scope. Update it with a wider key.";
  return { reply: failure("invalid_argument", "outside_key_scope", detail) };
}
