-- What it costs to load one version's step: its splices, and the fields around them.
create function step_bytes(splices text) returns integer language sql immutable
  return coalesce(octet_length(splices), 0) + 160;

-- The most bytes of steps between two keyframes. Tied to the text's size, so keyframes never outweigh the steps.
create function keyframe_span(content text) returns integer language sql immutable
  return greatest(octet_length(content), 65536);

-- A trigger, so that it serves every writer. The version's record is logged before its text changes.
create function keep_due_keyframe() returns trigger language plpgsql as $$
begin
  new.bytes_since_keyframe := old.bytes_since_keyframe + coalesce((
    select step_bytes(splices) from append_only_pdcp_logs
     where target_file_id = new.target_file_id and after_version = new.version), 0);
  if new.bytes_since_keyframe > keyframe_span(new.current_content) then
    insert into keyframes (tenant_id, target_file_id, version, content)
    values (new.tenant_id, new.target_file_id, new.version, new.current_content) on conflict do nothing;
    new.bytes_since_keyframe := 0;
  end if;
  return new;
end $$;

create trigger keep_due_keyframe before update of version on cloud_target_files
  for each row when (new.version > old.version) execute function keep_due_keyframe();

-- Most pushed files are never edited, so one has no snapshot until its first text is about to go.
create function keep_import() returns trigger language plpgsql security definer set search_path = public, pg_temp as $$
begin
  insert into target_snapshots (tenant_id, target_file_id, version, content_hash, content)
  -- The logged hash, so that an altered text stays known as one. A file that this changeset made has none yet.
  values (old.tenant_id, old.target_file_id, 0,
          coalesce((select content_hash from import_of(old.target_file_id)), old.current_hash), old.current_content)
  on conflict do nothing;
  return new;
end $$;

create trigger keep_import before update of version on cloud_target_files
  for each row when (old.version = 0 and new.version > 0) execute function keep_import();

-- The text from which replay starts. Without a snapshot it is the head, and the hash is the one that its changeset logged.
create function import_of(p_target_file_id uuid) returns table (version integer, content_hash text, content text)
language sql stable as $$
  select version, content_hash, content from target_snapshots
   where target_file_id = p_target_file_id and closed_editing_cycle_id is null
  union all
  select 0, (select content_hash from changeset_files where target_file_id = p_target_file_id order by changeset_sequence limit 1),
         current_content
    from cloud_target_files where target_file_id = p_target_file_id and version = 0
  limit 1
$$;

-- A version's hash, and the changeset that made it unless it is the import. No row if the target has no such version.
create function version_of(p_target_file_id uuid, p_version integer) returns table (hash text, changeset_id uuid)
language sql stable as $$
  select after_hash, changeset_id from append_only_pdcp_logs
   where target_file_id = p_target_file_id and after_version = p_version
  union all
  select before_hash, null from append_only_pdcp_logs
   where target_file_id = p_target_file_id and after_version = p_version + 1
  union all
  select current_hash, null from cloud_target_files where target_file_id = p_target_file_id and version = p_version
  limit 1
$$;

create function keyframe_is_sound(p_target_file_id uuid, p_version integer, p_content text) returns boolean
language sql stable
  return text_hash(p_content) is not distinct from (select hash from version_of(p_target_file_id, p_version));

create function first_damaged_keyframe(p_target_file_id uuid, p_from integer) returns integer language plpgsql stable as $$
begin
  return (select version from keyframes
           where target_file_id = p_target_file_id and version >= p_from
             and not keyframe_is_sound(target_file_id, version, content)
           order by version limit 1);
end $$;

-- Keeps texts that a Worker rebuilt: [{version, content}]. Returns false, and keeps none, if one is not its version's.
create function keep_keyframes(p_target_file_id uuid, p_keyframes jsonb) returns boolean language plpgsql as $$
begin
  if exists (select from jsonb_populate_recordset(null::keyframes, p_keyframes)
              where not keyframe_is_sound(p_target_file_id, version, content)) then
    return false;
  end if;
  insert into keyframes (tenant_id, target_file_id, version, content)
  select caller_tenant(), p_target_file_id, version, content
    from jsonb_populate_recordset(null::keyframes, p_keyframes) order by version on conflict do nothing;
  return true;
end $$;

-- How far from p_from towards p_to, in either direction, the steps stay within p_max_bytes. It always takes one step.
-- It walks the index and stops, since a sum or a sort would read all the history between.
create function reach_of_steps(p_target_file_id uuid, p_from integer, p_to integer, p_max_bytes bigint,
                               out version integer, out bytes bigint, out is_all boolean)
language plpgsql stable set enable_sort = off as $$
declare
  v_steps refcursor;
  v_version integer;
  v_bytes integer;
begin
  version := p_from;
  bytes := 0;
  if p_from < p_to then
    open v_steps for select after_version, step_bytes(splices) from append_only_pdcp_logs
      where target_file_id = p_target_file_id and after_version > p_from and after_version <= p_to
      order by after_version;
  else
    open v_steps for select after_version - 1, step_bytes(splices) from append_only_pdcp_logs
      where target_file_id = p_target_file_id and after_version > p_to and after_version <= p_from
      order by after_version desc;
  end if;
  loop
    fetch v_steps into v_version, v_bytes;
    is_all := not found;
    exit when is_all or (bytes > 0 and bytes + v_bytes > p_max_bytes);
    version := v_version;
    bytes := bytes + v_bytes;
  end loop;
  close v_steps;
end $$;

create function steps_between(p_target_file_id uuid, p_after integer, p_through integer) returns json
language plpgsql stable as $$
begin
  return (select json_agg(json_build_object('version', after_version, 'before_hash', before_hash,
                                            'changeset_id', changeset_id, 'splices', splices::json) order by after_version)
            from append_only_pdcp_logs
           where target_file_id = p_target_file_id and after_version > p_after and after_version <= p_through);
end $$;

create function utf16_length(content text) returns integer language sql immutable
  return 2 * length(content) - length(regexp_replace(content, '[\U00010000-\U0010FFFF]', '', 'g'));

-- Each splice as [at, units removed, units inserted].
create function splice_sizes(p_splices text) returns json language sql immutable as $$
  select coalesce(json_agg(json_build_array(splice -> 'at', utf16_length(splice ->> 'removed'),
                                            utf16_length(splice ->> 'inserted')) order by ordinality), '[]')
    from jsonb_array_elements(p_splices::jsonb) with ordinality as listed (splice, ordinality)
$$;

-- The whole text that lies fewest versions from p_version: a keyframe, the import or the head.
create function nearest_text(p_target_file_id uuid, p_version integer) returns table (version integer, content text)
language sql stable as $$
  select version, content from (
    select version, current_content as content from cloud_target_files where target_file_id = p_target_file_id
    union all
    select version, content from target_snapshots
     where target_file_id = p_target_file_id and closed_editing_cycle_id is null
    union all
    (select version, content from keyframes
      where target_file_id = p_target_file_id and version <= p_version order by version desc limit 1)
    union all
    (select version, content from keyframes
      where target_file_id = p_target_file_id and version > p_version order by version limit 1)
  ) texts order by abs(version - p_version), version limit 1
$$;
