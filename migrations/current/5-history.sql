-- Accepted records after a version, with their evidence: as many as fit in about p_max_bytes, and at least one.
-- It walks the index, since a sort would read the rest of the history for each page.
create function history_entries(p_target_file_id uuid, p_after integer, p_through integer, p_max_bytes integer)
returns json language plpgsql stable set enable_sort = off set jit = off as $$
declare
  v_entry json;
  v_entries json[] := '{}';
  v_bytes bigint := 0;
begin
  for v_entry in
    select json_build_object(
      'pdcp_log_id', pdcp_log_id, 'editing_cycle_id', editing_cycle_id, 'parent_pdcp_log_id', parent_pdcp_log_id,
      'before_version', before_version, 'after_version', after_version,
      'before_hash', before_hash, 'after_hash', coalesce(after_hash, ''),
      'protocol_version', protocol_version, 'runtime_version', runtime_version,
      'pdcp_content', pdcp_content, 'pdcp_content_hash', pdcp_content_hash,
      'splices', coalesce(splices, ''), 'splices_hash', coalesce(splices_hash, ''),
      'ledger', (select coalesce(jsonb_agg(to_jsonb(f) - 'tenant_id' - 'target_file_id' - 'ledger_sequence' - 'pdcp_log_id'
                                           order by ledger_sequence), '[]')
                   from append_only_manifest_ledger f
                  where f.pdcp_log_id = l.pdcp_log_id and f.target_file_id = l.target_file_id),
      'observations', (select coalesce(jsonb_agg(to_jsonb(o) - 'tenant_id' - 'created_at' order by bundle_ordinal), '[]')
                         from observations o where o.consumed_by_log_id = l.pdcp_log_id))
      from append_only_pdcp_logs l
     where target_file_id = p_target_file_id and after_version > p_after and after_version <= p_through
       and status = 'accepted'
     order by after_version
  loop
    v_bytes := v_bytes + octet_length(v_entry::text);
    exit when v_bytes > p_max_bytes and cardinality(v_entries) > 0;
    v_entries := v_entries || v_entry;
  end loop;
  return array_to_json(v_entries);
end $$;

-- The targets whose history a path names: the file there, those deleted there and, if it is vacant, those that
-- moved away, ranked by `recency`; or, with a null `recency`, the files that are or were in a folder of that name.
-- Each `limit 1` holds the planner to a lookup by key, which it may not choose before a table has statistics.
create function targets_at(p_project text, p_path text) returns table (target_file_id uuid, recency bigint)
language sql stable as $$
  with live as (select target_file_id from cloud_target_files where project = p_project and path = p_path and not deleted)
  select target_file_id, 9223372036854775807 from live
  union all
  select e.target_file_id, (select changeset_sequence from changesets c where c.changeset_id = e.changeset_id)
    from path_events e, lateral (select project, path from cloud_target_files t
                                  where t.target_file_id = e.target_file_id limit 1) t
   where e.before_path = p_path and t.project = p_project and caller_reaches(p_project, p_path)
     and (t.path = p_path or not exists (select from live))
  union all
  select target_file_id, null from cloud_target_files
   where project = p_project and not deleted and path > p_path || '/' and path < p_path || '0'
  union all
  select e.target_file_id, null
    from path_events e, lateral (select project from cloud_target_files t
                                  where t.target_file_id = e.target_file_id limit 1) t
   where e.before_path > p_path || '/' and e.before_path < p_path || '0'
     and t.project = p_project and caller_reaches(p_project, e.before_path)
$$;
