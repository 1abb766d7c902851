do $$ begin
  if exists (select from project_rules where required_checks <> '{}') then
    raise 'Cannot remove checks while a project requires some: unchecked work could then merge. Clear its rules first.';
  end if;
end $$;

-- A runner key stays, as the read-only key that it also is.
update branches set state = 'proposed' where state = 'queued';
drop index merge_queue;
alter table branches drop queued_at, drop approval;
drop table check_runs, runners, project_rules;
alter table api_keys drop runner;
