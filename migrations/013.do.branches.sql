alter table api_keys add branches_only boolean not null default false;

-- One row for each time that a name was opened. The files that a branch has written are targets of a project of its
-- own, its `store`, named `<project>/<random id>`. No caller can name a project that holds a slash.
create table branches (
  tenant_id uuid not null references tenants on delete cascade,
  store text primary key,
  project text not null,
  name text collate "C" not null,
  key_name text not null,
  state text not null check (state in ('open', 'proposed', 'queued', 'merged', 'discarded')),
  closed boolean not null generated always as (state in ('merged', 'discarded')) stored,
  base_position integer not null,
  position integer not null,
  -- Rises with every change to the branch or its files, so it alone guards a decision about them.
  revision integer not null default 0,
  message text,
  review jsonb,
  merge_changeset_id uuid,
  created_at timestamptz not null default now(),
  updated_at timestamptz not null default now()
);
create unique index open_branches on branches (tenant_id, project, name) where not closed;
create index on branches (tenant_id, project, base_position) where not closed;
create index on branches (name, tenant_id, project, position);
alter table branches enable row level security;

-- Ties a target of a branch's store to the file of main that it stands for.
create table branch_copies (
  tenant_id uuid not null,
  target_file_id uuid primary key,
  store text not null references branches on delete cascade,
  origin_id uuid not null,
  -- The origin at the branch's base: {version, hash, bytes, placement}. Null where the merge created the origin.
  base jsonb,
  -- What an update could not merge; src/store/branches.ts describes it.
  conflict jsonb,
  foreign key (target_file_id, tenant_id) references cloud_target_files on delete cascade,
  foreign key (origin_id, tenant_id) references cloud_target_files on delete cascade
);
create index on branch_copies (store);
create index on branch_copies (origin_id, store);
alter table branch_copies enable row level security;

-- 'recorded' is a change of a branch's state alone. It binds a request key, and takes no position.
alter table changesets
  -- On main, the branch that it merged. On a branch, its base afterwards.
  add merged_store text,
  add base_position integer,
  drop constraint changesets_status_check,
  add constraint changesets_status_check check (status in ('accepted', 'rejected', 'recorded'));

-- Set on a keyframe that only branches need: those whose base is this position or an earlier one.
alter table keyframes add needed_through integer;
create index on keyframes (tenant_id, needed_through) where needed_through is not null;
