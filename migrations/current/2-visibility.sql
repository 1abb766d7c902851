create function refuse_rewrite() returns trigger language plpgsql as $$
begin
  if caller_setting('erasing') is null then
    raise '% is append-only', tg_table_name using errcode = 'PD405';
  end if;
  return null;
end $$;

create function caller_sees_target(p_target_file_id uuid) returns boolean language plpgsql stable as $$
begin
  return exists (select from cloud_target_files where target_file_id = p_target_file_id);
end $$;

-- The version with which a file last came into the caller's path prefix, if it had another that never lay there;
-- otherwise 0. A move and an edit in one changeset happen at once: the new version lies at the new path alone.
-- A revert can move a deleted file. That brings no text in, so the result may lie beyond the head.
create function arrival_version(p_target_file_id uuid) returns integer
language plpgsql stable security definer set search_path = public, pg_temp as $$
declare
  v_target record;
  v_event record;
  v_inside boolean := false;
  v_version integer;
  v_last_inside integer;
  v_arrival integer := 0;
begin
  select project, version into v_target from cloud_target_files
   where target_file_id = p_target_file_id and tenant_id = caller_tenant();
  if not found then
    return 0;
  end if;
  v_last_inside := (select version - 1 from import_of(p_target_file_id));
  for v_event in
    select event_index, changeset_id, caller_reaches(v_target.project, after ->> 'path') as reached,
           (after -> 'deleted')::boolean as deleted
      from path_events where target_file_id = p_target_file_id order by event_index
  loop
    continue when v_event.reached = v_inside or (v_event.reached and v_event.deleted and v_event.event_index > 0);
    v_inside := v_event.reached;
    continue when v_event.event_index = 0;
    select version into v_version from changeset_files
     where changeset_id = v_event.changeset_id and target_file_id = p_target_file_id;
    if not v_inside then
      v_last_inside := coalesce((select before_version from append_only_pdcp_logs
                                  where target_file_id = p_target_file_id and after_version = v_version
                                    and changeset_id = v_event.changeset_id), v_version);
    elsif v_version > v_last_inside + 1 then
      v_arrival := v_version;
    end if;
  end loop;
  return case when v_inside or v_last_inside = v_target.version then v_arrival else v_target.version + 1 end;
end $$;

-- Where a target's history starts for the caller. Null if it cannot see the target.
create function first_visible_version(p_target_file_id uuid) returns integer language plpgsql stable as $$
begin
  return (select case when path_event_count > 1 and caller_setting('path_prefix') is not null
                      then arrival_version(target_file_id) else 0 end
            from cloud_target_files where target_file_id = p_target_file_id);
end $$;

create function history_is_withheld(p_target_file_id uuid) returns boolean language sql stable
  return caller_setting('path_prefix') is not null and coalesce(first_visible_version(p_target_file_id) > 0, false);

create function caller_sees_log(p_pdcp_log_id uuid) returns boolean language plpgsql stable as $$
begin
  return exists (select from append_only_pdcp_logs where pdcp_log_id = p_pdcp_log_id);
end $$;

do $$
declare
  v_table text;
  v_version text;
begin
  foreach v_table in array array['target_snapshots', 'changesets', 'changeset_files', 'reverts', 'path_events',
                                 'append_only_pdcp_logs', 'append_only_manifest_ledger'] loop
    execute format('create trigger append_only before update or delete or truncate on %I
                    for each statement execute function refuse_rewrite()', v_table);
  end loop;

  for v_table, v_version in
    values ('target_snapshots', 'version'), ('keyframes', 'version'), ('replay_checkpoints', 'version'),
           ('append_only_pdcp_logs', 'before_version'), ('observations', 'target_version'), ('chunk_uses', 'version')
  loop
    execute format('create policy in_reach on %I using (tenant_id = caller_tenant()
                    and (not caller_is_scoped() or %I >= first_visible_version(target_file_id)))', v_table, v_version);
  end loop;
end $$;

create policy in_reach on path_events
  using (tenant_id = caller_tenant() and (not caller_is_scoped() or caller_sees_target(target_file_id)));

-- A copy that has left the key's reach must still hide its origin, or the key would make a second copy.
create policy in_reach on branch_copies using (
  tenant_id = caller_tenant()
  and (not caller_is_scoped() or caller_sees_target(target_file_id) or caller_sees_target(origin_id))
);

create policy in_reach on append_only_manifest_ledger
  using (tenant_id = caller_tenant() and (not caller_is_scoped() or caller_sees_log(pdcp_log_id)));

create policy in_reach on projects
  using (tenant_id = caller_tenant() and caller_reaches_project(project));

create policy in_reach on branches
  using (tenant_id = caller_tenant() and caller_reaches_project(project));

-- The next two are not written into their policies, which Postgres sets up anew for each statement of a commit.
create function target_is_in_scope(p_target_file_id uuid, p_project text, p_path text, p_deleted boolean, p_version integer)
returns boolean language plpgsql stable as $$
begin
  return caller_reaches(p_project, p_path)
    and (not p_deleted or caller_setting('path_prefix') is null or arrival_version(p_target_file_id) <= p_version);
end $$;

create function named_file_is_in_scope(p_target_file_id uuid, p_project text, p_path text)
returns boolean language plpgsql stable as $$
begin
  return case when p_target_file_id is null or caller_setting('path_prefix') is null then caller_reaches(p_project, p_path)
              else caller_sees_target(p_target_file_id) end;
end $$;

create policy in_reach on cloud_target_files using (
  tenant_id = caller_tenant()
  and (not caller_is_scoped() or target_is_in_scope(target_file_id, project, path, deleted, version))
);

create policy in_reach on changeset_files using (
  tenant_id = caller_tenant() and (not caller_is_scoped() or named_file_is_in_scope(target_file_id, project, path))
);

-- The policy costs a lookup for each file, and a push may name thousands before the key's folder. A plain comparison is
-- tested ahead of it, so the files that were named inside the folder are tried first.
create function caller_sees_a_file_of(p_changeset_id uuid) returns boolean language plpgsql stable set enable_seqscan = off as $$
declare
  v_prefix text := caller_setting('path_prefix');
begin
  return v_prefix is not null and exists (select from changeset_files
                                           where changeset_id = p_changeset_id and path >= v_prefix and path < v_prefix || '0')
      or exists (select from changeset_files where changeset_id = p_changeset_id);
end $$;

-- A key always sees its own attempts, or its request keys would stop deduplicating.
create policy in_reach on changesets using (
  tenant_id = caller_tenant() and (not caller_is_scoped() or key_id = caller_setting('key_id')::uuid
    or position is not null and caller_setting('path_prefix') is null and caller_reaches(project, null)
    or caller_sees_a_file_of(changeset_id))
);

create policy in_reach on reverts using (tenant_id = caller_tenant());

create function placement_of(target cloud_target_files) returns jsonb language sql stable
  return jsonb_strip_nulls(jsonb_build_object(
    'path', (target).path, 'deleted', (target).deleted, 'executable', (target).executable, 'line_endings', (target).line_endings,
    'export_ending', (target).export_ending, 'odd_endings', (target).odd_endings, 'pointer', (target).pointer));

-- A merge's intent is the branch's message, which can tell of work that the merge does not land.
create function caller_sees_message(p_merged_store text) returns boolean language plpgsql stable as $$
begin
  return caller_reaches_branch(p_merged_store);
end $$;

-- Whether the caller reaches each file of a changeset, where it was and where it went. It stops at the first that it does not.
create function caller_reaches_files(p_changeset_id uuid, p_count integer) returns boolean
language plpgsql stable set enable_seqscan = off as $$
begin
  return not exists (
    select from generate_series(0, p_count - 1) wanted
     where (select caller_reaches(project, path) and caller_reaches(project, coalesce((
                     select before_path from path_events e
                      where e.target_file_id = f.target_file_id and event_index = f.path_event_count - 1
                        and e.changeset_id = f.changeset_id), path))
              from changeset_files f where changeset_id = p_changeset_id and ordinal = wanted) is not true);
end $$;

-- Policies hide rows. These views also hide what a visible row says about the outside of a key's
-- scope: the intent and reply of a changeset that reaches there, and a path that a file once had there.

create view visible_changesets with (security_invoker) as
select c.changeset_id, c.changeset_sequence, c.project, c.position, c.tool, c.status, c.code, c.key_id, c.erased,
       case when caller_setting('path_prefix') is null then c.command end as command,
       c.git_author, c.created_at, coalesce(merged.key_name, sender.name) as key_name,
       merged.name as merged_branch, case when merged.name is not null then sender.name end as merged_by,
       reach.whole,
       case when caller_setting('path_prefix') is null and not c.erased then c.file_count
            else (select count(*)::integer from changeset_files f where f.changeset_id = c.changeset_id) end as file_count,
       case when reach.whole and (c.merged_store is null or caller_sees_message(c.merged_store)) then c.intent end as intent,
       -- Another key's reply about a missing path can name other paths and projects,
       -- and one about an old rev can quote a withheld version.
       case when reach.whole and (not caller_is_scoped() or c.key_id = caller_setting('key_id')::uuid or not exists (
         select from changeset_files f
          where f.changeset_id = c.changeset_id and (f.target_file_id is null or history_is_withheld(f.target_file_id))
       )) then c.reply end as reply
  from changesets c
  left join lateral (select name, key_name from branches b where b.store = c.merged_store limit 1) merged on true,
       lateral (select (select name from api_keys k where k.key_id = c.key_id) as name offset 0) sender,
       lateral (select caller_setting('path_prefix') is null or caller_reaches_files(c.changeset_id, c.file_count) as whole) reach;

create view visible_changeset_files with (security_invoker) as
select f.changeset_id, f.changeset_sequence, f.ordinal, f.target_file_id, f.project, f.version, f.path_event_count,
       -- A hash would confirm a guess at the text.
       case when caller_setting('path_prefix') is not null and f.version < first_visible_version(f.target_file_id)
            then repeat('0', 64) else f.content_hash end as content_hash,
       -- Whether the changeset found the file at a withheld version.
       history_is_withheld(f.target_file_id) and first_visible_version(f.target_file_id) > coalesce((
         select version from changeset_files earlier
          where earlier.target_file_id = f.target_file_id and earlier.changeset_sequence < f.changeset_sequence
          order by changeset_sequence desc limit 1), -1) as withheld,
       case when caller_reaches(f.project, f.path) then f.path
            else (select path from cloud_target_files t where t.target_file_id = f.target_file_id) end as path
  from changeset_files f;

-- A pointer, and where the endings change, tell of a version's contents.
create function visible_placement(p_target_file_id uuid, p_event_index integer, p_placement jsonb) returns jsonb
language plpgsql stable as $$
declare
  v_target record;
begin
  select project, path into v_target from cloud_target_files where target_file_id = p_target_file_id;
  if p_placement ?| '{pointer, odd_endings}' and first_visible_version(p_target_file_id) > (
    select max(version) from changeset_files where target_file_id = p_target_file_id and path_event_count = p_event_index + 1) then
    p_placement := p_placement - 'pointer' - 'odd_endings';
  end if;
  return case when caller_reaches(v_target.project, p_placement ->> 'path') then p_placement
              else jsonb_set(p_placement, '{path}', to_jsonb(v_target.path)) end;
end $$;

create view visible_path_events with (security_invoker) as
select target_file_id, event_index, changeset_id,
       case when caller_setting('path_prefix') is null then before
            else visible_placement(target_file_id, event_index - 1, before) end as before,
       case when caller_setting('path_prefix') is null then after
            else visible_placement(target_file_id, event_index, after) end as after
  from path_events;

-- Once consumed, an observation is evidence that replay checks.
create trigger append_only after update or delete on observations
  for each row when (old.consumed_by_log_id is not null) execute function refuse_rewrite();
