import * as z from "zod";
import type { Db } from "./database.ts";
import { isTrue, loadValue, timestamp, valueRow } from "./rows.ts";

/** Targets that changed since their last result, or those that wait for a replay from version 0. */
export type AuditQueue = "change" | "sweep";

const checkpoint = z.object({
  state: z.object({ text: z.string(), version: z.int(), hash: z.string() }),
  /** Whether the unfinished replay began at version 0. */
  from_import: z.boolean(),
});
export type AuditCheckpoint = z.infer<typeof checkpoint>;

const claim = z.object({
  tenant_id: z.string(),
  target_file_id: z.string(),
  lease_id: z.string(),
  /** One that does not parse is only lost work. */
  checkpoint: checkpoint.nullable().catch(null),
  /** Null unless the last result was a pass. */
  verified: z.object({ version: z.int(), hash: z.string() }).nullable().catch(null),
});
export type AuditClaim = z.infer<typeof claim>;

export type AuditVerdict =
  | { status: "passed"; verified_version: number; verified_hash: string; verified_path_events: number }
  | {
      status: "failed";
      verified_version: number | undefined;
      failure_reason: string;
      failure_detail: string;
      pdcp_log_id: string | null;
    };

export async function planAudits(db: Db, full: boolean): Promise<void> {
  await db.query(z.unknown(), "select plan_audits($1)", [full]);
}

export function countQueuedAudits(db: Db): Promise<number> {
  return loadValue(db, z.int(), "select count_queued_audits() as value");
}

/** Leases up to `files` targets that weigh up to `bytes` together, or one that weighs more. Tenants take turns. */
export function claimAudits(
  db: Db,
  queue: AuditQueue,
  leaseId: string,
  { files, bytes }: { files: number; bytes: number },
): Promise<AuditClaim[]> {
  return db.query(valueRow(claim), "select claim_audits($1, $2, $3, $4) as value", [queue, leaseId, files, bytes]);
}

export async function releaseAudit(db: Db, claimed: AuditClaim, reached?: AuditCheckpoint): Promise<void> {
  await db.query(z.unknown(), "select release_audit($1, $2, $3, $4)", [...leaseOf(claimed), JSON.stringify(reached)]);
}

/** Stores nothing if the lease was lost. Returns whether it stored a failure that was not known. */
export function finishAudit(db: Db, claimed: AuditClaim, verdict: AuditVerdict, fromImport: boolean): Promise<boolean> {
  const params = [...leaseOf(claimed), JSON.stringify(verdict), fromImport];
  return isTrue(db, "select finish_audit($1, $2, $3, $4, $5) as value", params);
}

function leaseOf({ tenant_id, target_file_id, lease_id }: AuditClaim): string[] {
  return [tenant_id, target_file_id, lease_id];
}

const result = z.object({
  tenant_id: z.string(),
  target_file_id: z.string(),
  status: z.enum(["passed", "failed"]),
  verified_version: z.int().nullable(),
  failure_reason: z.string().nullable(),
  failure_detail: z.string().nullable(),
  pdcp_log_id: z.string().nullable(),
  checked_at: timestamp,
  swept_at: timestamp.nullable(),
});
export type AuditResult = z.infer<typeof result>;

export interface ResultFilter {
  tenant_id?: string;
  status?: AuditResult["status"];
  after?: [tenantId: string, targetId: string];
  limit: number;
}

export function listAuditResults(db: Db, { tenant_id, status, after, limit }: ResultFilter): Promise<AuditResult[]> {
  const params = [tenant_id, status, after?.[0], after?.[1], limit];
  return db.query(valueRow(result), "select list_audit_results($1, $2, $3, $4, $5) as value", params);
}

/** Drops old unused observations and replay cursors. Returns whether more may be left. */
export function dropExpired(db: Db, limit: number): Promise<boolean> {
  return isTrue(db, "select drop_expired($1) as value", [limit]);
}
