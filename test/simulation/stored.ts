import { withClient } from "../../infra/migrate.ts";

/** A target's rows. `by` is the intent of a changeset, which is the name of the operation that made it. */
export type StoredTarget = {
  id: string;
  project: string | null;
  path: string;
  deleted: boolean;
  version: number;
  hash: string;
  text: string;
  imported: string;
  steps: { by: string; version: number; hash: string; splices: { at: number; removed: string; inserted: string }[] }[];
  /** Its moves, deletions and revivals, in order. */
  events: { by: string }[];
  snapshots: { id: string; version: number; hash: string }[];
};

export type Stored = { targets: StoredTarget[]; changesets: { id: string; by: string; status: string }[] };

const TARGETS = `
  select target_file_id as id, project, path, deleted, version, current_hash as hash, current_content as text,
    coalesce((select content from target_snapshots s where (s.tenant_id, s.target_file_id) = (t.tenant_id, t.target_file_id)
                 and closed_editing_cycle_id is null), case when version = 0 then current_content end) as imported,
    array(select json_build_object('by', intent, 'version', after_version, 'hash', after_hash, 'splices', splices::json)
            from append_only_pdcp_logs l join changesets using (tenant_id, changeset_id)
           where (tenant_id, l.target_file_id) = (t.tenant_id, t.target_file_id) and l.status = 'accepted'
           order by log_sequence, changeset_sequence) as steps,
    array(select json_build_object('by', intent) from path_events e join changesets using (tenant_id, changeset_id)
           where (tenant_id, e.target_file_id) = (t.tenant_id, t.target_file_id) and event_index > 0
           order by event_index, changeset_sequence) as events,
    array(select json_build_object('id', snapshot_id, 'version', s.version,
                                   'hash', encode(sha256(convert_to(content, 'UTF8')), 'hex'))
            from target_snapshots s where (s.tenant_id, s.target_file_id) = (t.tenant_id, t.target_file_id)
           order by snapshot_id) as snapshots
   from cloud_target_files t where tenant_id = $1 and coalesce(project, 'default') = 'default' order by target_file_id`;

const CHANGESETS = "select changeset_id as id, intent as by, status from changesets where tenant_id = $1 order by 1";

/** Reads a tenant's loose targets and its default project straight from the tables, past all of the service's code. */
export function readStored(databaseUrl: string, tenantId: string): Promise<Stored> {
  return withClient(databaseUrl, async (client) => ({
    targets: (await client.query(TARGETS, [tenantId])).rows,
    changesets: (await client.query(CHANGESETS, [tenantId])).rows,
  }));
}
