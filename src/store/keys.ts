import * as z from "zod";
import type { Db } from "./database.ts";
import { asUuid, findValue, isTrue, timestamp } from "./rows.ts";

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
  mirror: z.boolean(),
  bypass_rules: z.boolean(),
  git_author: z.string().nullable(),
  project: z.string().nullable(),
  path_prefix: z.string().nullable(),
  response_mode: z.enum(RESPONSE_MODES).nullable(),
  max_reply_bytes: z.int().nullable(),
  expires_at: timestamp.nullable(),
  created_at: timestamp,
  revoked_at: timestamp.nullable(),
  last_used_at: timestamp.nullable(),
});
export type ApiKey = z.infer<typeof apiKey>;

export type KeyAttributes = Pick<
  ApiKey,
  "name" | "profile" | "read_only" | "branches_only" | "runner" | "mirror" | "bypass_rules"
> &
  Partial<Pick<ApiKey, "git_author" | "project" | "path_prefix" | "response_mode" | "max_reply_bytes" | "expires_at">>;

export type KeyLookup = { hash: string } | { id: string };

export function findLiveKey(db: Db, lookup: KeyLookup): Promise<ApiKey | undefined> {
  const params = "hash" in lookup ? [lookup.hash, null] : [null, asUuid(lookup.id)];
  return findValue(db, apiKey, "select find_key($1, $2) as value", params);
}

/** An empty statement: entering as the key is the whole check. */
export async function checkKey(db: Db): Promise<void> {
  await db.query(z.unknown(), "select 1");
}

/** Undefined for an unknown tenant. */
export function insertKey(db: Db, tenantId: string, key: KeyAttributes, hash: string): Promise<ApiKey | undefined> {
  const params = [asUuid(tenantId), JSON.stringify({ ...key, key_hash: hash })];
  return findValue(db, apiKey, "select create_key($1, $2) as value", params);
}

/** Undefined for an unknown tenant. */
export function listKeys(db: Db, tenantId: string): Promise<ApiKey[] | undefined> {
  return findValue(db, apiKey.array(), "select list_keys($1) as value", [asUuid(tenantId)]);
}

export function revokeKey(db: Db, tenantId: string, keyId: string): Promise<boolean> {
  const params = [asUuid(tenantId), asUuid(keyId)];
  return isTrue(db, "select revoke_key($1, $2) as value", params);
}
