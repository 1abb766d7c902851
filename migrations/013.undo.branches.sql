do $$ begin
  if exists (select from branches) or exists (select from api_keys where branches_only and revoked_at is null) then
    raise 'Cannot remove branches while any exists, or a branches_only key is live: their work would be lost, and such a key could write main.';
  end if;
end $$;

alter table keyframes drop needed_through;
alter table changesets
  drop merged_store,
  drop base_position,
  drop constraint changesets_status_check,
  add constraint changesets_status_check check (status in ('accepted', 'rejected'));
drop table branch_copies, branches;
alter table api_keys drop branches_only;
