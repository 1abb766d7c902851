-- Leases only decide who goes next: the state check alone keeps commits correct. Call these with the targets locked.
-- A changeset's `lease` is described in src/store/commit.ts.
create policy own_tenant on file_leases using (tenant_id = caller_tenant());

create function is_leased_to_another(p_changeset jsonb, p_files file_write[]) returns boolean language plpgsql as $$
begin
  return p_changeset ->> 'status' = 'accepted' and exists (
    select from file_leases
     where target_file_id = any (array(select target_file_id from unnest(p_files)))
       and expires_at > clock_timestamp() and holder is distinct from (p_changeset -> 'lease' ->> 'holder')::uuid);
end $$;

-- All of the files or none, so that no two writers each wait for the other.
create function take_leases(p_changeset jsonb, p_files file_write[]) returns void language plpgsql as $$
begin
  -- A key that may not write main may not hold it up either.
  if request_key_is_bound(p_changeset) or is_leased_to_another(p_changeset, p_files)
     or p_changeset ->> 'status' <> 'accepted' or caller_setting('branch_owner') is not null then
    return;
  end if;
  insert into file_leases (tenant_id, target_file_id, holder, expires_at)
  select caller_tenant(), target_file_id, (p_changeset -> 'lease' ->> 'holder')::uuid,
         clock_timestamp() + (p_changeset -> 'lease' -> 'ms')::integer * interval '1 millisecond'
    from unnest(p_files) where seen is not null and caller_sees_target(target_file_id)
  on conflict (target_file_id) do update set holder = excluded.holder, expires_at = excluded.expires_at;
end $$;

create function end_leases(p_changeset jsonb, p_files file_write[]) returns void language sql as $$
  delete from file_leases where target_file_id = any (array(select target_file_id from unnest(p_files)))
     and holder = (p_changeset -> 'lease' ->> 'holder')::uuid
$$;
