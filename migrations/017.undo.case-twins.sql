drop index folded_paths;
