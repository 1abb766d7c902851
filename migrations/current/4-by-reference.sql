-- A changeset's `references`, which src/store/references.ts describes: files whose contents Postgres holds already.
--
-- There may be 100,000, and the planner expects ten. So sets meet by `in (select …)` under an `or`, by `not in` or by
-- a window, all of which hash or sort, and never by a join, for which it would choose a loop within a loop.

-- One reference, beside the file that it meets.
create type landing as (
  -- In the destination. A file that is created or copied has a new id.
  target_file_id uuid,
  -- The file as it is. All are null if it is created.
  version integer, hash text, before jsonb,
  -- On a branch: the file of main that it stands for, and that file at the base. If `left_by` is set, it has yet to be copied.
  origin_id uuid, base jsonb, left_by uuid,
  after jsonb, after_hash text, source_id uuid, source_version integer,
  -- The paths that it leaves and takes, in the tree that the references are relative to.
  leaves text, takes text,
  path text, problem text
);

-- References that take each file from the state in which these changesets left it to that in which they found it.
create function undoing_references(p_undo jsonb) returns setof jsonb language plpgsql stable as $$
begin
  return query
  select case when placement -> 'deleted' = 'false' then jsonb_build_object(
                'from', placement -> 'path', 'seen', jsonb_build_object('hash', hash, 'placement', placement))
              else '{"rev": null}' end
      || case when found_at -> 'deleted' = 'false' then jsonb_build_object(
                'path', found_at -> 'path', 'source', jsonb_build_object('id', id, 'version', found_version),
                'entry', found_at - 'path' - 'deleted' || jsonb_build_object('hash', found_hash))
              else jsonb_build_object('path', placement -> 'path', 'entry', null) end
    from (select target_file_id as id, min(changeset_sequence) as first, max(changeset_sequence) as last from changeset_files
           where changeset_id = any (array(select jsonb_array_elements_text(p_undo -> 'changeset_ids')::uuid))
             and target_file_id not in (select jsonb_array_elements_text(p_undo -> 'except')::uuid)
           group by 1) named,
         file_at(id, last) left_as,
         lateral (
           select coalesce(l.before_version, f.version) as found_version, coalesce(l.before_hash, f.content_hash) as found_hash,
                  (select case when e.changeset_id = f.changeset_id then before else after end from path_events e
                    where e.target_file_id = id and event_index = f.path_event_count - 1) as found_at
             from changeset_files f
             left join lateral (select * from append_only_pdcp_logs l
                                 where l.target_file_id = id and after_version = f.version limit 1) l on l.changeset_id = f.changeset_id
            where f.target_file_id = id and f.changeset_sequence = first limit 1) found_as
   where 'false' in (placement -> 'deleted', found_at -> 'deleted');
end $$;

create function listed_references(p_project text, p_references jsonb) returns setof jsonb language sql stable as $$
  select jsonb_array_elements(p_references -> 'files')
  union all
  select undoing_references(p_references -> 'undo') where p_references ? 'undo'
  union all
  select jsonb_array_elements((select files from staged_lists l where l.list = wanted and project = main_of(p_project)))
    from jsonb_array_elements_text(p_references -> 'lists') wanted
$$;

create function lacks_a_list(p_project text, p_references jsonb) returns boolean language plpgsql stable as $$
begin
  return exists (select from jsonb_array_elements_text(p_references -> 'lists') wanted
                  where (select true from staged_lists where list = wanted and project = main_of(p_project)) is null);
end $$;

-- As files_between. Without a sequence number it is the latest main, which costs much less.
create function live_between(p_source text, p_sequence bigint, p_low text, p_high text)
returns table (target_file_id uuid, path text) language sql stable as $$
  select target_file_id, path from cloud_target_files
   where p_sequence is null and project = p_source and not deleted and path >= p_low and path < p_high
  union all
  select target_file_id, placement ->> 'path' from files_between(p_source, p_sequence, p_low, p_high) where p_sequence is not null
$$;

-- So that a first push need not look up each of its paths. Always false for a key with a path prefix, since
-- Postgres might have to pass over most of the project to find a file that it sees.
create function is_empty_main(p_source text) returns boolean language plpgsql stable as $$
begin
  if is_store(p_source) or caller_setting('path_prefix') is not null then
    return false;
  end if;
  return (select path from cloud_target_files where project = p_source and not deleted order by path limit 1) is null;
end $$;

-- A file of main or of the destination, as the destination has it. `p_sequence` is a branch's base.
create function landing_on(p_source text, p_sequence bigint, p_id uuid) returns landing language plpgsql stable as $$
declare
  v_file landing;
begin
  if is_store(p_source) then
    p_id := coalesce((select target_file_id from branch_copies where origin_id = p_id and store = p_source limit 1), p_id);
  end if;
  select target_file_id, version, current_hash, placement_of(t) into v_file
    from cloud_target_files t where target_file_id = p_id and project || '' = p_source;
  if not is_store(p_source) then
    return v_file;
  elsif found then
    select origin_id into v_file.origin_id from branch_copies where target_file_id = p_id;
    select to_jsonb(f) - 'changeset_id' into v_file.base from file_at(v_file.origin_id, p_sequence) f;
    if v_file.origin_id is not null and not found then
      v_file.problem := 'outside_key_scope';
    end if;
  else
    select gen_random_uuid(), version, hash, placement, p_id, to_jsonb(f) - 'changeset_id', changeset_id into v_file
      from file_at(p_id, p_sequence) f
     where main_of(p_source) = (select project from cloud_target_files where target_file_id = p_id);
  end if;
  return v_file;
end $$;

-- `p_found_id` is the file that the tree has where the reference looks for one. In an update, that tree is main.
create function landing_of(p_source text, p_sequence bigint, p_reference jsonb, p_found_id uuid, p_is_update boolean)
returns landing language plpgsql stable as $$
declare
  v_file landing;
  v_found jsonb;
  v_path text := p_reference ->> 'path';
  v_entry jsonb := nullif(p_reference -> 'entry', 'null');
  v_source_id uuid := p_reference #>> '{source,id}';
begin
  if p_found_id is not null then
    v_file := landing_on(p_source, p_sequence, p_found_id);
    v_found := case when p_is_update then v_file.base -> 'placement' else v_file.before end;
  elsif p_is_update then
    v_file := landing_on(p_source, p_sequence, (
      select target_file_id from live_between(p_source, null, v_path, v_path || chr(1)) own
       where not exists (select from branch_copies c where c.target_file_id = own.target_file_id)));
  elsif v_source_id is not null then
    -- A file that was deleted comes back as itself.
    v_file := landing_on(p_source, p_sequence,
                         coalesce((select origin_id from branch_copies where target_file_id = v_source_id), v_source_id));
    if v_file.before -> 'deleted' = 'false' then
      v_file := null;
    end if;
  end if;

  -- A file that is only to move, and has been erased, stays so.
  if v_file.before is null and p_reference -> 'unchanged' = 'true' then
    v_entry := null;
  end if;

  if not (caller_reaches(p_source, v_path) and caller_reaches(p_source, coalesce(p_reference ->> 'from', v_path))) then
    v_file.problem := 'outside_key_scope';
  elsif p_reference -> 'rev' = 'null' and v_found is not null then
    v_file.problem := 'path_exists';
  elsif p_reference ? 'rev' and p_reference ->> 'rev' is distinct from
          (case when v_found is not null then v_file.version || '-' || left(v_file.hash, 8) end)
     or p_reference ? 'seen' and p_reference -> 'seen' <> jsonb_build_object('hash', v_file.hash, 'placement', v_found) then
    v_file.problem := 'conflict';
  end if;

  v_file.target_file_id := coalesce(v_file.target_file_id, gen_random_uuid());
  v_file.path := v_path;
  v_file.after := coalesce(v_entry - 'hash' || jsonb_build_object('path', v_path, 'deleted', false),
                           v_file.before || '{"deleted": true}');
  v_file.after_hash := coalesce(v_entry ->> 'hash', v_file.hash);
  v_file.source_id := v_source_id;
  v_file.source_version := p_reference #> '{source,version}';
  if v_entry is null or v_found ->> 'path' is distinct from v_path then
    v_file.leaves := v_found ->> 'path';
    v_file.takes := case when v_entry is not null then v_path end;
  end if;
  return v_file;
end $$;

-- In an update, what becomes of a file of the branch that no reference names: it is as main has it.
create function landing_as_base(p_file landing) returns landing language plpgsql immutable as $$
begin
  p_file.path := p_file.before ->> 'path';
  p_file.after := p_file.before || '{"deleted": true}';
  p_file.after_hash := p_file.hash;
  if p_file.base #> '{placement,deleted}' = 'false' then
    p_file.after := p_file.base -> 'placement';
    p_file.after_hash := p_file.base ->> 'hash';
    p_file.source_id := p_file.origin_id;
    p_file.source_version := p_file.base -> 'version';
  end if;
  return p_file;
end $$;

-- The paths among `p_taken` that cannot be had: two files would share one, or one would lie under another.
-- Like path_occupants, it looks past the key's path prefix.
create function blocked_paths(p_source text, p_sequence bigint, p_taken text[], p_left text[]) returns setof text
language plpgsql stable as $$
declare
  v_prefix text := current_setting('patchdiff.path_prefix', true);
  v_is_empty boolean;
begin
  perform set_config('patchdiff.path_prefix', '', true);
  v_is_empty := p_sequence is null and is_empty_main(p_source);
  return query
  with claims as (
    select wanted, wanted as name, true as is_file from unnest(p_taken) wanted
    union all
    select wanted, folder, false
      from (select min(wanted) as wanted, parent_of(wanted) as parent from unnest(p_taken) wanted group by 2) parents,
           folders_down_to(parent) folder
  )
  -- In this order, all that lies at or under a path follows it at once.
  select wanted from (select wanted, lead(wanted) over (order by (wanted || '/') collate "C") as next from unnest(p_taken) wanted) sorted
   where is_within(next, wanted)
  union
  select min(wanted) from claims where not v_is_empty group by name
  having exists (select from live_between(p_source, p_sequence, name, name || chr(1)) where path not in (select unnest(p_left)))
      or bool_or(is_file) and exists (
           select from live_between(p_source, p_sequence, name || '/', name || '0') where path not in (select unnest(p_left)));
  perform set_config('patchdiff.path_prefix', v_prefix, true);
end $$;

-- One row, so that a statement sets it up once for all its files. Null unless Postgres has the text whole: as that
-- version of a target, or as a staged chunk.
create function text_at_hand(p_project text, p_hash text, p_pointer text, p_id uuid, p_version integer)
returns table (content text) language sql stable as $$
  select coalesce(
    p_pointer || E'\n',
    (select current_content from cloud_target_files where p_id is not null and target_file_id = p_id and current_hash = p_hash),
    (select content from target_snapshots
      where p_id is not null and target_file_id = p_id and closed_editing_cycle_id is null and content_hash = p_hash),
    (select convert_from(content, 'UTF8') from chunks where hash = p_hash and project = main_of(p_project) and is_text),
    (select content from keyframes where target_file_id = p_id and version = p_version))
  offset 0
$$;

create function changes_file(file landing) returns boolean language sql immutable
return ((file).hash, (file).before) is distinct from ((file).after_hash, (file).after);

-- The new contents, and the texts of main to copy, that Postgres lacks. `stored` is the version to rebuild one from.
create function lacking_contents(p_source text, p_files landing[]) returns table (path text, stored jsonb)
language sql stable as $$
  select path, case when source_id is not null and not after ? 'pointer'
                    then jsonb_build_object('id', source_id, 'version', source_version) end
    from unnest(p_files) f
   where case when (hash, before ->> 'pointer') is not distinct from (after_hash, after ->> 'pointer') then false
              when after ->> 'pointer' like 'binary %' then split_part(after ->> 'pointer', ' ', 2)::bigint is distinct from (
                select sum(coalesce((select octet_length(content) from chunks c
                                      where c.hash = wanted and project = main_of(p_source)), 1e10))
                  from unnest(chunks_of(after ->> 'pointer')) wanted)
              when after ->> 'pointer' is not null then false
              when (select is_text from chunks c where c.hash = after_hash and project = main_of(p_source)) then false
              else (select content is null from text_at_hand(p_source, after_hash, null, source_id, source_version)) end
  union all
  select path, jsonb_build_object('id', origin_id, 'version', version) from unnest(p_files) f
   where case when left_by is not null and changes_file(f)
              then (select content is null from text_at_hand(p_source, hash, before ->> 'pointer', origin_id, version)) end
$$;

-- What the references would do to main or to a branch, whose base is then `p_base`. `p_also_taken` are the paths that
-- the changeset's other files take.
create function plan_landings(p_source text, p_base integer, p_references jsonb, p_also_taken text[]) returns landing[]
language plpgsql stable as $$
declare
  v_is_update boolean := p_references ? 'replace_all';
  v_tree text := case when v_is_update then main_of(p_source) else p_source end;
  v_sequence bigint := case when is_store(p_source) then sequence_at(main_of(p_source), p_base) end;
  v_is_empty boolean := is_empty_main(p_source);
  v_files landing[];
  v_blocked text[];
begin
  v_files := array(
    with listed as materialized (
      select reference, coalesce(reference ->> 'from', reference ->> 'path') as at from listed_references(p_source, p_references) reference
    )
    select landing_of(p_source, v_sequence, reference,
                      case when v_is_empty then null
                           -- A file may be made where another one leaves.
                           when reference ? 'from' or reference ? 'seen' or reference -> 'entry' = 'null'
                             or at not in (select at from listed where reference ? 'from' or reference -> 'entry' = 'null')
                           then (select target_file_id from live_between(v_tree, v_sequence, at, at || chr(1)) limit 1) end,
                      v_is_update)
      from listed order by at collate "C");
  if v_is_update then
    v_files := v_files || array(
      select landing_as_base(landing_on(p_source, v_sequence, target_file_id)) from branch_files(p_source)
       where target_file_id not in (select target_file_id from unnest(v_files)));
  end if;

  v_blocked := array(select blocked_paths(v_tree, v_sequence,
    p_also_taken || array(select takes from unnest(v_files) where takes is not null and problem is null),
    array(select leaves from unnest(v_files) where leaves is not null)));
  return v_files || array(
    select jsonb_populate_record(null::landing, to_jsonb(faults)) from (
      select unnest(v_blocked) as path, 'path_exists' as problem
      union all
      select min(path), 'duplicate_path' from unnest(v_files) where before is not null
       group by coalesce(origin_id, target_file_id) having count(*) > 1) faults);
end $$;

-- For the decision: how many files would change, what stands in the way, and which texts Postgres lacks.
create function survey_references(p_source text, p_base integer, p_references jsonb, p_max_files integer, p_only_count boolean)
returns jsonb language plpgsql stable set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off as $$
declare
  v_listed record;
  v_files landing[];
begin
  select count(*) as count, count(*) filter (where not reference ?| '{rev, seen}') as unguarded into v_listed
    from (select listed_references(p_source, p_references) limit p_max_files + 1) listed (reference);
  v_files := case when p_only_count or v_listed.count > p_max_files then '{}'
                  else plan_landings(p_source, p_base, p_references, '{}') end;
  return to_jsonb(v_listed) || jsonb_build_object(
    'lists_missing', lacks_a_list(p_source, p_references),
    'changed', (select count(*) from unnest(v_files) f where changes_file(f)),
    'problems', (select jsonb_agg(p) from (select path, problem as code from unnest(v_files) where problem is not null limit 1000) p),
    'lacking', (select jsonb_agg(l) from (select * from lacking_contents(p_source, v_files) limit 10000) l),
    'branch_files', case when is_store(p_source) then
       (select count(*) from unnest(v_files) where differs_from_base(after_hash, after, base))
       + (select count(*) from branch_files(p_source)
           where differs and target_file_id not in (select target_file_id from unnest(v_files) where target_file_id is not null)) end);
end $$;
