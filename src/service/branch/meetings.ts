import { blockedMoves, mergePlacement, twinPlacement } from "../../core/tree/merge-placement.ts";
import { type Placement, samePlacement } from "../../core/tree/target.ts";
import {
  type Branch,
  type BranchFile,
  type FileInTheWay,
  findFilesInTheWay,
  type StoredConflict,
} from "../../store/branches.ts";
import type { Caller } from "../caller.ts";

/** One of the branch's files that main has changed since the base. */
export interface Meeting {
  file: BranchFile;
  /** Main's file, as it now is. */
  theirs: Pick<FileInTheWay, "target_file_id" | "version" | "placement">;
  placement: Placement;
  conflict?: StoredConflict["kind"];
}

/** Where each file ends up, and the files of main that must give way because the branch has their path. */
export async function arrange(
  caller: Caller,
  branch: Branch,
  mainPosition: number,
  files: BranchFile[],
): Promise<{ meetings: Meeting[]; displaced: FileInTheWay[] }> {
  const meetings = new Map<BranchFile, Meeting>();
  for (const file of files) {
    const { origin_id, base, main } = file;
    if (!origin_id || !base || !main) continue;
    if (main.version === base.version && samePlacement(main.placement, base.placement)) continue;
    meetings.set(file, { file, theirs: { ...main, target_file_id: origin_id }, ...mergePlacement(base, file, main) });
  }

  const livePath = ({ path, deleted }: Placement): string | undefined => (deleted ? undefined : path);
  const pathAfter = (file: BranchFile): string | undefined => livePath((meetings.get(file) ?? file).placement);
  const moves = files.map((file) => ({ file, from: livePath(file.placement), to: pathAfter(file) }));
  for (const { file } of blockedMoves(moves)) {
    const { path, deleted } = file.placement;
    const meeting = meetings.get(file) as Meeting;
    meetings.set(file, { ...meeting, placement: { ...meeting.placement, path, deleted }, conflict: "path" });
  }

  const paths = files.flatMap((file) => pathAfter(file) ?? []);
  const displaced: FileInTheWay[] = [];
  for (const theirs of await findFilesInTheWay(caller.db, branch.store, mainPosition, paths)) {
    // Both sides created it: from here on it is one file.
    const twin = files.find((file) => theirs.is_new && !file.origin_id && pathAfter(file) === theirs.placement.path);
    if (twin) meetings.set(twin, { file: twin, theirs, placement: twinPlacement(twin.placement, theirs.placement) });
    else displaced.push(theirs);
  }
  return { meetings: [...meetings.values()], displaced };
}
