import { z } from "zod";
import type { Db } from "./database.ts";
import { isTrue } from "./rows.ts";

/** A null target means the whole tenant. False if there is no such thing. */
export function erase(db: Db, tenantId: string, targetId: string | null): Promise<boolean> {
  return isTrue(db, "select erase($1, $2) as value", [tenantId, targetId]);
}

export async function revokeTenantKeys(db: Db, tenantId: string): Promise<void> {
  await db.query(z.unknown(), "select revoke_tenant_keys($1)", [tenantId]);
}
