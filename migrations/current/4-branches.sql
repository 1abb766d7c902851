create policy in_reach on branch_conflicts
  using (tenant_id = caller_tenant() and (not caller_is_scoped() or caller_sees_target(target_file_id)));

-- No branch can have this name, and a project has one open row of it at most.
create function is_batch(name text) returns boolean language sql immutable return name = 'merge queue';

-- A file that the branch created has no base.
create function differs_from_base(p_hash text, p_placement jsonb, p_base jsonb) returns boolean language sql immutable
return case when coalesce(p_base -> 'placement' -> 'deleted' = 'true', true) then p_placement -> 'deleted' = 'false'
            else (p_hash, p_placement) is distinct from (p_base ->> 'hash', p_base -> 'placement') end;

-- The files that a branch has written, each beside its origin at the branch's base.
create function branch_files(p_store text)
returns table (target_file_id uuid, version integer, hash text, placement jsonb, origin_id uuid, base jsonb,
               differs boolean)
language sql stable as $$
  select t.target_file_id, t.version, t.current_hash, placement_of(t), c.origin_id, c.base,
         differs_from_base(t.current_hash, placement_of(t), c.base)
    from cloud_target_files t
    left join lateral (select * from branch_copies c where c.target_file_id = t.target_file_id limit 1) c on true
   -- Live and deleted files each have an index of their own.
   where t.tenant_id = caller_tenant() and (t.project = p_store and not t.deleted or t.project = p_store and t.deleted)
$$;

-- Whether all that the branch has ever touched lies within the caller's path prefix.
create function caller_reaches_branch(p_store text) returns boolean
language plpgsql stable security definer set search_path = public, pg_temp as $$
begin
  if caller_setting('path_prefix') is null then
    return true;
  end if;
  return not exists (
    select from branch_files(p_store) f
     where not caller_reaches(p_store, f.base -> 'placement' ->> 'path') and f.base is not null
        or exists (select from path_events e
                    where e.target_file_id = f.target_file_id and not caller_reaches(p_store, e.after ->> 'path')));
end $$;

-- Whether any of it does, or the caller opened it. Otherwise not even its name is shown.
create function caller_sees_branch(branch branches) returns boolean
language plpgsql stable security definer set search_path = public, pg_temp as $$
begin
  if caller_setting('path_prefix') is null or is_batch(branch.name) then
    return not is_batch(branch.name);
  end if;
  return branch.key_name = (select name from api_keys where key_id = caller_setting('key_id')::uuid)
      or exists (select from branch_files(branch.store) f join path_events e using (target_file_id)
                  where caller_reaches(branch.store, e.after ->> 'path'));
end $$;

-- From 1. Null unless it is queued.
create function place_of(branch branches) returns integer language sql stable as $$
  select count(*)::integer from branches
   where tenant_id = branch.tenant_id and project = branch.project and state = 'queued' and (queued_at, store) <= (branch.queued_at, branch.store)
  having branch.state = 'queued'
$$;

create function describe_branch(branch branches) returns jsonb language plpgsql stable as $$
begin
  return (
    select to_jsonb(branch) - 'tenant_id' || jsonb_build_object('whole', whole)
           || case when whole then '{}'::jsonb else '{"message": null, "review": null}' end
      from caller_reaches_branch(branch.store) whole);
end $$;

-- The open branch of that name or else the last that closed, since a name's positions only rise.
create function latest_branch(p_project text, p_name text) returns setof branches language sql stable as $$
  select * from branches where name = p_name and project = p_project order by position desc limit 1
$$;

-- What keeps a name from being opened: a branch that is its folder or lies in it, as git forbids, or their number.
create function branch_obstacle(p_project text, p_name text) returns jsonb language sql stable as $$
  select jsonb_build_object(
           'open_count', count(*),
           'nested_with', min(case when starts_with(p_name, name || '/') or caller_sees_branch(b) then name else p_name || '/…' end)
                            filter (where starts_with(name, p_name || '/') or starts_with(p_name, name || '/')))
    from branches b where project = p_project and not closed and not is_batch(name)
$$;

-- What updates could not merge, each with whether a commit has named its file, or that file's path, since.
create function left_conflicts(p_store text) returns table (id uuid, origin_id uuid, conflict jsonb, named_since boolean)
language plpgsql stable set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off as $$
begin
  return query
  select c.target_file_id, (select b.origin_id from branch_copies b where b.target_file_id = c.target_file_id), c.conflict, exists (
           select from changeset_files later
            where later.project = p_store and later.position > (c.conflict -> 'position')::integer
              and (later.target_file_id = c.target_file_id
                   or later.path = (select path from cloud_target_files t where t.target_file_id = c.target_file_id))
              and (select tool from changesets s where s.changeset_id = later.changeset_id) <> 'update')
    from branch_conflicts c where c.store = p_store;
end $$;

-- A search of a branch runs in Postgres, so a text that an open branch shows is kept before main replaces it. A
-- version that an older branch shows, and that is still current, the newest shows too. This only saves work: a
-- text that it misses is rebuilt when it is needed.
create function keep_text_for_branches() returns trigger language plpgsql as $$
declare
  v_base integer := (select base_position from branches where project = old.project and not closed
                      order by base_position desc limit 1);
begin
  if v_base is null then
    return new;
  elsif old.version = (select version from file_at(old.target_file_id, sequence_at(old.project, v_base))) then
    insert into keyframes (tenant_id, target_file_id, version, content, needed_through)
    values (old.tenant_id, old.target_file_id, old.version, old.current_content, project_position(old.project))
    on conflict do nothing;
  end if;
  return new;
end $$;

-- Version 0 is kept anyway, as the import.
create trigger keep_text_for_branches before update of version on cloud_target_files for each row
  when (new.version > old.version and old.version > 0 and not is_store(old.project))
  execute function keep_text_for_branches();

create function drop_texts_of_no_branch(p_project text) returns void
language plpgsql security definer set search_path = public, pg_temp as $$
begin
  delete from keyframes k
   where tenant_id = caller_tenant()
     and needed_through < (select coalesce(min(base_position), 2147483647) from branches
                            where tenant_id = caller_tenant() and project = p_project and not closed)
     and (select project from cloud_target_files t where t.target_file_id = k.target_file_id) = p_project;
end $$;

-- The rest is the branches' part in commit_changeset. A changeset's `branch` is described in src/store/branches.ts.

create function store_of(p_changeset jsonb) returns text language sql immutable
return coalesce(p_changeset -> 'branch' ->> 'store',
                case when is_store(p_changeset ->> 'project') then p_changeset ->> 'project' end);

-- A name that is not open has no row to lock.
create function lock_branch_names(p_tenant_id uuid, p_project text) returns void language sql
return pg_advisory_xact_lock(hashtextextended('branches ' || p_tenant_id || p_project, 0));

create function lock_branch(p_changeset jsonb) returns void language plpgsql as $$
begin
  if p_changeset -> 'branch' ? 'open' then
    perform lock_branch_names(caller_tenant(), main_of(store_of(p_changeset)));
    perform from branches where store = p_changeset #>> '{branch,open,follows}' for no key update;
  else
    perform from branches where store = store_of(p_changeset) for no key update;
  end if;
end $$;

create function branch_has_moved(p_changeset jsonb) returns boolean language plpgsql as $$
declare
  v_write jsonb := p_changeset -> 'branch';
  v_open jsonb := v_write -> 'open';
  v_project text := main_of(v_write ->> 'store');
  v_obstacle jsonb;
begin
  if v_write ? 'member' and not exists (select from branches where store = v_write #>> '{member,store}'
                                                               and revision = (v_write #> '{member,revision}')::integer) then
    return true;
  elsif v_open is null then
    return not exists (select from branches where store = v_write ->> 'store' and revision = (v_write -> 'revision')::integer);
  end if;

  v_obstacle := branch_obstacle(v_project, v_open ->> 'name');
  if is_abandoned(p_changeset, v_obstacle ->> 'nested_with' is not null or v_obstacle -> 'open_count' >= v_open -> 'max_open') then
    return true;
  end if;
  return (select store from latest_branch(v_project, v_open ->> 'name')) is distinct from v_open ->> 'follows'
      or exists (select from branches where store = v_open ->> 'follows' and revision <> (v_open -> 'replaces')::integer)
      or exists (select from jsonb_to_recordset(v_write -> 'copies') c (origin_id uuid)
                  where not caller_sees_target(c.origin_id));
end $$;

-- Whether main has touched any of the files of a merge since the position that the merge saw.
create function merge_has_moved(p_changeset jsonb, p_target_file_ids uuid[]) returns boolean language plpgsql stable as $$
begin
  return exists (select from changed_since(p_changeset ->> 'project', (p_changeset #> '{branch,main_position}')::integer)
                  where target_file_id = any (p_target_file_ids));
end $$;

-- Other than by a merge.
create function may_write_main(p_project text) returns boolean language plpgsql stable as $$
begin
  if caller_setting('branch_owner') is not null then
    return false;
  elsif exists (select from project_rules where project = p_project and follows_origin) then
    return caller_setting('mirror') is not null;
  end if;
  return caller_setting('bypass_rules') is not null
      or not exists (select from project_rules where project = p_project and required_checks <> '{}');
end $$;

-- Holds every tool to the rules of branches, the target tools included. Call it with the branch locked.
-- `p_merged_store` is the branch that a changeset of main merges.
create function check_may_write(p_project text, p_merged_store text default null) returns void language plpgsql stable as $$
declare
  v_owner text := caller_setting('branch_owner');
  v_branch branches;
begin
  if caller_setting('runner') is not null then
    raise 'a runner writes no file' using errcode = 'PD424';
  end if;
  if p_project is null or not is_store(p_project) then
    if p_merged_store is null and not may_write_main(p_project)
       or v_owner is not null and rules_in(caller_tenant(), p_project) -> 'auto_merge' = 'false' then
      raise 'this key writes only branches' using errcode = 'PD420';
    elsif v_owner is null then
      return;
    end if;
  end if;
  select * into v_branch from branches where store = coalesce(p_merged_store, p_project);
  if v_branch.closed then
    raise 'the branch is closed' using errcode = 'PD422';
  elsif v_branch.key_name <> v_owner and not is_batch(v_branch.name) then
    raise 'another key opened the branch' using errcode = 'PD421';
  end if;
end $$;

-- Whether a branch differs from its base in at most so many files. A dry run gives in `p_planned` what it would change.
create function branch_is_within(p_store text, p_max_files integer, p_planned jsonb default '[]') returns boolean
language plpgsql stable security definer set search_path = public, pg_temp as $$
begin
  if (select count(*) from branch_files(p_store)) + jsonb_array_length(p_planned) <= p_max_files then
    return true;
  end if;
  return (
    select count(*) <= p_max_files
      from branch_files(p_store) f
      full join jsonb_to_recordset(p_planned) p (target_file_id uuid, hash text, placement jsonb, base jsonb)
     using (target_file_id)
     where differs_from_base(coalesce(p.hash, f.hash), coalesce(p.placement, f.placement), coalesce(p.base, f.base)));
end $$;

-- Opens or changes the branch, once the changeset's files are written. Returns it as it then is.
create function write_branch(p_changeset jsonb) returns branches language plpgsql as $$
declare
  v_write jsonb := p_changeset -> 'branch';
  v_store text := store_of(p_changeset);
  v_advances boolean := p_changeset ->> 'status' = 'accepted' and p_changeset ->> 'project' = v_store;
  v_branch branches;
begin
  if v_write -> 'open' ? 'replaces' then
    update branches set state = 'discarded', approval = null, queued_at = null, revision = revision + 1, updated_at = now()
     where store = v_write #>> '{open,follows}';
  end if;
  if v_write ? 'open' then
    insert into branches (tenant_id, store, project, name, key_name, branches_only, state, base_position, position,
                          from_store, from_position)
    select caller_tenant(), v_store, main_of(v_store), o.name, k.name, caller_setting('branch_owner') is not null,
           'open', o.base_position, o.position, o.from_store, o.from_position
      from jsonb_populate_record(null::branches, v_write -> 'open') o, api_keys k
     where k.key_id = caller_setting('key_id')::uuid;
  end if;

  -- In the order in which commits lock main's files, since the foreign key locks each origin.
  insert into branch_copies (tenant_id, target_file_id, store, origin_id, base)
  select caller_tenant(), target_file_id, v_store, origin_id, base
    from jsonb_populate_recordset(null::branch_copies, v_write -> 'copies') order by origin_id
  on conflict (target_file_id) do update set base = excluded.base;
  if v_write ? 'conflicts' then
    insert into branch_conflicts (tenant_id, target_file_id, store, conflict)
    select distinct on (2) caller_tenant(), id, v_store, conflict
      from jsonb_to_recordset(v_write -> 'conflicts') c (path text, origin_id uuid, conflict jsonb),
           coalesce((select target_file_id from cloud_target_files t where project = v_store and t.path = c.path collate "C" and not deleted),
                    (select target_file_id from branch_copies b where b.origin_id = c.origin_id and store = v_store limit 1)) id
     where id is not null
    on conflict (target_file_id) do update set conflict = excluded.conflict;
  end if;

  select * into v_branch from branches where store = v_store;
  if v_advances then
    if not branch_is_within(v_store, (p_changeset -> 'max_branch_files')::integer) then
      raise 'the branch is too large' using errcode = 'PD423';
    end if;
    v_branch.position := v_branch.position + 1;
    v_branch.state := 'open';
    v_branch.standing := null;
    if v_write ? 'member' then
      perform add_member(v_branch, v_branch.position, v_write -> 'member');
    elsif is_batch(v_branch.name) then
      raise 'only the queue writes a batch' using errcode = 'PD422';
    end if;
  end if;
  v_branch := jsonb_populate_record(v_branch, coalesce(v_write -> 'set', '{}'));
  update branches
     set state = v_branch.state, base_position = v_branch.base_position, position = v_branch.position,
         message = v_branch.message, review = v_branch.review, standing = v_branch.standing,
         merge_changeset_id = v_branch.merge_changeset_id,
         approval = case when v_branch.state = 'queued' then v_branch.approval end,
         queued_at = case when v_branch.state = 'queued' then coalesce(queued_at, clock_timestamp()) end,
         revision = revision + 1, updated_at = now()
   where store = v_store;
  if v_branch.state in ('merged', 'discarded') or v_write -> 'set' ? 'base_position' or v_write -> 'open' ? 'replaces' then
    perform drop_texts_of_no_branch(v_branch.project);
  end if;
  return v_branch;
end $$;
