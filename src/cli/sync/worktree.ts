import { randomUUID } from "node:crypto";
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  type Stats,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { foldersAbove } from "../../core/tree/paths.ts";
import { hasCode } from "../remote/request.ts";
import { stampOf } from "./local-file.ts";
import { type LocalFile, StaleError } from "./model.ts";

/** Writes a file's next content outside the tree, from where one rename puts it in place. */
export function stageFile(staging: string, content: string, executable: boolean, replaced?: Stats): string {
  const draft = join(staging, randomUUID());
  writeFileSync(draft, content, { flag: "wx", mode: executable ? 0o777 : 0o666, flush: replaced !== undefined });
  if (replaced) chmodSync(draft, modeAfter(replaced.mode & 0o777, executable));
  return draft;
}

function modeAfter(mode: number, executable: boolean): number {
  if (executable === ((mode & 0o100) !== 0)) return mode;
  return executable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111;
}

/** The file's status, provided that nobody has touched it since the scan. */
export function expectUnchanged(root: string, { path, stamp }: LocalFile): Stats {
  const stats = nonFolderAbove(root, path) ? undefined : lstatSync(join(root, path), { throwIfNoEntry: false });
  if (!stats || stampOf(stats) !== stamp) throw new StaleError(`${path} keeps changing in the folder.`);
  return stats;
}

function nonFolderAbove(root: string, path: string): string | undefined {
  return foldersAbove(path).find(
    (folder) => lstatSync(join(root, folder), { throwIfNoEntry: false })?.isDirectory() === false,
  );
}

/**
 * Makes the folders for a new file, or names what is in the way. The plan cannot know it all:
 * it does not see ignored files, nor that a file system takes two names for one.
 */
export function makeRoom(root: string, path: string): string | undefined {
  const obstacle = nonFolderAbove(root, path);
  if (obstacle) return obstacle;
  const found = lstatSync(join(root, path), { throwIfNoEntry: false });
  if (found && !(found.isDirectory() && removeIfHollow(join(root, path)))) return path;
  mkdirSync(join(root, path, ".."), { recursive: true });
  return undefined;
}

function removeIfHollow(folder: string): boolean {
  const entries = readdirSync(folder, { withFileTypes: true });
  const hollow = entries.every((entry) => entry.isDirectory() && removeIfHollow(join(folder, entry.name)));
  if (hollow) rmdirSync(folder);
  return hollow;
}

export function removeFile(root: string, file: LocalFile): void {
  expectUnchanged(root, file);
  unlinkSync(join(root, file.path));
  pruneFolders(root, file.path);
}

export function moveFile(root: string, from: string, to: string): void {
  renameSync(join(root, from), join(root, to));
  pruneFolders(root, from);
}

/** As git does, since a project has no empty folders. */
function pruneFolders(root: string, vacated: string): void {
  try {
    for (const folder of foldersAbove(vacated).reverse()) rmdirSync(join(root, folder));
  } catch (error) {
    if (!hasCode(error, "ENOTEMPTY", "EEXIST", "EBUSY", "EACCES", "EPERM")) throw error;
  }
}
