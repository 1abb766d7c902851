-- The bytes of binaries, and all that is staged for a change to come. docs/storage.md tells how they are used.

-- In subqueries, so that a statement about thousands of chunks reads each setting once.
create policy own_key on chunk_uploads
  using (tenant_id = (select caller_tenant()) and key_id = (select caller_setting('key_id')::uuid));

create policy own_key on staged_lists using (
  tenant_id = caller_tenant() and key_id = caller_setting('key_id')::uuid and caller_reaches_project(project)
);

create policy own_tenant on erased_marks using (tenant_id = caller_tenant());

-- So a hash gives a key nothing, not even the knowledge that the project has such contents.
-- Whoever reads chunks turns `enable_seqscan` off, or a hash that is often used could make a scan look cheap.
create policy in_reach on chunks using (tenant_id = (select caller_tenant()) and coalesce(
  (select true from chunk_uploads u where u.hash = chunks.hash and u.project = chunks.project),
  (select true from chunk_uses u where u.hash = chunks.hash and u.project = chunks.project limit 1)));

create function chunks_lacking(p_project text, p_hashes text[]) returns setof text language sql stable as $$
  select wanted from unnest(p_hashes) wanted where (select true from chunks where hash = wanted and project = p_project) is null
$$;

-- In order, up to the one that reaches `p_bytes`. Null for one that the caller lacks.
create function leading_chunks(p_project text, p_hashes text[], p_bytes integer) returns setof bytea
language sql stable set enable_seqscan = off as $$
  select content
    from (select content, ordinality, sum(octet_length(content)) over (
                   order by ordinality rows between unbounded preceding and 1 preceding) as bytes_before
            from unnest(p_hashes) with ordinality wanted
            left join lateral (select content from chunks where hash = wanted and project = p_project limit 1) c on true) listed
   where coalesce(bytes_before, 0) < p_bytes order by ordinality
$$;

-- Only a binary's pointer names any.
create function chunks_of(pointer text) returns text[] language sql immutable
return case when pointer like 'binary %' then (string_to_array(pointer, ' '))[3:] else '{}' end;

-- A trigger, so that it serves every writer.
create function note_chunk_uses() returns trigger language plpgsql security definer set search_path = public, pg_temp as $$
begin
  insert into chunk_uses (tenant_id, project, hash, target_file_id, version)
  select new.tenant_id, main_of(new.project), hash, new.target_file_id, new.version from unnest(chunks_of(new.pointer)) hash
  on conflict do nothing;
  return null;
end $$;

create trigger note_chunk_uses after insert or update of pointer, version on cloud_target_files
  for each row when (new.pointer like 'binary %') execute function note_chunk_uses();

-- `p_body` holds the chunks, and `p_frames` is [{start, size, is_text}].
create function upload_chunks(p_project text, p_body bytea, p_frames jsonb) returns void
language plpgsql security definer set search_path = public, pg_temp set enable_seqscan = off as $$
begin
  -- As a foreign key would, but once: the tenant's erasure either waits for these chunks, or has left no tenant.
  perform from tenants where tenant_id = caller_tenant() for key share;
  if not found then
    raise 'the key is revoked or expired' using errcode = 'PD401';
  end if;
  with uploaded as materialized (
    select distinct on (1) encode(sha256(content), 'hex') as hash, is_text, content
      from jsonb_to_recordset(p_frames) f (start integer, size integer, is_text boolean),
           substring(p_body from start + 1 for size) content
     where caller_reaches_project(p_project) order by 1
  ), kept as (
    insert into chunks (tenant_id, project, hash, is_text, content)
    select caller_tenant(), p_project, hash, is_text, content from uploaded on conflict do nothing
  )
  insert into chunk_uploads (tenant_id, project, hash, key_id)
  select caller_tenant(), p_project, hash, caller_setting('key_id')::uuid from uploaded
  on conflict (hash, key_id, project) do update set staged_at = now();
end $$;

create function erased_mark(p_tenant_id uuid, p_project text, p_path text, p_hash text) returns text language sql stable
return text_hash(jsonb_build_array(p_tenant_id, p_project, p_path, p_hash)::text);

-- The chunks that a staged file needs.
create function chunks_needed(file jsonb) returns text[] language sql immutable
return case when file -> 'entry' = 'null' or file -> 'unchanged' = 'true' then '{}'
            when file -> 'entry' ? 'pointer' then chunks_of(file #>> '{entry,pointer}')
            else array[file #>> '{entry,hash}'] end;

-- Keeps a list, less what was erased, and says what it lacks. src/core/wire/staging.ts describes both.
create function stage_list(p_project text, p_files jsonb) returns jsonb language plpgsql set enable_seqscan = off as $$
declare
  v_erased jsonb := '[]';
  v_needed text[];
  v_list text;
begin
  if exists (select from erased_marks) then
    -- A mark follows its contents to a new path, or their next move would bring them back.
    insert into erased_marks (tenant_id, mark)
    select caller_tenant(), erased_mark(caller_tenant(), p_project, file ->> 'path', hash)
      from jsonb_array_elements(p_files) file, lateral (select file #>> '{entry,hash}' as hash) entry
     where exists (select from erased_marks where mark = erased_mark(caller_tenant(), p_project, file ->> 'from', hash))
     order by 2 on conflict do nothing;
    select coalesce(jsonb_agg(file -> 'path') filter (where is_erased), '[]'),
           -- A file that moves has left its old path all the same.
           coalesce(jsonb_agg(case when is_erased then file - 'from' || jsonb_build_object('path', file -> 'from', 'entry', null)
                                   else file end) filter (where not is_erased or file ? 'from'), '[]')
      into v_erased, p_files
      from jsonb_array_elements(p_files) file,
           erased_mark(caller_tenant(), p_project, file ->> 'path', file #>> '{entry,hash}') own_mark,
           lateral (select exists (select from erased_marks where mark = own_mark) as is_erased) marked;
  end if;

  v_list := text_hash(p_files::text);
  insert into staged_lists (tenant_id, project, list, key_id, files)
  values (caller_tenant(), p_project, v_list, caller_setting('key_id')::uuid, p_files)
  on conflict (list, key_id, project) do update set staged_at = now();

  v_needed := array(select distinct unnest(chunks_needed(file)) from jsonb_array_elements(p_files) file);
  -- What is not asked for again must outlast the list.
  update chunk_uploads set staged_at = now()
   where ctid = any (array(select ctid from chunk_uploads
                            where hash = any (v_needed) and project = p_project for update skip locked));
  return jsonb_build_object('list', v_list, 'erased', v_erased,
    'missing', array(select * from chunks_lacking(p_project, v_needed)));
end $$;

-- Gives another key of the tenant the caller's lists, and those of their chunks that the caller has.
create function hand_over(p_project text, p_lists text[], p_key_id uuid) returns void
language plpgsql set enable_seqscan = off as $$
declare
  v_own_id text := caller_setting('key_id');
  v_lists staged_lists[] := array(select l from staged_lists l where list = any (p_lists) and project = p_project);
  v_needed text[] := array(select unnest(chunks_needed(file)) from unnest(v_lists) l, jsonb_array_elements(l.files) file);
  v_hashes text[] := array(select unnest(v_needed) except select * from chunks_lacking(p_project, v_needed) order by 1);
begin
  perform set_config('patchdiff.key_id', p_key_id::text, true);
  insert into staged_lists (tenant_id, project, list, key_id, files)
  select tenant_id, project, list, p_key_id, files from unnest(v_lists)
  on conflict (list, key_id, project) do update set staged_at = now();
  insert into chunk_uploads (tenant_id, project, hash, key_id) select caller_tenant(), p_project, unnest(v_hashes), p_key_id
  on conflict (hash, key_id, project) do update set staged_at = now();
  perform set_config('patchdiff.key_id', v_own_id, true);
end $$;

-- Drops up to p_limit lists and uploads that are a day old, and the chunks that only they kept. True if more may be left.
create function sweep_staged(p_limit integer) returns boolean
language plpgsql security definer set search_path = public, pg_temp set enable_seqscan = off as $$
declare
  v_lists integer;
  v_uploads chunk_uploads[];
begin
  delete from staged_lists where ctid = any (array(
    select ctid from staged_lists where staged_at < now() - interval '1 day' limit p_limit for update skip locked));
  get diagnostics v_lists = row_count;
  with gone as (
    delete from chunk_uploads u where ctid = any (array(
      select ctid from chunk_uploads where staged_at < now() - interval '1 day' limit p_limit for update skip locked))
    returning u)
  select array(select u from gone) into v_uploads;
  delete from chunks c using unnest(v_uploads) u
   where (c.hash, c.project, c.tenant_id) = (u.hash, u.project, u.tenant_id) and not chunk_is_used(c.tenant_id, c.project, c.hash)
     and not exists (select from chunk_uploads o where (o.hash, o.project, o.tenant_id) = (c.hash, c.project, c.tenant_id));
  return p_limit in (v_lists, cardinality(v_uploads));
end $$;

create function chunk_is_used(p_tenant_id uuid, p_project text, p_hash text) returns boolean language plpgsql stable as $$
begin
  return exists (select from chunk_uses where (hash, project, tenant_id) = (p_hash, p_project, p_tenant_id));
end $$;

-- For an erasure, before the targets go. Anything staged in the project may hold the file, so all of that goes.
create function erase_contents(p_tenant_id uuid, p_project text, p_ids uuid[]) returns void language plpgsql as $$
begin
  insert into erased_marks (tenant_id, mark)
  select p_tenant_id, erased_mark(p_tenant_id, p_project, path, content_hash)
    from (select distinct after ->> 'path' as path from path_events
           where tenant_id = p_tenant_id and target_file_id = any (p_ids)) paths,
         (select distinct content_hash from changeset_files
           where tenant_id = p_tenant_id and target_file_id = any (p_ids) and content_hash <> text_hash('')) texts
  on conflict do nothing;
  delete from staged_lists where (tenant_id, project) = (p_tenant_id, p_project);
  delete from chunk_uploads where (tenant_id, project) = (p_tenant_id, p_project);
  delete from chunk_uses where tenant_id = p_tenant_id and target_file_id = any (p_ids);
  delete from chunks where (tenant_id, project) = (p_tenant_id, p_project) and not chunk_is_used(tenant_id, project, hash);
end $$;

-- For the audit: the first version from p_from on that names a chunk which is gone or no longer has its hash.
create function first_damaged_binary(p_target_file_id uuid, p_from integer) returns integer
language plpgsql stable set enable_seqscan = off as $$
begin
  return (select min(version)
            from (select hash, project, min(version) as version from chunk_uses
                   where target_file_id = p_target_file_id and version >= p_from group by hash, project) used
           where hash is distinct from (select encode(sha256(content), 'hex') from chunks c
                                         where c.hash = used.hash and c.project = used.project));
end $$;
