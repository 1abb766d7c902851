import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";

const localAccess = z.object({ url: z.string(), api_key: z.string(), admin_token: z.string(), tenant_id: z.string() });

/** How to reach the local stack. It outlives a restart, so a pasted client configuration keeps working. */
export type LocalAccess = z.infer<typeof localAccess>;

export function readLocalAccess(dataDir: string): LocalAccess | undefined {
  const file = join(dataDir, "local.json");
  if (!existsSync(file)) return undefined;
  try {
    return localAccess.parse(JSON.parse(readFileSync(file, "utf8")));
  } catch (cause) {
    throw new Error(`${file} cannot be read. Repair it, or delete it to get a new key.`, { cause });
  }
}

export function writeLocalAccess(dataDir: string, access: LocalAccess): void {
  const file = join(dataDir, "local.json");
  writeFileSync(`${file}.new`, `${JSON.stringify(access, null, 2)}\n`, { mode: 0o600, flush: true });
  renameSync(`${file}.new`, file);
}
