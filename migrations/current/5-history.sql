-- Accepted records after a version, with their evidence: as many as fit in about p_max_bytes, and at least one.
-- It walks the index, since a sort would read the rest of the history for each page.
-- Unless p_whole, an entry that alone is over the limit comes without its record and its splices.
create function history_entries(p_target_file_id uuid, p_after integer, p_through integer, p_max_bytes integer,
                                p_whole boolean default true)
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
      'pdcp_content', record_of(l), 'pdcp_content_hash', pdcp_content_hash,
      'splices', coalesce(splices, ''), 'splices_hash', coalesce(splices_hash, ''),
      'ledger', (select coalesce(jsonb_agg(to_jsonb(f) - 'tenant_id' - 'target_file_id' - 'ledger_sequence' - 'pdcp_log_id'
                                           order by ledger_sequence), '[]')
                   from facts_of(l) f),
      'observations', (select coalesce(jsonb_agg(to_jsonb(o) - 'tenant_id' - 'created_at' order by bundle_ordinal), '[]')
                         from observations o where o.consumed_by_log_id = l.pdcp_log_id))
      from append_only_pdcp_logs l
     where target_file_id = p_target_file_id and after_version > p_after and after_version <= p_through
       and status = 'accepted'
     order by after_version
  loop
    v_bytes := v_bytes + octet_length(v_entry::text);
    exit when v_bytes > p_max_bytes and cardinality(v_entries) > 0;
    if v_bytes > p_max_bytes and not p_whole then
      return json_build_array(v_entry::jsonb - 'pdcp_content' - 'splices');
    end if;
    v_entries := v_entries || v_entry;
  end loop;
  return array_to_json(v_entries);
end $$;

-- The newest version of a target that has a ledger fact numbered below p_before.
-- Facts are numbered in the order of versions, so bisection stands in for an index that every commit would pay for.
create function version_before_fact(p_target_file_id uuid, p_before bigint) returns integer
language plpgsql stable set enable_sort = off as $$
declare
  v_low integer := 0;
  v_high integer := (select version from cloud_target_files where target_file_id = p_target_file_id);
  v_middle integer;
begin
  while v_low < v_high loop
    v_middle := (v_low + v_high + 1) / 2;
    if p_before > (select coalesce(facts_before + 1, (select min(ledger_sequence) from facts_of(l)))
                     from append_only_pdcp_logs l where target_file_id = p_target_file_id and after_version >= v_middle
                    order by after_version limit 1) then
      v_low := v_middle;
    else
      v_high := v_middle - 1;
    end if;
  end loop;
  return v_low;
end $$;

-- Up to p_limit ledger facts, newest first. p_before, and p_cycle_id, which is the newest cycle, may be null.
-- It walks the index, so that only the records on the page are spelled out.
create function ledger_page(p_target_file_id uuid, p_before bigint, p_cycle_id uuid, p_limit integer)
returns setof append_only_manifest_ledger language plpgsql stable set enable_sort = off set jit = off as $$
declare
  v_newest integer := case when p_before is null then 2147483647 else version_before_fact(p_target_file_id, p_before) end;
  v_log append_only_pdcp_logs;
  v_found integer;
begin
  for v_log in
    select * from append_only_pdcp_logs where target_file_id = p_target_file_id and after_version <= v_newest
     order by after_version desc
  loop
    exit when p_limit = 0 or v_log.editing_cycle_id <> p_cycle_id;
    return query select * from facts_of(v_log) where p_before is null or ledger_sequence < p_before
                  order by ledger_sequence desc limit p_limit;
    get diagnostics v_found = row_count;
    p_limit := p_limit - v_found;
  end loop;
end $$;

-- The targets whose history a path names: the file there, those deleted there and, if it is vacant, those that
-- moved away, ranked by `recency`; or, with a null `recency`, the files that are or were in a folder of that name.
create function targets_at(p_project text, p_path text) returns table (target_file_id uuid, recency bigint)
language sql stable as $$
  with live as (select target_file_id from cloud_target_files where project = p_project and path = p_path and not deleted)
  select target_file_id, end_of_history() from live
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

-- About how many bytes of text a changeset wrote or replaced. A move or a deletion counts as a line.
create function changeset_size(p_changeset_id uuid) returns numeric language sql stable as $$
  select coalesce(sum(coalesce(
           (select octet_length(splices) from append_only_pdcp_logs l
             where l.target_file_id = f.target_file_id and l.after_version = f.version and l.changeset_id = f.changeset_id),
           (select octet_length(content) from path_events e, import_of(e.target_file_id)
             where e.target_file_id = f.target_file_id and e.event_index = 0 and e.changeset_id = f.changeset_id),
           40)), 0)
    from changeset_files f where changeset_id = p_changeset_id
$$;
