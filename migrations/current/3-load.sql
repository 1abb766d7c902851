-- Live files at, above or below each path. It looks past the key's path prefix, because a
-- file out there can stand where a folder must be; the key already knows that file's name.
create function path_occupants(p_project text, p_paths text[])
returns table (path text, target_file_id uuid, changeset_id uuid)
language sql stable security definer set search_path = public, pg_temp as $$
  select distinct t.path, t.target_file_id, case when caller_reaches(p_project, t.path) then e.changeset_id end
    from unnest(p_paths) wanted,
         lateral (
           select t.path, t.target_file_id, t.path_event_count
             from string_to_array(wanted, '/') segments, generate_series(1, cardinality(segments)) depth,
                  lateral (select * from cloud_target_files t
                            where t.tenant_id = caller_tenant() and t.project = p_project and not t.deleted
                              and t.path = array_to_string(segments[:depth], '/') limit 1) t
           union all
           -- '0' follows '/'. One more file than a commit can vacate is enough to prove a clash.
           (select t.path, t.target_file_id, t.path_event_count from cloud_target_files t
             where t.tenant_id = caller_tenant() and t.project = p_project and not t.deleted
               and t.path > wanted || '/' and t.path < wanted || '0'
             order by t.path limit 257)
         ) t
         left join path_events e on e.tenant_id = caller_tenant() and e.target_file_id = t.target_file_id
                                and e.event_index = t.path_event_count - 1
   where caller_reaches(p_project, wanted)
$$;

-- What a decision needs besides its targets. Each part is null unless the request asks for it.
create function load_context(p_load jsonb) returns jsonb language plpgsql stable as $$
declare
  v_context jsonb := '{}';
begin
  if p_load ? 'client_request_id' then
    v_context := jsonb_build_object('prior', (
      select jsonb_build_object('fingerprint', fingerprint, 'reply', reply, 'position', position) from changesets
       where request_scope = p_load ->> 'request_scope' and client_request_id = p_load ->> 'client_request_id'));
  end if;
  if p_load ? 'project' then
    v_context := v_context || jsonb_build_object('position', project_position(p_load ->> 'project'));
  end if;
  if p_load ? 'parent_log_id' then
    v_context := v_context || jsonb_build_object('rejected_parent_target', (
      select target_file_id from append_only_pdcp_logs
       where pdcp_log_id = (p_load ->> 'parent_log_id')::uuid and status = 'rejected'));
  end if;
  if p_load ?| array['observation_id', 'bundle_id'] then
    v_context := v_context || jsonb_build_object('observations', (
      select jsonb_agg(to_jsonb(o) - 'tenant_id' - 'created_at' order by bundle_ordinal) from observations o
       where observation_id = (p_load ->> 'observation_id')::uuid
          or observation_bundle_id = (p_load ->> 'bundle_id')::uuid));
  end if;
  if jsonb_array_length(p_load -> 'destinations') > 0 then
    v_context := v_context || jsonb_build_object('occupants', (
      select jsonb_agg(o)
        from path_occupants(p_load ->> 'project', array(select jsonb_array_elements_text(p_load -> 'destinations'))) o));
  end if;
  if p_load ? 'reverts' then
    v_context := v_context || jsonb_build_object('reversions', (
      select jsonb_agg(jsonb_build_object('changeset_id', changeset_id, 'reverted_by', reverted_by)) from reversions
       where changeset_id = any (array(select jsonb_array_elements_text(p_load -> 'reverts')::uuid))));
  end if;
  return v_context;
end $$;

-- Step 1 of the commit protocol, and every read of text. STABLE, so all of it sees one snapshot.
-- The first row is the context; each further row is a target that was found.
--
-- Here and in commit_changeset each statement is a lookup by key. It is planned once for a connection, and
-- never as a scan, which would suit a new, empty table and then grow with it.
create function load_state(p_load jsonb) returns table (item json, content text) language plpgsql stable
set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off as $$
declare
  v_context jsonb := load_context(p_load);
  v_budget bigint := (p_load ->> 'max_bytes')::bigint;
  v_wanted record;
  v_target cloud_target_files;
  v_has_text boolean;
  v_cached_version integer;
  v_since integer;
begin
  return query select v_context::json, null::text;
  -- A project commit's key is looked up before its paths resolve: a retry must not fail on their size.
  if v_context ->> 'prior' is not null and p_load ? 'project' then
    return;
  end if;

  for v_wanted in
    select * from rows from (jsonb_to_recordset(p_load -> 'targets')
      as (id uuid, path text, since integer, cached_hash text, max_text_bytes integer, with_events boolean))
      with ordinality
  loop
    if v_wanted.id is not null then
      select * into v_target from cloud_target_files where target_file_id = v_wanted.id;
    else
      select * into v_target from cloud_target_files
       where project = p_load ->> 'project' and path = v_wanted.path collate "C" and not deleted;
    end if;
    continue when not found;

    -- The limit counts cached text too, so that it does not depend on which isolate asks.
    v_has_text := coalesce(octet_length(v_target.current_content) <= v_wanted.max_text_bytes, true);
    if v_has_text then
      v_budget := v_budget - octet_length(v_target.current_content);
    end if;
    if v_wanted.since < v_target.version then
      v_budget := v_budget - (select coalesce(sum(octet_length(splices) + 160), 0) from append_only_pdcp_logs
                               where target_file_id = v_target.target_file_id and after_version > v_wanted.since);
    end if;
    if v_budget < 0 then
      raise 'too much stored text for one call' using errcode = 'PD413';
    end if;

    -- A Worker that holds a recent version gets the splices that it missed instead of the text.
    v_cached_version := null;
    if v_wanted.cached_hash = v_target.current_hash then
      v_cached_version := v_target.version;
    elsif v_wanted.cached_hash is not null then
      select max(before_version) into v_cached_version
        from (select before_version, before_hash, sum(octet_length(splices)) over (order by after_version desc) as bytes
                from append_only_pdcp_logs
               where target_file_id = v_target.target_file_id and after_version > v_target.version - 64) recent
       where before_hash = v_wanted.cached_hash and bytes < octet_length(v_target.current_content);
    end if;
    v_since := least(v_wanted.since, v_cached_version, v_target.version);

    return query select json_build_object(
      'index', v_wanted.ordinality - 1,
      'id', v_target.target_file_id,
      'project', v_target.project,
      'content_type', v_target.content_type,
      'version', v_target.version,
      'hash', v_target.current_hash,
      'editing_cycle_id', v_target.active_editing_cycle_id,
      'path_event_count', v_target.path_event_count,
      'placement', placement_of(v_target),
      'cached_version', v_cached_version,
      'steps', case when v_since < v_target.version then (
        select json_agg(json_build_object('version', after_version, 'before_hash', before_hash,
                                          'changeset_id', changeset_id, 'splices', splices::json) order by after_version)
          from append_only_pdcp_logs where target_file_id = v_target.target_file_id and after_version > v_since) end,
      'events', case when v_wanted.with_events then (
        select json_agg(e order by event_index) from visible_path_events e
         where e.target_file_id = v_target.target_file_id) end
    ), case when v_has_text and v_cached_version is null then v_target.current_content end;
  end loop;
end $$;
