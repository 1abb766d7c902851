import * as z from "zod";
import type { Db } from "./database.ts";
import { findValue } from "./rows.ts";

/** A null target means the whole tenant. Gives the projects whose bells to ring, unless there is no such thing. */
export function erase(db: Db, tenantId: string, targetId: string | null): Promise<string[] | undefined> {
  return findValue(db, z.string().array(), "select to_jsonb(erase($1, $2)) as value", [tenantId, targetId]);
}

export async function revokeTenantKeys(db: Db, tenantId: string): Promise<void> {
  await db.query(z.unknown(), "select revoke_tenant_keys($1)", [tenantId]);
}
