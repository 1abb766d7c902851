drop index targets_by_id, paths_without_target, changesets_without_files;
