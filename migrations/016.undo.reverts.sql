do $$ begin
  if exists (select from reverts group by changeset_id having count(*) > 1) then
    raise 'A changeset has been reverted twice, which the older schema cannot hold.';
  end if;
end $$;

alter table reverts drop constraint reverts_pkey, add constraint reversions_pkey primary key (changeset_id);
alter table reverts rename to reversions;
