import * as z from "zod";
import { type AuditResult, listAuditResults } from "../../store/audits.ts";
import type { Db } from "../../store/database.ts";
import { cursorOf, encodeCursor } from "../cursors.ts";
import type { Pass } from "./pass.ts";

const MAX_RESULTS = 1000;

export const auditRequest = z.strictObject({ full: z.boolean().default(false) });

export const auditQuery = z.strictObject({
  tenant_id: z.guid().optional(),
  status: z.enum(["passed", "failed"]).optional(),
  limit: z.coerce.number().int().min(1).default(200),
  cursor: cursorOf(z.tuple([z.guid(), z.guid()])).optional(),
});

export async function listAudits(
  db: Db,
  { cursor, limit, ...filter }: z.infer<typeof auditQuery>,
): Promise<{ audits: AuditResult[]; next_cursor: string | null }> {
  const pageSize = Math.min(limit, MAX_RESULTS);
  const found = await listAuditResults(db, { ...filter, after: cursor, limit: pageSize + 1 });
  const last = found.length > pageSize ? found[pageSize - 1] : undefined;
  return {
    audits: found.slice(0, pageSize),
    next_cursor: last ? encodeCursor([last.tenant_id, last.target_file_id]) : null,
  };
}

/** Adds every failure that stands, whichever pass found it, so that an empty list always means all is well so far. */
export async function summarizePass(db: Db, pass: Pass): Promise<Pass & { failed: object[] }> {
  const failures = await listAuditResults(db, { status: "failed", limit: MAX_RESULTS });
  const failed = failures.map(({ tenant_id, target_file_id, failure_reason }) => ({
    tenant_id,
    target_file_id,
    failure_reason,
  }));
  return { ...pass, failed };
}
