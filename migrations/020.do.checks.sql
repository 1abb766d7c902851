alter table api_keys add runner boolean not null default false;

create table project_rules (
  tenant_id uuid not null references tenants on delete cascade,
  project text not null,
  required_checks text[] not null,
  auto_merge boolean not null,
  primary key (tenant_id, project)
);
alter table project_rules enable row level security;

-- One row for each runner process. It stays after the runner has gone, to tell since when a check has had none.
create table runners (
  tenant_id uuid not null references tenants on delete cascade,
  project text not null,
  runner_id uuid not null,
  checks text[] not null,
  alive_until timestamptz not null,
  primary key (tenant_id, project, runner_id)
);
alter table runners enable row level security;

create table check_runs (
  tenant_id uuid not null references tenants on delete cascade,
  run_id bigint generated always as identity primary key,
  project text not null,
  -- The project itself, or a branch's store.
  source text not null,
  name text not null,
  paths text[] not null,
  state text not null default 'queued' check (state in ('queued', 'running', 'passed', 'failed')),
  -- Null while queued: a run checks its view as that is when a runner takes it.
  position integer,
  runner_id uuid,
  lease_id uuid,
  lease_until timestamptz,
  runners_lost integer not null default 0,
  exit_code integer,
  -- Why a run failed that has no exit code.
  cause text,
  output text,
  created_at timestamptz not null default now(),
  finished_at timestamptz
);
create index on check_runs (tenant_id, source, name, run_id);
create index unfinished_runs on check_runs (tenant_id, project, run_id) where finished_at is null;
create index finished_runs on check_runs (tenant_id, project, run_id) where finished_at is not null;
alter table check_runs enable row level security;

-- Both are set while a branch is queued, and only then. src/store/branches.ts describes `approval`.
alter table branches add queued_at timestamptz, add approval jsonb;
create index merge_queue on branches (tenant_id, project, queued_at) where state = 'queued';
