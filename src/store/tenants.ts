import * as z from "zod";
import type { Db } from "./database.ts";
import { findValue, timestamp, valueRow } from "./rows.ts";

const tenant = z.object({ tenant_id: z.string(), name: z.string(), created_at: timestamp });
export type Tenant = z.infer<typeof tenant>;

export function createTenant(db: Db, name: string): Promise<Tenant | undefined> {
  return findValue(db, tenant, "select create_tenant($1) as value", [name]);
}

export function listTenants(db: Db): Promise<Tenant[]> {
  return db.query(valueRow(tenant), "select list_tenants() as value");
}
