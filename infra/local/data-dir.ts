import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";

const SQLITE_BUSY = 5;

/** Creates the data directory and keeps other stacks out of it, until the returned function is called. */
export function claimDataDir(dataDir: string): () => void {
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const ignoreFile = join(dataDir, ".gitignore");
  if (!existsSync(ignoreFile)) writeFileSync(ignoreFile, "*\n");

  const unlock = tryLock(join(dataDir, "lock"));
  if (unlock) return unlock;
  throw new Error(`PatchDIFF is already running on ${dataDir}. Stop it, or set PATCHDIFF_DATA_DIR to another folder.`);
}

/** Locks a file until the returned function is called. Undefined if another process holds it. */
export function tryLock(file: string): (() => void) | undefined {
  // SQLite is Node's only way to a file lock of the operating system, which, unlike a lock file, dies with its holder.
  const lock = new DatabaseSync(file);
  try {
    lock.exec("pragma journal_mode = memory; begin exclusive");
  } catch (error) {
    lock.close();
    if ((error as { errcode?: number }).errcode !== SQLITE_BUSY) throw error;
    return undefined;
  }
  return () => lock.close();
}
