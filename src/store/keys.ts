import { z } from "zod";
import type { Db } from "./database.ts";
import { asUuid, timestamp, valueRow } from "./rows.ts";

export const PROFILES = ["agent", "observed", "observed_v2", "full"] as const;
export const RESPONSE_MODES = ["detailed", "compact", "text"] as const;

const apiKey = z.object({
  key_id: z.string(),
  tenant_id: z.string(),
  name: z.string(),
  profile: z.enum(PROFILES),
  read_only: z.boolean(),
  branches_only: z.boolean(),
  runner: z.boolean(),
  git_author: z.string().nullable(),
  project: z.string().nullable(),
  path_prefix: z.string().nullable(),
  response_mode: z.enum(RESPONSE_MODES).nullable(),
  expires_at: timestamp.nullable(),
  created_at: timestamp,
  revoked_at: timestamp.nullable(),
  last_used_at: timestamp.nullable(),
});
export type ApiKey = z.infer<typeof apiKey>;

export type KeyAttributes = Pick<ApiKey, "name" | "profile" | "read_only"> &
  Partial<
    Pick<ApiKey, "branches_only" | "runner" | "git_author" | "project" | "path_prefix" | "response_mode" | "expires_at">
  >;

export type KeyLookup = { hash: string } | { id: string };

export async function findLiveKey(db: Db, lookup: KeyLookup): Promise<ApiKey | undefined> {
  const params = "hash" in lookup ? [lookup.hash, null] : [null, asUuid(lookup.id)];
  const [key] = await db.query(valueRow(apiKey), "select find_key($1, $2) as value", params);
  return key;
}

/** An empty statement: entering as the key is the whole check. */
export async function checkKey(db: Db): Promise<void> {
  await db.query(z.unknown(), "select 1");
}

/** Null for an unknown tenant. */
export async function insertKey(db: Db, tenantId: string, key: KeyAttributes, hash: string): Promise<ApiKey | null> {
  const params = [asUuid(tenantId), JSON.stringify({ ...key, key_hash: hash })];
  const [inserted] = await db.query(valueRow(apiKey.nullable()), "select create_key($1, $2) as value", params);
  return inserted ?? null;
}

/** Null for an unknown tenant. */
export async function listKeys(db: Db, tenantId: string): Promise<ApiKey[] | null> {
  const [keys] = await db.query(valueRow(apiKey.array().nullable()), "select list_keys($1) as value", [
    asUuid(tenantId),
  ]);
  return keys ?? null;
}

export async function revokeKey(db: Db, tenantId: string, keyId: string): Promise<boolean> {
  const params = [asUuid(tenantId), asUuid(keyId)];
  const [found] = await db.query(valueRow(z.boolean()), "select revoke_key($1, $2) as value", params);
  return found === true;
}
