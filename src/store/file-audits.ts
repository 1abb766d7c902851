import * as z from "zod";
import { branchLabel, labelOf } from "./branches.ts";
import type { Db } from "./database.ts";
import type { Slice } from "./directory.ts";
import { timestamp } from "./rows.ts";

/** `outdated` passed its last audit and has changed since. `unchecked` has had none. */
const auditStatus = z.enum(["failed", "outdated", "unchecked", "passed"]);
export type AuditStatus = z.infer<typeof auditStatus>;

const AUDITED_FILES = `(
  select target_file_id, project, path, deleted, version, verified_version, failure_reason, failure_detail,
         pdcp_log_id, checked_at,
         case when status is null then 'unchecked'
              when status = 'failed' then 'failed'
              when (version, current_hash, path_event_count) = (verified_version, verified_hash, verified_path_events)
                then 'passed'
              else 'outdated' end as status
    from cloud_target_files left join audit_results using (tenant_id, target_file_id)) audited`;

const fileAudit = z.object({
  target_file_id: z.string(),
  project: z.string().nullable(),
  branch: branchLabel.nullable(),
  path: z.string(),
  deleted: z.boolean(),
  status: auditStatus,
  verified_version: z.int().nullable(),
  failure_reason: z.string().nullable(),
  failure_detail: z.string().nullable(),
  /** The changeset of the record that failed, if the fault lies in one. */
  changeset_id: z.string().nullable(),
  checked_at: timestamp.nullable(),
});
export type FileAudit = z.infer<typeof fileAudit>;

const FILE_AUDITS = `
  select target_file_id, main_of(project) as project, ${labelOf("audited.project")} as branch,
         path, deleted, status, verified_version, failure_reason, failure_detail, checked_at,
         (select changeset_id from append_only_pdcp_logs l where l.pdcp_log_id = audited.pdcp_log_id) as changeset_id
    from ${AUDITED_FILES}`;

export function findFailedAudits(db: Db, targetIds: string[]): Promise<FileAudit[]> {
  return db.query(fileAudit, `${FILE_AUDITS} where target_file_id = any ($1::uuid[]) and status = 'failed'`, [
    targetIds,
  ]);
}

/** Every target, deleted ones too, since their history is audited. In the order of `auditStatus`. */
export function listFileAudits(db: Db, { offset, limit }: Slice): Promise<FileAudit[]> {
  return db.query(
    fileAudit,
    `${FILE_AUDITS} order by array_position($1::text[], status), audited.project, path, target_file_id offset $2 limit $3`,
    [auditStatus.options, offset, limit],
  );
}

const auditCount = z.object({ status: auditStatus, files: z.int() });
export type AuditCount = z.infer<typeof auditCount>;

export function countFileAudits(db: Db): Promise<AuditCount[]> {
  return db.query(
    auditCount,
    `select status, count(*)::integer as files from ${AUDITED_FILES}
      group by status order by array_position($1::text[], status)`,
    [auditStatus.options],
  );
}
