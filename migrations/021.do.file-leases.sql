-- A writer that keeps losing the race for its files holds the others off for a moment. Any row may be deleted.
create table file_leases (
  tenant_id uuid not null,
  target_file_id uuid primary key,
  holder uuid not null,
  expires_at timestamptz not null,
  foreign key (target_file_id, tenant_id) references cloud_target_files on delete cascade
);
alter table file_leases enable row level security;
