create function revoke_tenant_keys(p_tenant_id uuid) returns void
language sql security definer set search_path = public, pg_temp as $$
  update api_keys set revoked_at = now() where tenant_id = p_tenant_id and revoked_at is null
$$;

-- Blanks every changeset that named the target, by id or by any path that it ever had.
create function blank_changesets(p_tenant_id uuid, p_target_file_id uuid, p_project text) returns void
language sql as $$
  with paths as (
    select after ->> 'path' as path from path_events where (tenant_id, target_file_id) = (p_tenant_id, p_target_file_id)
  ), by_path as (
    delete from changeset_files
     where tenant_id = p_tenant_id and target_file_id is null and main_of(project) = p_project
       and path in (select path from paths)
    returning changeset_id
  ), named as (
    select changeset_id from changeset_files where (tenant_id, target_file_id) = (p_tenant_id, p_target_file_id)
    union select changeset_id from by_path
    -- A rejection of another path may quote this one: as a near name, or in its detail as the file in the way.
    union select changeset_id
      from changesets c, paths, lateral (select to_json(path)::text as quoted) q
     where tenant_id = p_tenant_id and status <> 'accepted'
       and project = any (array[p_project, p_project || '/']
                          || array(select store from branches where (tenant_id, project) = (p_tenant_id, p_project)))
       and (strpos(reply, quoted) > 0 or strpos(reply, left(substr(to_json(quoted)::text, 2), -1)) > 0)
       and not exists (select from changeset_files f
                        where (f.tenant_id, f.changeset_id) = (c.tenant_id, c.changeset_id) and f.path = paths.path)
  )
  update changesets set request = null, reply = null, intent = null, command = null, fingerprint = null, erased = true
   where tenant_id = p_tenant_id and changeset_id in (select changeset_id from named)
$$;

-- What a branch says of itself can quote any of its files, as an intent can, and so can its merge.
create function blank_branches(p_tenant_id uuid, p_stores text[]) returns void language sql as $$
  delete from comments where tenant_id = p_tenant_id and store = any (p_stores);
  with blanked as (
    update branches set message = null, review = null where tenant_id = p_tenant_id and store = any (p_stores)
    returning merge_changeset_id
  )
  update changesets set request = null, reply = null, intent = null, command = null, fingerprint = null, erased = true
   where tenant_id = p_tenant_id
     and (project = any (p_stores) and (status <> 'accepted' or tool = 'update')
          or changeset_id in (select merge_changeset_id from blanked))
$$;

-- All the targets that are one file: main's, its copies on branches, and what `open` copied from branch to branch.
create function copies_of(p_tenant_id uuid, p_target_file_id uuid) returns uuid[] language sql stable as $$
  with recursive opened as materialized (
    select made.target_file_id as copy_id, source.target_file_id as source_id
      from branches b
      join changesets c on c.project = b.store and c.tool = 'open'
      join changeset_files made on made.changeset_id = c.changeset_id
      join changeset_files source on source.project = b.from_store and source.position <= b.from_position
                                 and (source.path, source.content_hash) = (made.path, made.content_hash)
     where b.tenant_id = p_tenant_id and b.from_store is not null
  ), file (id) as (
    select p_target_file_id
    union
    select other from file, lateral (
      select origin_id from branch_copies where (tenant_id, target_file_id) = (p_tenant_id, id)
      union all select target_file_id from branch_copies where (tenant_id, origin_id) = (p_tenant_id, id)
      union all select copy_id from opened where source_id = id
      union all select source_id from opened where copy_id = id) linked (other)
  )
  select array_agg(id) from file
$$;

-- A command can quote a file that it did not change, as `grep SECRET .env >>notes` does.
create function blank_commands(p_tenant_id uuid, p_ids uuid[], p_project text) returns void language sql as $$
  update changesets set command = null
   where tenant_id = p_tenant_id and command is not null and main_of(project) = p_project
     and exists (select from path_events where tenant_id = p_tenant_id and target_file_id = any (p_ids)
                                           and strpos(command, substring(after ->> 'path' from '[^/]*$')) > 0)
$$;

-- Erases a file, on main and on every branch, or, given none, the tenant. Returns the projects whose bells must hear of it,
-- or null if there is no such thing.
create function erase(p_tenant_id uuid, p_target_file_id uuid) returns text[]
language plpgsql security definer set search_path = public, pg_temp set plan_cache_mode = force_custom_plan as $$
declare
  v_project text := (select main_of(project) from cloud_target_files
                      where (tenant_id, target_file_id) = (p_tenant_id, p_target_file_id));
  v_projects text[] := array(select v_project where v_project is not null
                             union select project from runners where tenant_id = p_tenant_id and p_target_file_id is null
                             union select project from project_rules where tenant_id = p_tenant_id and p_target_file_id is null);
  v_ids uuid[];
  v_table text;
  v_existed boolean;
begin
  perform set_config('lock_timeout', '20s', true), set_config('patchdiff.erasing', 'on', true), lock_audit_plan();
  -- The commit protocol's order. Each later statement sees all that earlier holders of these locks wrote,
  -- and a commit that waits for them finds its target gone and decides again.
  perform lock_branch_names(p_tenant_id, v_project);
  -- Any open branch may show the file, so no decision made about one may stand.
  update branches set revision = revision + 1
   where store in (select store from branches
                    where tenant_id = p_tenant_id and (p_target_file_id is null or project = v_project)
                    order by store for no key update);
  perform from projects where tenant_id = p_tenant_id and (p_target_file_id is null or project = v_project)
   order by project for no key update;

  -- A batch holds copies of the files that branches created, which nothing ties to them.
  perform delete_batch(b) from branches b where (tenant_id, project) = (p_tenant_id, v_project) and not closed and is_batch(name);

  v_ids := copies_of(p_tenant_id, p_target_file_id);
  perform from cloud_target_files
   where tenant_id = p_tenant_id and (p_target_file_id is null or target_file_id = any (v_ids))
   order by target_file_id for update;

  if p_target_file_id is null then
    -- This waits for all who are writing, so no row can follow the deletes below.
    delete from tenants where tenant_id = p_tenant_id;
    v_existed := found;
    delete from cloud_target_files where tenant_id = p_tenant_id;
    delete from chunks where tenant_id = p_tenant_id;
    delete from folder_changes where tenant_id = p_tenant_id;
  else
    perform blank_changesets(p_tenant_id, id, v_project) from unnest(v_ids) id;
    perform blank_branches(p_tenant_id, array(
      select project from cloud_target_files where tenant_id = p_tenant_id and target_file_id = any (v_ids) and is_store(project)));
    perform blank_commands(p_tenant_id, v_ids, v_project);
    perform blank_name_warnings(p_tenant_id, v_ids, v_project);
    -- Any run's output may quote the file, and no result holds for the project without it.
    perform lock_runs(p_tenant_id, v_project);
    update runners set last_run_id = null where (tenant_id, project) = (p_tenant_id, v_project);
    delete from check_runs where (tenant_id, project) = (p_tenant_id, v_project);
    perform erase_contents(p_tenant_id, v_project, v_ids) where v_project is not null;
    delete from cloud_target_files where tenant_id = p_tenant_id and target_file_id = any (v_ids);
    v_existed := found;
  end if;
  if not v_existed then
    return null;
  end if;

  -- Progress first: that takes the lease from an audit under way, which then can store nothing.
  foreach v_table in array array['audit_progress', 'audit_results', 'webhook_events'] loop
    execute format('delete from %I where tenant_id = $1 and ($2 is null or target_file_id = any ($3))', v_table)
      using p_tenant_id, p_target_file_id, v_ids;
  end loop;
  insert into erasures (tenant_id, target_file_id) values (p_tenant_id, p_target_file_id);
  return v_projects;
end $$;
