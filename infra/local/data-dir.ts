import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { tryLock } from "./file-lock.ts";

/** Creates the data directory and keeps other stacks out of it, until the returned function is called. */
export function claimDataDir(dataDir: string): () => void {
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const ignoreFile = join(dataDir, ".gitignore");
  if (!existsSync(ignoreFile)) writeFileSync(ignoreFile, "*\n");

  const unlock = tryLock(join(dataDir, "lock"));
  if (unlock) return unlock;
  throw new Error(`PatchDIFF is already running on ${dataDir}. Stop it, or set PATCHDIFF_DATA_DIR to another folder.`);
}
