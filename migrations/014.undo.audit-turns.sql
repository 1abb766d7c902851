drop table audit_turns;
drop index waiting_changes, waiting_sweeps;
create index on audit_progress (change_queued_at) where change_queued_at is not null;
create index on audit_progress (sweep_queued_at) where sweep_queued_at is not null;
