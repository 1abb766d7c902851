-- A view is what a project tool shows. Here it is a pair: a project and a null position for main as it is, a project
-- and a position for main as it was, or a branch's store and a null position. The last is main as it was at the
-- branch's base, with the branch's own files in place of their origins.

-- These two look past a key's path prefix: positions count every changeset, and say nothing about it.
create function project_position(p_project text) returns integer
language plpgsql stable security definer set search_path = public, pg_temp set enable_seqscan = off as $$
begin
  return coalesce((select position from changesets
                    where tenant_id = caller_tenant() and project = p_project and position is not null
                      and caller_reaches_project(p_project)
                    order by position desc limit 1), 0);
end $$;

-- Accepted changesets draw their sequence numbers in the order of their positions.
create function sequence_at(p_project text, p_position integer) returns bigint
language plpgsql stable security definer set search_path = public, pg_temp set enable_seqscan = off as $$
begin
  return coalesce((select changeset_sequence from changesets
                    where tenant_id = caller_tenant() and project = p_project and position = p_position), 0);
end $$;

create function position_of_main(p_project text, p_position integer) returns integer language plpgsql stable as $$
begin
  return coalesce(p_position, (select base_position from branches where store = p_project));
end $$;

-- The last sequence number of main that a view shows.
create function view_sequence(p_project text, p_position integer) returns bigint language sql stable
return case when p_position is null and not is_store(p_project) then end_of_history()
            else sequence_at(main_of(p_project), position_of_main(p_project, p_position)) end;

-- A target as the changesets up to a sequence number left it. No row if it had yet to be created.
create function file_at(p_target_file_id uuid, p_sequence bigint)
returns table (version integer, hash text, placement jsonb, changeset_id uuid) language sql stable as $$
  select version, content_hash,
         (select after from path_events e
           where e.target_file_id = p_target_file_id and e.event_index = f.path_event_count - 1),
         changeset_id
    from changeset_files f
   where target_file_id = p_target_file_id and changeset_sequence <= p_sequence and path_event_count > 0
   order by changeset_sequence desc limit 1
$$;

create function changed_since(p_project text, p_position integer) returns table (target_file_id uuid)
language sql stable as $$
  select distinct target_file_id from changeset_files where project = p_project and position > p_position
$$;

-- `content` and `line_count` are null where the text is not at hand; load that version.
create type view_file as (
  target_file_id uuid, path text, version integer, hash text, executable boolean, line_endings text,
  export_ending text, line_count integer, content text
);

-- A view's live files come in three parts. All are inlined, so a caller's filters reach the index on paths, and main as
-- it is pays only for the first: a project's or a store's own files.
create function own_files(p_project text, p_position integer) returns setof view_file language sql stable as $$
  select target_file_id, path, version, current_hash, executable, line_endings, export_ending, line_count, current_content
    from cloud_target_files where project = p_project and not deleted and p_position is null
$$;

-- Those that main still has as the view shows them.
create function unchanged_files(p_project text, p_position integer) returns setof view_file language sql stable as $$
  select * from own_files(main_of(p_project), null)
   where (p_position is not null or is_store(p_project))
     and target_file_id not in (
           select * from changed_since(main_of(p_project), position_of_main(p_project, p_position))
           union all select origin_id from branch_copies where store = p_project)
$$;

-- Those that main has changed since.
create function former_files(p_project text, p_position integer) returns setof view_file language sql stable as $$
  select changed.target_file_id, (f.placement ->> 'path') collate "C", f.version, f.hash,
         (f.placement -> 'executable')::boolean, f.placement ->> 'line_endings', f.placement ->> 'export_ending',
         (select line_count from cloud_target_files t where t.target_file_id = changed.target_file_id and current_hash = f.hash),
         coalesce((select content from keyframes k where k.target_file_id = changed.target_file_id and k.version = f.version),
                  (select content from target_snapshots s
                    where s.target_file_id = changed.target_file_id and closed_editing_cycle_id is null and s.version = f.version),
                  (select current_content from cloud_target_files t
                    where t.target_file_id = changed.target_file_id and current_hash = f.hash))
    from changed_since(main_of(p_project), position_of_main(p_project, p_position)) changed,
         (select (select view_sequence(p_project, p_position)) as sequence offset 0) bound,
         file_at(changed.target_file_id, bound.sequence) f
   where (p_position is not null or is_store(p_project))
     and changed.target_file_id not in (select origin_id from branch_copies where store = p_project)
     and f.placement -> 'deleted' = 'false' and caller_reaches(p_project, f.placement ->> 'path')
$$;

create function view_files(p_project text, p_position integer) returns setof view_file language sql stable as $$
  select * from own_files(p_project, p_position)
  union all select * from unchanged_files(p_project, p_position)
  union all select * from former_files(p_project, p_position)
$$;

-- A view's live files from one path up to another, at a cost that does not depend on how far main has moved since:
-- a file that was there either still is, or has left by a path event.
create function files_between(p_project text, p_sequence bigint, p_low text, p_high text)
returns table (target_file_id uuid, version integer, placement jsonb, changeset_id uuid) language sql stable as $$
  select candidate.target_file_id, f.version, f.placement, f.changeset_id
    from (select target_file_id from cloud_target_files
           where project = main_of(p_project) and not deleted and path >= p_low and path < p_high
          union
          select target_file_id from path_events e
           where before_path >= p_low and before_path < p_high
             and main_of(p_project) = (select project from cloud_target_files t where t.target_file_id = e.target_file_id)
         ) candidate,
         file_at(candidate.target_file_id, p_sequence) f,
         lateral (select (f.placement ->> 'path') collate "C" as path) was
   where f.placement -> 'deleted' = 'false' and was.path >= p_low and was.path < p_high
     and caller_reaches(p_project, was.path)
     and (select true from branch_copies where origin_id = candidate.target_file_id and store = p_project limit 1) is null
  union all
  select t.target_file_id, f.version, f.placement, f.changeset_id
    from cloud_target_files t, file_at(t.target_file_id, end_of_history()) f
   where is_store(p_project) and project = p_project and not deleted and path >= p_low and path < p_high
$$;

-- As path_occupants, in any view, and like it blind to the key's path prefix.
create function view_occupants(p_project text, p_sequence bigint, p_paths text[]) returns jsonb
language plpgsql stable set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off as $$
declare
  v_prefix text := current_setting('patchdiff.path_prefix', true);
  v_paths text[] := array(select path from unnest(p_paths) path where caller_reaches(p_project, path));
  v_occupants jsonb;
begin
  perform set_config('patchdiff.path_prefix', '', true);
  select jsonb_agg(distinct to_jsonb(f)) into v_occupants
    from unnest(v_paths) wanted,
         lateral (select f.* from string_to_array(wanted, '/') segments, generate_series(1, cardinality(segments)) depth,
                                  array_to_string(segments[:depth], '/') above,
                                  files_between(p_project, p_sequence, above, above || chr(1)) f
                  union all
                  (select * from files_between(p_project, p_sequence, wanted || '/', wanted || '0') limit 257)) f;
  perform set_config('patchdiff.path_prefix', v_prefix, true);
  return (select jsonb_agg(jsonb_build_object(
            'path', placement ->> 'path', 'target_file_id', target_file_id,
            'version', version, 'placement', placement,
            'changeset_id', case when caller_reaches(p_project, placement ->> 'path') then changeset_id end))
            from jsonb_to_recordset(v_occupants) f (target_file_id uuid, version integer, placement jsonb, changeset_id uuid));
end $$;

-- The file that last left a path of a view, as the view has it now.
create function departed_from(p_project text, p_sequence bigint, p_path text)
returns table (placement jsonb, changeset_id uuid) language sql stable as $$
  select f.placement, f.changeset_id
    from (select e.target_file_id, t.project
            from path_events e,
                 lateral (select project from cloud_target_files t where t.target_file_id = e.target_file_id limit 1) t,
                 lateral (select changeset_sequence from changesets c where c.changeset_id = e.changeset_id limit 1) c
           where e.before_path = p_path and caller_reaches(p_project, p_path)
             and (is_store(t.project) and t.project = p_project
                  or t.project = main_of(p_project) and c.changeset_sequence <= p_sequence)
           order by is_store(t.project) desc, c.changeset_sequence desc limit 1) latest
    left join lateral (select target_file_id from branch_copies
                        where origin_id = latest.target_file_id and store = p_project limit 1) copy on true,
         lateral (select coalesce(copy.target_file_id, latest.target_file_id) as id,
                         case when is_store(latest.project) or copy.target_file_id is not null then end_of_history()
                              else p_sequence end as sequence offset 0) shown,
         file_at(shown.id, shown.sequence) f
   where caller_reaches(p_project, f.placement ->> 'path')
$$;
