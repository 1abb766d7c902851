-- When each tenant was last served from each audit queue, so that tenants take turns.
create table audit_turns (
  tenant_id uuid not null references tenants on delete cascade,
  queue text not null,
  served_at timestamptz not null,
  primary key (tenant_id, queue)
);
alter table audit_turns enable row level security;

drop index audit_progress_change_queued_at_idx, audit_progress_sweep_queued_at_idx;
create index waiting_changes on audit_progress (tenant_id, change_queued_at) where change_queued_at is not null;
create index waiting_sweeps on audit_progress (tenant_id, sweep_queued_at) where sweep_queued_at is not null;
