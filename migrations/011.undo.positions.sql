alter table append_only_pdcp_logs alter constraint append_only_pdcp_logs_changeset_id_tenant_id_fkey not deferrable;
alter table path_events alter constraint path_events_changeset_id_tenant_id_fkey not deferrable;
alter table changeset_files drop position, drop path_event_count;
alter table changesets drop position;
