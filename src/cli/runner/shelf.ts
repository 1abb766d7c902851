import {
  chmodSync,
  constants,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmdirSync,
  type Stats,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { tryLock } from "../../../infra/local/file-lock.ts";
import { sha256 } from "../../core/text/hash.ts";
import { OWN_FOLDER } from "../folder/names.ts";
import { lockFileOf } from "../folder/own-folder.ts";
import { makeRoom } from "../folder/write.ts";
import { Refusal } from "../terminal/errors.ts";
import { type FolderRecord, RECORD_FILE } from "./adopt.ts";

/** The runner's part of `.patchdiff`: its lock, its record, and the files that it cannot get from the service. */
export class Shelf {
  readonly #root: string;
  #unlock: (() => void) | undefined;

  constructor(root: string) {
    this.#root = root;
  }

  /** Takes the folder, or takes it again after a command, which may have removed or replaced any of it. */
  claim(record: FolderRecord): void {
    const own = join(this.#root, OWN_FOLDER);
    for (const folder of [this.#root, own, join(own, "kept"), join(own, "aside")]) ensureFolder(folder);
    const lock = lockFileOf(this.#root);
    const found = statsOf(lock);
    if (found && (!found.isFile() || found.size > 0)) remove(lock);
    this.release();
    this.#unlock = tryLock(lock);
    if (!this.#unlock) {
      const failure_detail = `Another runner, push or pull is using ${this.#root}. Each runner needs its own folder.`;
      throw new Refusal({ code: "folder_busy", failure_detail });
    }
    this.save(record);
  }

  release(): void {
    this.#unlock?.();
    this.#unlock = undefined;
  }

  save(record: FolderRecord): void {
    const file = join(this.#root, OWN_FOLDER, RECORD_FILE);
    remove(`${file}.new`);
    writeFileSync(`${file}.new`, JSON.stringify(record), { flag: "wx" });
    if (statsOf(file)?.isDirectory()) remove(file);
    renameSync(`${file}.new`, file);
  }

  keepCopy(path: string): void {
    const copy = this.#place("kept", path);
    ensureFolder(join(copy, ".."));
    remove(copy);
    duplicate(join(this.#root, path), copy);
  }

  matchesCopy(path: string): boolean {
    const [file, copy] = [join(this.#root, path), this.#place("kept", path)];
    const [ours, theirs] = [lstatSync(file), statsOf(copy)];
    // Without its copy, the file as it is is the best there is.
    if (!theirs) return !ours.isDirectory();
    if (ours.mode !== theirs.mode || ours.size !== theirs.size) return false;
    if (ours.isSymbolicLink()) return readlinkSync(file) === readlinkSync(copy);
    return ours.isFile() && readFileSync(file).equals(readFileSync(copy));
  }

  /** False if the copy is gone, or something is in the way. */
  restoreCopy(path: string): boolean {
    const copy = this.#place("kept", path);
    const stats = statsOf(copy);
    if (!(stats?.isFile() || stats?.isSymbolicLink()) || makeRoom(this.#root, path)) return false;
    duplicate(copy, join(this.#root, path));
    return true;
  }

  setAside(path: string): void {
    remove(this.#place("aside", path));
    renameSync(join(this.#root, path), this.#place("aside", path));
  }

  /** What a command has put there since stays. */
  putBack(path: string): void {
    const held = this.#place("aside", path);
    if (statsOf(held) && !makeRoom(this.#root, path)) renameSync(held, join(this.#root, path));
    else remove(held);
  }

  #place(folder: "kept" | "aside", path: string): string {
    return join(this.#root, OWN_FOLDER, folder, sha256(path));
  }
}

function statsOf(file: string | Buffer): Stats | undefined {
  return lstatSync(file, { throwIfNoEntry: false });
}

/** Undoes a command's `chmod`, so that the runner can list and change the folder. */
export function openUp(folder: string | Buffer, { mode }: Stats): void {
  if ((mode & 0o700) !== 0o700) chmodSync(folder, mode | 0o700);
}

/** Removes anything, whatever its modes and the bytes in its names, and follows no link. */
export function remove(file: string | Buffer): void {
  const stats = statsOf(file);
  if (!stats?.isDirectory()) {
    if (stats) unlinkSync(file);
    return;
  }
  openUp(file, stats);
  for (const name of readdirSync(file, "buffer")) remove(Buffer.concat([Buffer.from(file), Buffer.from("/"), name]));
  rmdirSync(file);
}

function ensureFolder(folder: string): void {
  const stats = statsOf(folder);
  if (stats?.isDirectory()) openUp(folder, stats);
  else {
    remove(folder);
    mkdirSync(folder, { recursive: true });
  }
}

function duplicate(from: string, to: string): void {
  if (lstatSync(from).isSymbolicLink()) symlinkSync(readlinkSync(from), to);
  else copyFileSync(from, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
}
