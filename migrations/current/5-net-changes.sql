-- The position of main that a view showed at one of its own positions. Before a branch opened, that is the same.
create function base_at(p_project text, p_position integer) returns integer
language sql stable security definer set search_path = public, pg_temp as $$
  select coalesce((select case when position = p_position then base_position else least(p_position, base_position) end
                     from changesets where tenant_id = caller_tenant() and project = p_project and position >= p_position
                      and is_store(p_project) order by position limit 1), p_position)
$$;

-- A file of a view at one moment: the branch's own if it had one by then, else main's. Null if it was not there.
create function side_of(p_project text, p_own_id uuid, p_own_sequence bigint, p_main_id uuid, p_main_sequence bigint)
returns jsonb language plpgsql stable as $$
begin
  return (select jsonb_build_object('id', id, 'version', version, 'hash', hash, 'placement', placement,
                                    'bytes', (select octet_length(current_content) from cloud_target_files
                                               where target_file_id = id))
            from (select p_own_id as id, * from file_at(p_own_id, p_own_sequence)
                  union all select p_main_id, * from file_at(p_main_id, p_main_sequence) limit 1) f
           where placement -> 'deleted' = 'false' and caller_reaches(p_project, placement ->> 'path'));
end $$;

-- The files that differ between two moments of a view. A moment is a position of main and one of the branch, if
-- there is one. The cost follows what changed between them.
create function net_changes(p_project text, p_from_main integer, p_from_own integer, p_to_main integer, p_to_own integer)
returns table (path text, before jsonb, after jsonb) language sql stable as $$
  with touched (main_id, own_id) as (
    select target_file_id, (select c.target_file_id from branch_copies c
                             where c.origin_id = f.target_file_id and c.store = p_project and c.base is not null)
      from changeset_files f where project = main_of(p_project) and position > p_from_main and position <= p_to_main
    union
    select (select origin_id from branch_copies c where c.target_file_id = f.target_file_id and c.base is not null),
           target_file_id
      from changeset_files f
     where is_store(p_project) and project = p_project and position > p_from_own and position <= p_to_own
  ), bounds as materialized (
    select sequence_at(main_of(p_project), p_from_main) as from_main, sequence_at(p_project, p_from_own) as from_own,
           sequence_at(main_of(p_project), p_to_main) as to_main, sequence_at(p_project, p_to_own) as to_own
  ), sides as materialized (
    select side_of(p_project, own_id, from_own, main_id, from_main) as before,
           side_of(p_project, own_id, to_own, main_id, to_main) as after
      from touched, bounds
  )
  select coalesce(after, before) -> 'placement' ->> 'path', before, after from sides
   where (before -> 'hash', before -> 'placement') is distinct from (after -> 'hash', after -> 'placement')
$$;

-- For the audit: a changeset on a target, from a version on, whose position is out of order or follows a gap, or
-- whose row for the target would make an old view show a wrong text or path. It looks past a key's path prefix.
create function misplaced_changeset(p_target_file_id uuid, p_from_version integer) returns uuid
language plpgsql stable security definer set search_path = public, pg_temp set enable_seqscan = off as $$
begin
  return (
    select f.changeset_id
      from changeset_files f,
           lateral (select * from changesets c where c.changeset_id = f.changeset_id limit 1) c
      left join lateral (select position, changeset_sequence from changesets
                          where tenant_id = c.tenant_id and project = c.project and position < c.position
                          order by position desc limit 1) previous on true
     where f.tenant_id = caller_tenant() and f.target_file_id = p_target_file_id and f.version >= p_from_version
       and c.status = 'accepted' and c.project is not null
       and (f.position = c.position and f.changeset_sequence = c.changeset_sequence
            and case when previous.position is null then c.position = 1 or is_store(c.project)
                     else previous.position = c.position - 1 and previous.changeset_sequence < c.changeset_sequence end
            and f.content_hash = (select hash from version_of(p_target_file_id, f.version))
            and f.path = (select after ->> 'path' from path_events e
                           where e.target_file_id = p_target_file_id and e.event_index = f.path_event_count - 1)
           ) is not true
     limit 1);
end $$;
