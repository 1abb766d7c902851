-- Live paths that may differ from one of these only in letter case or Unicode normalisation. For a branch, those of
-- main today count too, since that is where its files will go. Row-level security would keep this from its index.
-- The hash must be spelt exactly as in that index, which migration 037 makes.
create function path_twins(p_project text, p_paths text[]) returns setof text
language plpgsql stable security definer set search_path = public, pg_temp set enable_seqscan = off as $$
begin
  return query
  select distinct twin.path
    from unnest(p_paths) wanted, (select p_project union select main_of(p_project)) searched (name),
         lateral (
           select t.path from cloud_target_files t
            where hashtext(tenant_id::text || project || ' ' || case when length(path) = octet_length(path) then lower(path) else
                    regexp_replace(lower(normalize(path, nfd)), '[\u0080-\u02FF\u0370-\u058F\u10A0-\u10FF\u1C80-\u1FFF\uFF21-\uFF5A]', '?', 'g') end)
                = hashtext(caller_tenant()::text || searched.name || ' ' || regexp_replace(lower(normalize(wanted collate "C", nfd)),
                    '[\u0080-\u02FF\u0370-\u058F\u10A0-\u10FF\u1C80-\u1FFF\uFF21-\uFF5A]', '?', 'g'))
              and not deleted and path <> ''
              -- Spelt so that the planner cannot prefer an index on the tenant or the project.
              and tenant_id::text = caller_tenant()::text and project || '' = searched.name
              and caller_reaches(p_project, t.path)
              and not exists (select from branch_copies where origin_id = t.target_file_id and store = p_project)
            limit 64) twin;
end $$;
