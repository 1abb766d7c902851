do $$ begin
  if exists (select from changesets where git_commit is not null) or exists (select from api_keys where git_author is not null) then
    raise 'Cannot remove git while a commit has been pushed, or a key has a git_author: fetched history would change.';
  end if;
end $$;

alter table changesets drop git_commit, drop git_part;
alter table api_keys drop git_author;
