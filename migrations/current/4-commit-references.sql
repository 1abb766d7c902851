-- The part of commit_changeset that writes what 4-by-reference.sql plans.

-- The files of main that the references name. They stay at their paths while the project is locked.
create function referenced_targets(p_changeset jsonb) returns uuid[] language plpgsql stable as $$
declare
  v_project text := p_changeset ->> 'project';
begin
  return array(
    select target_file_id
      from listed_references(v_project, p_changeset -> 'references') reference,
           coalesce(reference ->> 'from', reference ->> 'path') at,
           lateral (select * from live_between(v_project, null, at, at || chr(1)) limit 1) live
     where not is_store(v_project) and not (select is_empty_main(v_project)));
end $$;

-- What the changeset's references do, or null if they no longer can. Call it with the locks held.
create function landings_of(p_changeset jsonb, p_also_taken text[]) returns landing[] language plpgsql as $$
declare
  v_source text := p_changeset ->> 'project';
  v_base integer := coalesce(p_changeset #> '{branch,set,base_position}', p_changeset #> '{branch,open,base_position}',
                             (select to_jsonb(base_position) from branches where store = v_source));
  v_files landing[] := plan_landings(v_source, v_base, p_changeset -> 'references', p_also_taken);
begin
  if not is_abandoned(p_changeset, lacks_a_list(v_source, p_changeset -> 'references')
                                   or exists (select from unnest(v_files) where problem is not null)
                                   or exists (select from lacking_contents(v_source, v_files)))
  then
    return v_files;
  end if;
  return null;
end $$;

-- A damaged text must not become a file's next version, or the ground of its splices.
create function sound_text(content text, hash text) returns text language plpgsql stable as $$
begin
  -- It was at hand a statement ago, but no lock holds a staged chunk, or main's text for a branch that is opening.
  if content is null then
    raise serialization_failure;
  elsif text_hash(content) is distinct from hash then
    raise 'the stored text does not match its hash' using errcode = 'PD500';
  end if;
  return content;
end $$;

-- Makes the targets that are created or, given `p_copies`, copied from main. A copy starts as main's changeset left it.
-- To memoize `sound_text`, Postgres would hash and copy each text once more.
create function import_landings(p_source text, p_changeset_id uuid, p_files landing[], p_copies boolean) returns void
language plpgsql set enable_memoize = off as $$
begin
  p_files := array(select f from unnest(p_files) f where case when p_copies then left_by is not null else before is null end);
  insert into cloud_target_files (
    tenant_id, target_file_id, project, path, content_type, current_content, version, current_hash, line_count,
    active_editing_cycle_id, deleted, executable, line_endings, export_ending, odd_endings, pointer, path_event_count)
  select (select caller_tenant()), f.target_file_id, p_source, p.path,
         coalesce((select content_type from cloud_target_files where first.id is not null and target_file_id = first.id), 'text/plain'),
         sound.content, coalesce(f.version, 0), first.hash, line_count_of(sound.content), gen_random_uuid(),
         p.deleted, p.executable, p.line_endings, p.export_ending, p.odd_endings, p.pointer, 1
    from unnest(p_files) f,
         lateral (select coalesce(f.hash, after_hash) as hash, coalesce(origin_id, source_id) as id offset 0) first,
         jsonb_to_record(coalesce(before, after))
           p (path text, deleted boolean, executable boolean, line_endings text, export_ending text, odd_endings text, pointer text),
         text_at_hand(p_source, first.hash, p.pointer, first.id, coalesce(f.version, source_version)) held,
         lateral (select sound_text(held.content, first.hash) as content offset 0) sound;
  -- From the table, where the text is compressed already. A file at version 0 gets its snapshot from `keep_import`.
  insert into target_snapshots (tenant_id, target_file_id, version, content_hash, content)
  select t.* from unnest(p_files) f,
         lateral (select tenant_id, target_file_id, version, current_hash, current_content from cloud_target_files
                   where target_file_id = f.target_file_id limit 1) t
   where f.version > 0;
  insert into path_events (tenant_id, target_file_id, event_index, changeset_id, after)
  select caller_tenant(), target_file_id, 0, coalesce(left_by, p_changeset_id), coalesce(before, after) from unnest(p_files);
end $$;

-- Gives a target that exists its new text, with a record by reference, as a commit's is.
create function rewrite_target(p_source text, p_changeset_id uuid, p_file landing) returns void language plpgsql as $$
declare
  v_new text := (select sound_text(content, p_file.after_hash) from text_at_hand(
                   p_source, p_file.after_hash, p_file.after ->> 'pointer', p_file.source_id, p_file.source_version));
  v_log append_only_pdcp_logs;
begin
  select tenant_id, target_file_id, active_editing_cycle_id, version, version + 1, current_hash, splices, span_layout
    into v_log.tenant_id, v_log.target_file_id, v_log.editing_cycle_id, v_log.before_version, v_log.after_version,
         v_log.before_hash, v_log.splices, v_log.span_layout
    from cloud_target_files, line_splices(sound_text(current_content, current_hash), v_new)
   where target_file_id = p_file.target_file_id;
  select record_sequence + 1, fact_sequence into v_log.log_sequence, v_log.facts_before from last_sequences(p_file.target_file_id);
  v_log.pdcp_log_id := gen_random_uuid();
  v_log.changeset_id := p_changeset_id;
  v_log.status := 'accepted';
  v_log.after_hash := p_file.after_hash;
  v_log.protocol_version := 'patchdiff-tx/2';
  v_log.runtime_version := 'patchdiff-mvp-0.3.0';
  v_log.splices_hash := text_hash(v_log.splices);
  v_log.created_at := clock_timestamp();
  v_log.pdcp_content_hash := text_hash(record_of(v_log));
  insert into append_only_pdcp_logs select v_log.*;
  update cloud_target_files
     set current_content = v_new, version = v_log.after_version, current_hash = p_file.after_hash, line_count = line_count_of(v_new)
   where target_file_id = p_file.target_file_id;
end $$;

-- Logs the path event of a target that exists, and vacates its path, so that files can trade places.
create function leave_place(p_changeset_id uuid, p_target_file_id uuid, p_placement jsonb) returns void language plpgsql as $$
begin
  insert into path_events (tenant_id, target_file_id, event_index, changeset_id, before, after)
  select tenant_id, target_file_id, path_event_count, p_changeset_id, placement_of(t), p_placement
    from cloud_target_files t where target_file_id = p_target_file_id;
  update cloud_target_files set deleted = true
   where target_file_id = p_target_file_id and (path <> p_placement ->> 'path' or p_placement -> 'deleted' = 'true');
end $$;

create function take_place(p_target_file_id uuid, p_placement jsonb) returns void language plpgsql as $$
begin
  update cloud_target_files
     set path = p_placement ->> 'path', deleted = (p_placement -> 'deleted')::boolean,
         executable = (p_placement -> 'executable')::boolean, line_endings = p_placement ->> 'line_endings',
         export_ending = p_placement ->> 'export_ending', odd_endings = p_placement ->> 'odd_endings',
         pointer = p_placement ->> 'pointer', path_event_count = path_event_count + 1
   where target_file_id = p_target_file_id;
end $$;

create function write_landings(p_source text, p_changeset_id uuid, p_files landing[]) returns void language plpgsql as $$
declare
  v_file landing;
begin
  perform leave_place(p_changeset_id, target_file_id, after) from unnest(p_files) where before <> after and left_by is null;
  perform import_landings(p_source, p_changeset_id, p_files, true) where is_store(p_source);
  perform leave_place(p_changeset_id, target_file_id, after) from unnest(p_files) where before <> after and left_by is not null;
  perform import_landings(p_source, p_changeset_id, p_files, false);
  for v_file in select * from unnest(p_files) where before is not null loop
    if v_file.before <> v_file.after then
      perform take_place(v_file.target_file_id, v_file.after);
    end if;
    if v_file.hash <> v_file.after_hash then
      perform rewrite_target(p_source, p_changeset_id, v_file);
    end if;
  end loop;
end $$;

-- The changeset, with the links between the branch's files and main's that its landings make or move.
create function with_links(p_changeset jsonb, p_files landing[]) returns jsonb language sql stable
return jsonb_set(p_changeset, '{branch,copies}', coalesce(p_changeset #> '{branch,copies}', '[]') || (
  select coalesce(jsonb_agg(link), '[]') from (
    select target_file_id, origin_id, base from unnest(p_files) f
     where case when left_by is not null then changes_file(f)
                else origin_id is not null and p_changeset -> 'references' ? 'replace_all' end
    union all
    -- So that erasing a file that a merge created takes the branch's with it.
    select source_id, target_file_id, null from unnest(p_files) f
     where before is null and not is_store(p_changeset ->> 'project')
       and store_of(p_changeset) = (select project from cloud_target_files where target_file_id = f.source_id)
       and not exists (select from branch_copies where target_file_id = f.source_id)) link));
