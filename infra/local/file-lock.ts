import { DatabaseSync } from "node:sqlite";

const SQLITE_BUSY = 5;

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
