-- The changesets that named a file or a folder, through its moves, at a cost that follows the page and not the project.
-- `folder_changes` has those that named a path under a folder. A file that has moved in or out also brings the changesets
-- that named it elsewhere. For those there are two ways, and the cheaper one is taken: back through history, which soon
-- fills a page for a busy folder, or from each such file, which suits a few.

create function short_hash(name text) returns integer language sql stable
  return ('x' || left(text_hash(coalesce(name, '')), 8))::bit(32)::integer;

create function note_folders() returns trigger language plpgsql security definer set search_path = public, pg_temp as $$
begin
  insert into folder_changes
  select tenant_id, short_hash(folder), project_hash, changeset_sequence
    from (select tenant_id, short_hash(project) as project_hash, changeset_sequence, array_agg(path) as paths
            from named group by tenant_id, project, changeset_sequence) changeset,
         lateral (with recursive above (folder) as (
                    select parent_of(path) from unnest(paths) path union select parent_of(folder) from above where folder <> '')
                  select folder from above where folder <> '') folders
      on conflict do nothing;
  return null;
end $$;

create trigger note_folders after insert on changeset_files referencing new table as named
  for each statement execute function note_folders();

-- A changeset's files that have ever lain at or under a path, each with such a path. They may repeat. Those that the
-- changeset itself names so come first, since they need no lookup: read no more rows than are needed.
create function files_within(p_changeset_id uuid, p_path text)
returns table (ordinal integer, target_file_id uuid, path text) language sql stable as $$
  (select ordinal, target_file_id, path from changeset_files
    where changeset_id = p_changeset_id and is_within(path, p_path) and caller_reaches(project, path) order by ordinal)
  union all
  select ordinal, target_file_id, had.path
    from changeset_files f,
         lateral (select (after ->> 'path') collate "C" as path from path_events e
                   where e.target_file_id = f.target_file_id offset 0) had
   where changeset_id = p_changeset_id and is_within(had.path, p_path) and caller_reaches(project, had.path)
$$;

-- The targets whose history at or under a path `folder_changes` may not give, in one project or, given none, anywhere.
-- They may repeat. A branch's store shares its folders with main's long history, so there all files count.
create function targets_within(p_project text, p_path text) returns table (target_file_id uuid) language sql stable as $$
  select t.target_file_id
    from projects p,
         lateral (select target_file_id from cloud_target_files t
                   where (t.tenant_id, t.project) = (p.tenant_id, p.project) and not deleted and is_within(path, p_path)
                     and path >= p_path and path < p_path || case when is_store(p_project) then '0' else chr(1) end offset 0) t
   where p.tenant_id = caller_tenant() and p.project = coalesce(p_project, p.project)
  union all
  select target_file_id from cloud_target_files
   where tenant_id = caller_tenant() and project is null and p_project is null and path >= p_path and path < p_path || chr(1)
  union all
  select target_file_id from (
    select target_file_id from path_events
     where tenant_id = caller_tenant() and before_path >= p_path and before_path < p_path || '0' and is_within(before_path, p_path)
    union all
    select target_file_id from path_events
     where tenant_id = caller_tenant() and before_path <> after ->> 'path'
       and (after ->> 'path') collate "C" > p_path || '/' and (after ->> 'path') collate "C" < p_path || '0') e
   where p_project is null or p_project = (select project from cloud_target_files t where t.target_file_id = e.target_file_id)
$$;

-- The next p_count candidates of changesets_within, and where those after them start, if there may be any.
-- It looks past the policies, which would hide from it how much it has read.
create function next_changesets_within(p_project text, p_path text, p_after bigint, p_before bigint, p_count integer,
                                       out ids uuid[], out next_before bigint)
language plpgsql stable security definer set search_path = public, pg_temp set plan_cache_mode = force_generic_plan
set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off as $$
declare
  v_key_id uuid := caller_setting('key_id');
  v_targets refcursor;
  v_history refcursor;
  v_changeset record;
  v_has_more_targets boolean;
  v_folder integer := short_hash(p_path);
  v_project integer := short_hash(p_project);
begin
  ids := '{}';
  next_before := p_before;
  open v_targets no scroll for select from targets_within(p_project, p_path);
  if p_project is null then
    open v_history for select changeset_id, changeset_sequence, key_id, file_count from changesets
      where tenant_id = caller_tenant() and changeset_sequence > p_after and changeset_sequence < p_before
      order by changeset_sequence desc;
  else
    open v_history for select changeset_id, changeset_sequence, key_id, file_count from changesets
      where tenant_id = caller_tenant() and project = p_project and changeset_sequence > p_after and changeset_sequence < p_before
      order by changeset_sequence desc;
  end if;

  -- Each file that the walk reads in vain uses up one of the targets. Once none is left, starting from them is cheaper.
  move relative 256 in v_targets;
  v_has_more_targets := found;
  while v_has_more_targets and cardinality(ids) < p_count loop
    fetch v_history into v_changeset;
    next_before := v_changeset.changeset_sequence;
    exit when not found;
    if v_changeset.file_count = 0 and v_changeset.key_id = v_key_id
       or exists (select from files_within(v_changeset.changeset_id, p_path)) then
      ids := ids || v_changeset.changeset_id;
    else
      move relative greatest(v_changeset.file_count, 1) in v_targets;
      v_has_more_targets := found;
    end if;
  end loop;
  close v_history;
  close v_targets;
  if v_has_more_targets then
    return;
  end if;

  select ids || array_agg(changeset_id order by changeset_sequence desc),
         case when count(*) = p_count then min(changeset_sequence) end
    into ids, next_before
    from (select latest.*
            from targets_within(p_project, p_path) t,
                 lateral (select changeset_id, changeset_sequence from changeset_files f
                           where f.target_file_id = t.target_file_id
                             and changeset_sequence > p_after and changeset_sequence < next_before
                           order by changeset_sequence desc limit p_count) latest
          union
          select (select changeset_id from changesets c
                   where c.tenant_id = caller_tenant() and c.changeset_sequence = noted.changeset_sequence), changeset_sequence
            from (select distinct changeset_sequence from folder_changes
                   where is_store(p_project) is not true and tenant_id = caller_tenant() and folder = v_folder
                     and changeset_sequence > p_after and changeset_sequence < next_before
                     and (p_project is null or project = v_project)
                   order by changeset_sequence desc limit p_count) noted
          union
          select changeset_id, changeset_sequence from changeset_files
           where tenant_id = caller_tenant() and target_file_id is null and is_within(path, p_path)
             and path >= p_path and path < p_path || case when is_store(p_project) then '0' else chr(1) end
             and changeset_sequence > p_after and changeset_sequence < next_before
          union
          (select changeset_id, changeset_sequence from changesets
            where key_id = v_key_id and file_count = 0 and changeset_sequence > p_after and changeset_sequence < next_before
            order by changeset_sequence desc limit p_count)
          order by changeset_sequence desc limit p_count) page;
end $$;

-- Newest first, between two sequence numbers: every changeset that has files_within the path, and the key's own that
-- name no file. These are only candidates, of any status, and the caller may not see them all. They are found as they
-- are read, in growing batches, so join them laterally and stop with a limit; p_expected is that limit.
-- No argument may hold a subquery: Postgres would then not inline the call, and so find them all first.
create function changesets_within(p_project text, p_path text, p_after bigint, p_before bigint, p_expected integer)
returns table (changeset_id uuid) language sql stable as $$
  with recursive batches (ids, next_before, next_count) as (
    select '{}'::uuid[], p_before, p_expected + p_expected / 4
    union all
    select batch.ids, batch.next_before, next_count * 4
      from batches, next_changesets_within(p_project, p_path, p_after, batches.next_before, next_count) batch
     where batches.next_before is not null
  )
  select unnest(ids) from batches
$$;
