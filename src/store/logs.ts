import * as z from "zod";
import { ledgerFactSchema } from "../core/record/facts.ts";
import type { Db } from "./database.ts";
import { asUuid, findValue, timestamp } from "./rows.ts";

const logEntry = z.object({
  pdcp_log_id: z.string(),
  log_sequence: z.int(),
  changeset_id: z.string(),
  status: z.string(),
  failure_reason: z.string().nullable(),
  intent: z.string().nullable(),
  before_version: z.int(),
  after_version: z.int().nullable(),
  before_hash: z.string(),
  after_hash: z.string().nullable(),
  protocol_version: z.string(),
  runtime_version: z.string(),
  client_request_id: z.string().nullable(),
  parent_pdcp_log_id: z.string().nullable(),
  key_id: z.string().nullable(),
  created_at: timestamp,
});
export type LogEntry = z.infer<typeof logEntry>;

const ledgerEntry = ledgerFactSchema.extend({
  ledger_sequence: z.int(),
  pdcp_log_id: z.string(),
  editing_cycle_id: z.string(),
  before_version: z.int(),
  after_version: z.int(),
  intent: z.string().nullable(),
});
export type LedgerEntry = z.infer<typeof ledgerEntry>;

export interface PageQuery {
  target_file_id: string;
  limit: number;
  before_sequence?: number;
}

export interface LogQuery extends PageQuery {
  status?: string;
  client_request_id?: string;
}

export interface LedgerQuery extends PageQuery {
  include_previous_cycles: boolean;
}

/** Newest first; undefined for an unknown or deleted target. */
export function listLogEntries(db: Db, query: LogQuery): Promise<LogEntry[] | undefined> {
  return findValue(
    db,
    logEntry.array(),
    `select (select coalesce(json_agg(page order by log_sequence desc), '[]') from (
              select pdcp_log_id, log_sequence, changeset_id, l.status, failure_reason, intent, before_version,
                     after_version, before_hash, after_hash, protocol_version, runtime_version, client_request_id,
                     parent_pdcp_log_id, key_id, l.created_at
                from append_only_pdcp_logs l left join visible_changesets c using (changeset_id)
               where l.target_file_id = t.target_file_id
                 and log_sequence < (select coalesce($3::bigint, 2147483647))
                 and ($4::text is null or l.status = $4)
                 and ($5::text is null or client_request_id = $5)
               order by log_sequence desc limit $2) page) as value
       from cloud_target_files t where target_file_id = $1 and not deleted`,
    [asUuid(query.target_file_id), query.limit, query.before_sequence, query.status, query.client_request_id],
  );
}

/** Newest first; undefined for an unknown or deleted target. */
export function listLedgerEntries(db: Db, query: LedgerQuery): Promise<LedgerEntry[] | undefined> {
  return findValue(
    db,
    ledgerEntry.array(),
    `select (select coalesce(json_agg(page order by ledger_sequence desc), '[]') from (
              select ledger_sequence, pdcp_log_id, editing_cycle_id, before_version, after_version, intent, change_id,
                     change_index, span_start, span_end, matched_chars, replacement_chars, matched_sha256,
                     replacement_sha256, rationale, risk, metadata
                from ledger_page(t.target_file_id, $3, case when not $4 then t.active_editing_cycle_id end, $2) f
                join append_only_pdcp_logs l using (pdcp_log_id)
                left join visible_changesets c using (changeset_id)) page) as value
       from cloud_target_files t where target_file_id = $1 and not deleted`,
    [asUuid(query.target_file_id), query.limit, query.before_sequence, query.include_previous_cycles],
  );
}
