-- Names that a changeset took from a file, so that a later use can be told who did. Only warnings rest on this:
-- any row may be deleted. `shared` names were defined nowhere else in the project; the others matter only in `path`.
create table retired_names (
  tenant_id uuid not null,
  retirement_id bigint generated always as identity primary key,
  project text not null,
  name text not null,
  -- The languages that can use each other's names.
  family text not null,
  shared boolean not null,
  member boolean not null,
  path text not null,
  target_file_id uuid not null,
  changeset_id uuid not null,
  changeset_sequence bigint not null,
  created_at timestamptz not null default now(),
  foreign key (target_file_id, tenant_id) references cloud_target_files on delete cascade
);
create index on retired_names (name, project, tenant_id, shared, path);
create index on retired_names (target_file_id);
create index on retired_names (project, tenant_id, created_at) where created_at is not null;
alter table retired_names enable row level security;
