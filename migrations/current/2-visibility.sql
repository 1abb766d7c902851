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

do $$
declare
  v_table text;
begin
  foreach v_table in array array['target_snapshots', 'changesets', 'changeset_files', 'reversions', 'path_events',
                                 'append_only_pdcp_logs', 'append_only_manifest_ledger'] loop
    execute format('create trigger append_only before update or delete or truncate on %I
                    for each statement execute function refuse_rewrite()', v_table);
  end loop;

  foreach v_table in array array['target_snapshots', 'path_events', 'append_only_pdcp_logs',
                                 'append_only_manifest_ledger', 'replay_checkpoints', 'keyframes'] loop
    execute format('create policy in_reach on %I using (tenant_id = caller_tenant()
                    and (not caller_is_scoped() or caller_sees_target(target_file_id)))', v_table);
  end loop;
end $$;

create policy in_reach on projects
  using (tenant_id = caller_tenant() and project = coalesce(caller_setting('project'), project));

create policy in_reach on cloud_target_files using (tenant_id = caller_tenant() and caller_reaches(project, path));

create policy in_reach on changeset_files using (
  tenant_id = caller_tenant() and (not caller_is_scoped() or
    case when target_file_id is null then caller_reaches(project, path) else caller_sees_target(target_file_id) end)
);

-- A key always sees its own attempts, or its request keys would stop deduplicating.
create policy in_reach on changesets using (
  tenant_id = caller_tenant() and (not caller_is_scoped() or key_id = caller_setting('key_id')::uuid
    or exists (select from changeset_files f where f.changeset_id = changesets.changeset_id))
);

create policy in_reach on reversions using (tenant_id = caller_tenant());

create function placement_of(target cloud_target_files) returns jsonb language sql stable
  return jsonb_build_object('path', (target).path, 'deleted', (target).deleted, 'executable', (target).executable,
                            'line_endings', (target).line_endings, 'export_ending', (target).export_ending);

-- Policies hide rows. These views also hide what a visible row says about the outside of a key's
-- scope: the intent and reply of a changeset that reaches there, and a path that a file once had there.

create view visible_changesets with (security_invoker) as
select c.changeset_id, c.changeset_sequence, c.project, c.position, c.tool, c.status, c.code, c.key_id, c.erased,
       c.created_at, (select name from api_keys k where k.key_id = c.key_id) as key_name,
       reach.whole,
       case when reach.whole then c.intent end as intent,
       -- Another key's reply about a missing path can name other paths and projects.
       case when reach.whole and (not caller_is_scoped() or c.key_id = caller_setting('key_id')::uuid or not exists (
         select from changeset_files f where f.changeset_id = c.changeset_id and f.target_file_id is null
       )) then c.reply end as reply
  from changesets c,
       lateral (select not caller_is_scoped() or c.file_count = (
         select count(*) from changeset_files f
           left join path_events e using (changeset_id, target_file_id)
          where f.changeset_id = c.changeset_id
            and caller_reaches(f.project, f.path) and caller_reaches(f.project, coalesce(e.before_path, f.path))
       ) as whole) reach;

create view visible_changeset_files with (security_invoker) as
select f.changeset_id, f.changeset_sequence, f.ordinal, f.target_file_id, f.project, f.version, f.content_hash,
       case when caller_reaches(f.project, f.path) then f.path
            else (select path from cloud_target_files t where t.target_file_id = f.target_file_id) end as path
  from changeset_files f;

create view visible_path_events with (security_invoker) as
select e.target_file_id, e.event_index, e.changeset_id,
       case when caller_reaches(t.project, e.before_path) then e.before
            else jsonb_set(e.before, '{path}', to_jsonb(t.path)) end as before,
       case when caller_reaches(t.project, e.after ->> 'path') then e.after
            else jsonb_set(e.after, '{path}', to_jsonb(t.path)) end as after
  from path_events e join cloud_target_files t using (target_file_id);

create policy in_reach on observations
  using (tenant_id = caller_tenant() and (not caller_is_scoped() or caller_sees_target(target_file_id)));

-- Once consumed, an observation is evidence that replay checks.
create trigger append_only after update or delete on observations
  for each row when (old.consumed_by_log_id is not null) execute function refuse_rewrite();
