-- An ordinary edit writes to none of these. Each predicate keeps other queries off its index.

-- A project's history is downloaded in the order of its targets' ids, which no move can change.
create index targets_by_id on cloud_target_files (tenant_id, project, target_file_id) where created_at is not null;

-- The attempts that no target's history leads to.
create index paths_without_target on changeset_files (tenant_id, path) where target_file_id is null;
create index changesets_without_files on changesets (key_id, changeset_sequence) where file_count = 0;
