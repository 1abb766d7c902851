-- These two look past a key's path prefix: positions count every changeset, and say nothing about it.
create function project_position(p_project text) returns integer
language plpgsql stable security definer set search_path = public, pg_temp set enable_seqscan = off as $$
begin
  return coalesce((select position from changesets
                    where tenant_id = caller_tenant() and project = p_project and position is not null
                      and caller_reaches(p_project, caller_setting('path_prefix'))
                    order by position desc limit 1), 0);
end $$;

-- Within a project, accepted changesets draw their sequence numbers in the order of their positions.
create function sequence_at(p_project text, p_position integer) returns bigint
language plpgsql stable security definer set search_path = public, pg_temp set enable_seqscan = off as $$
begin
  return coalesce((select changeset_sequence from changesets
                    where tenant_id = caller_tenant() and project = p_project and position = p_position), 0);
end $$;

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

-- The live files of a project: now, or at a position. `content` and `line_count` are null where the text is not at
-- hand; load that version. It is inlined, so a caller's filters and order reach the index on paths.
create function view_files(p_project text, p_position integer)
returns table (target_file_id uuid, path text, version integer, hash text, executable boolean, line_endings text,
               export_ending text, line_count integer, content text)
language sql stable as $$
  select target_file_id, path, version, current_hash, executable, line_endings, export_ending, line_count, current_content
    from cloud_target_files
   where project = p_project and not deleted
     and (p_position is null or target_file_id not in (select * from changed_since(p_project, p_position)))
  union all
  select t.target_file_id, (f.placement ->> 'path') collate "C", f.version, f.hash, (f.placement -> 'executable')::boolean,
         f.placement ->> 'line_endings', f.placement ->> 'export_ending',
         case when f.hash = t.current_hash then t.line_count end,
         case when f.hash = t.current_hash then t.current_content end
    from changed_since(p_project, p_position) changed,
         (select sequence_at(p_project, p_position) as sequence offset 0) bound,
         lateral (select * from cloud_target_files t where t.target_file_id = changed.target_file_id limit 1) t,
         file_at(t.target_file_id, bound.sequence) f
   where p_position is not null and f.placement -> 'deleted' = 'false' and caller_reaches(p_project, f.placement ->> 'path')
$$;
