-- Finds paths that may differ only in letter case or Unicode normalisation. Not every Postgres can fold case beyond
-- ASCII, so all other letters that have a case count as one, and the Worker compares the few paths that this finds.
-- path_twins must spell the expression in the same way.
create index folded_paths on cloud_target_files (
  hashtext(project || ' ' || regexp_replace(lower(normalize(path, nfd)),
    '[\u0080-\u02FF\u0370-\u058F\u10A0-\u10FF\u1C80-\u1FFF\uFF21-\uFF5A]', '?', 'g')), tenant_id)
  -- No path is empty. This keeps other queries off the index: planned on a small table, they would scan all of it.
  where not deleted and path <> '';
