-- Whole texts of old versions, so that none lies far from a text. History can rebuild them, so any may be deleted.
-- A keyframe's hash is the one that history gives its version.
create table keyframes (
  tenant_id uuid not null,
  target_file_id uuid not null,
  version integer not null,
  content text not null,
  primary key (target_file_id, version),
  foreign key (target_file_id, tenant_id) references cloud_target_files on delete cascade
);
alter table keyframes enable row level security;

do $$ begin
  alter table keyframes alter content set compression lz4;
exception when feature_not_supported then null;
end $$;

alter table cloud_target_files add bytes_since_keyframe integer not null default 0;
