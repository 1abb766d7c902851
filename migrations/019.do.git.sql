alter table api_keys add git_author text;

-- The git commit whose push made the changeset. A commit may take several, of which all but the last are parts.
alter table changesets
  add git_commit text,
  add git_part boolean;
create index pushed_commits on changesets (tenant_id, project, position) where git_commit is not null;
