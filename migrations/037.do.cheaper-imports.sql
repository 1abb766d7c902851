-- Postgres checks a foreign key with a query for each row, and a push writes rows for thousands of files. These served
-- to cascade deletes. `erase` and `delete_batch` delete targets and chunks themselves, and path events go with their targets.
alter table cloud_target_files
  drop constraint cloud_target_files_tenant_id_fkey, drop constraint cloud_target_files_tenant_id_project_fkey;
alter table chunks drop constraint chunks_tenant_id_fkey;
alter table path_events drop constraint path_events_changeset_id_tenant_id_fkey;

-- It folds as migration 017 does, with a short cut for a path in ASCII. Many tenants have the same project and path.
drop index folded_paths;
create index folded_paths on cloud_target_files (
  hashtext(tenant_id::text || project || ' ' || case when length(path) = octet_length(path) then lower(path) else regexp_replace(
    lower(normalize(path, nfd)), '[\u0080-\u02FF\u0370-\u058F\u10A0-\u10FF\u1C80-\u1FFF\uFF21-\uFF5A]', '?', 'g') end))
  where not deleted and path <> '';

do $$ begin
  alter table staged_lists alter files set compression lz4;
exception when feature_not_supported then null;
end $$;
