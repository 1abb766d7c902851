-- A position counts a project's accepted changesets. It is null for every other attempt.
alter table changesets add position integer;
-- `path_event_count` is the file's as the changeset left it, and so names its placement then.
alter table changeset_files add position integer, add path_event_count integer;

-- Sequence numbers were drawn under each file's lock, so their order is one in which the changesets could have run.
update changesets c set position = numbered.position
  from (select tenant_id, changeset_id,
               row_number() over (partition by tenant_id, project order by changeset_sequence) as position
          from changesets where status = 'accepted' and project is not null) numbered
 where (c.tenant_id, c.changeset_id) = (numbered.tenant_id, numbered.changeset_id);

update changeset_files f set position = counted.position, path_event_count = counted.events
  from (select changeset_id, ordinal, c.position,
               count(e.event_index) over (partition by target_file_id order by c.changeset_sequence) as events
          from changeset_files
          join changesets c using (tenant_id, changeset_id)
          left join path_events e using (tenant_id, changeset_id, target_file_id)
         where c.position is not null) counted
 where (f.changeset_id, f.ordinal) = (counted.changeset_id, counted.ordinal);

create unique index one_changeset_per_position on changesets (tenant_id, project, position) where position is not null;
create index files_by_position on changeset_files (tenant_id, project, position) where position is not null;

-- A commit writes its changeset last, so that the lock on the next position spans little but the flush.
alter table path_events alter constraint path_events_changeset_id_tenant_id_fkey deferrable initially deferred;
alter table append_only_pdcp_logs
  alter constraint append_only_pdcp_logs_changeset_id_tenant_id_fkey deferrable initially deferred;
