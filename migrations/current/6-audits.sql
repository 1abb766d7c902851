create policy in_reach on audit_results
  using (tenant_id = caller_tenant() and (not caller_is_scoped() or caller_sees_target(target_file_id)));

-- Whoever writes several rows of audit_progress holds this first, so that no two of them can deadlock.
create function lock_audit_plan() returns void language sql as $$
  select pg_advisory_xact_lock(hashtext('patchdiff'), hashtext('audit plan'))
$$;

-- Fills both queues. It compares heads with results, so it reads no history and needs nothing from writers.
create function plan_audits(p_full boolean) returns void
language plpgsql security definer set search_path = public, pg_temp as $$
begin
  perform lock_audit_plan();
  insert into audit_progress (tenant_id, target_file_id, change_queued_at)
  select tenant_id, target_file_id, now()
    from cloud_target_files t
    left join audit_results r using (tenant_id, target_file_id)
    left join audit_progress p using (tenant_id, target_file_id)
   -- A batch's files are deleted with it.
   where (t.project is null or t.project not in (select store from branches where not closed and is_batch(name)))
     and (p.tenant_id is null or
           p.change_queued_at is null and r.status is distinct from 'failed'
           and (t.version, t.current_hash, t.path_event_count)
               is distinct from (r.verified_version, r.verified_hash, r.verified_path_events))
  on conflict (tenant_id, target_file_id) do update set change_queued_at = now();

  if p_full then
    -- Ends every lease too, since a replay under way has already gone past the old rows.
    update audit_progress set sweep_queued_at = now(), lease_id = null, leased_until = null, checkpoint = null;
  elsif not exists (select from audit_progress where sweep_queued_at is not null) then
    -- A target that was never swept is new work, and is replayed from its import as such.
    update audit_progress set sweep_queued_at = now() where swept_at is not null;
  else
    update audit_progress set sweep_queued_at = now() where sweep_queued_at is null and swept_at < now() - interval '1 day';
  end if;
end $$;

create function count_queued_audits() returns integer
language sql stable security definer set search_path = public, pg_temp as $$
  select count(*)::integer from audit_progress where change_queued_at is not null or sweep_queued_at is not null
$$;

-- Roughly the bytes that the first trips of a target's audit bring into the Worker.
create function audit_weight(p_target_file_id uuid) returns bigint language plpgsql stable as $$
begin
  return coalesce((select octet_length(current_content) from cloud_target_files where target_file_id = p_target_file_id), 0)
       + coalesce((select octet_length(content) from import_of(p_target_file_id)), 0)
       -- A record comes with a ledger fact for each of its splices, which outweighs a short splice many times.
       + coalesce((select sum(bytes) from (
           select 1000 + coalesce(octet_length(pdcp_content), 0) + 16 * coalesce(octet_length(splices), 0) as bytes
             from append_only_pdcp_logs where target_file_id = p_target_file_id and after_version is not null
            order by after_version limit 5000) records), 0);
end $$;

-- Leases free targets of a queue ('change' or 'sweep'), each at most once for a lease id: up to p_files that weigh up to
-- p_bytes together, or one that weighs more. Each tenant's first comes before any tenant's second, and among equals the
-- tenant that was served longest ago leads. A target goes to the back at once, so one that ends every pass which
-- touches it holds up no other.
create function claim_audits(p_queue text, p_lease_id uuid, p_files integer, p_bytes integer) returns setof jsonb
language plpgsql security definer set search_path = public, pg_temp set enable_seqscan = off set jit = off as $$
declare
  v_next record;
  v_verified jsonb;
  v_checkpoint jsonb;
  v_bytes bigint := 0;
  v_served uuid[] := '{}';
begin
  perform lock_audit_plan();
  for v_next in execute format($waiting$
    select t.tenant_id, waiting.target_file_id
      from tenants t
      left join audit_turns turn on (turn.tenant_id, turn.queue) = (t.tenant_id, $1)
     cross join lateral (
       select target_file_id, row_number() over (order by %1$I) as place from audit_progress p
        where p.tenant_id = t.tenant_id and %1$I is not null
          and lease_id is distinct from $2 and coalesce(leased_until < now(), true)
        order by %1$I limit $3) waiting
     order by place, served_at nulls first limit $3
  $waiting$, p_queue || '_queued_at') using p_queue, p_lease_id, p_files
  loop
    select jsonb_build_object('version', verified_version, 'hash', verified_hash) into v_verified from audit_results
     where (tenant_id, target_file_id) = (v_next.tenant_id, v_next.target_file_id) and status = 'passed';
    v_bytes := v_bytes + audit_weight(v_next.target_file_id);
    exit when v_bytes > p_bytes and cardinality(v_served) > 0;

    update audit_progress
       set lease_id = p_lease_id, leased_until = now() + interval '5 minutes',
           change_queued_at = case when p_queue = 'change' then now() else change_queued_at end,
           sweep_queued_at = case when p_queue = 'sweep' then now() else sweep_queued_at end
     where (tenant_id, target_file_id) = (v_next.tenant_id, v_next.target_file_id)
    returning checkpoint into v_checkpoint;
    v_served := v_served || v_next.tenant_id;
    return next to_jsonb(v_next)
      || jsonb_build_object('lease_id', p_lease_id, 'checkpoint', v_checkpoint, 'verified', v_verified);
  end loop;

  insert into audit_turns (tenant_id, queue, served_at) select distinct unnest(v_served), p_queue, now()
  on conflict (tenant_id, queue) do update set served_at = excluded.served_at;
end $$;

-- Gives a target back unfinished, with a new checkpoint if there is one. The lease id is the compare-and-set.
create function release_audit(p_tenant_id uuid, p_target_file_id uuid, p_lease_id uuid, p_checkpoint jsonb) returns void
language sql security definer set search_path = public, pg_temp as $$
  select lock_audit_plan();
  update audit_progress set leased_until = null, checkpoint = coalesce(p_checkpoint, checkpoint)
   where (tenant_id, target_file_id, lease_id) = (p_tenant_id, p_target_file_id, p_lease_id) and leased_until is not null
$$;

-- Stores a verdict if the lease still holds. Returns whether it is a failure that was not known.
create function finish_audit(
  p_tenant_id uuid, p_target_file_id uuid, p_lease_id uuid, p_verdict jsonb, p_from_import boolean
) returns boolean language plpgsql security definer set search_path = public, pg_temp as $$
declare
  v_new audit_results := jsonb_populate_record(null::audit_results, p_verdict);
  v_old audit_results;
  v_is_new_failure boolean;
  v_alert_id uuid := gen_random_uuid();
begin
  perform lock_audit_plan();
  update audit_progress
     set leased_until = null, checkpoint = null, change_queued_at = null,
         sweep_queued_at = case when not p_from_import then sweep_queued_at end,
         swept_at = case when p_from_import then now() else swept_at end
   where (tenant_id, target_file_id, lease_id) = (p_tenant_id, p_target_file_id, p_lease_id) and leased_until is not null;
  if not found then
    return false;
  end if;

  delete from audit_results where (tenant_id, target_file_id) = (p_tenant_id, p_target_file_id) returning * into v_old;
  v_new.tenant_id := p_tenant_id;
  v_new.target_file_id := p_target_file_id;
  v_new.checked_at := now();
  insert into audit_results select v_new.*;

  v_is_new_failure := v_new.status = 'failed' and v_old.status is distinct from 'failed';
  if v_is_new_failure then
    perform store_event('operator/audits', v_alert_id, p_tenant_id, p_target_file_id, jsonb_build_object(
      'event', 'audit_failure', 'alert_id', v_alert_id, 'target_file_id', p_target_file_id,
      'failure_reason', v_new.failure_reason, 'pdcp_log_id', v_new.pdcp_log_id, 'detected_at', iso_time(now())));
  end if;
  return v_is_new_failure;
end $$;

create function list_audit_results(
  p_tenant_id uuid, p_status text, p_after_tenant uuid, p_after_target uuid, p_limit integer
) returns setof jsonb
language plpgsql stable security definer set search_path = public, pg_temp set plan_cache_mode = force_custom_plan as $$
begin
  return query
  select to_jsonb(r) || jsonb_build_object('swept_at', p.swept_at)
    from audit_results r left join audit_progress p using (tenant_id, target_file_id)
   where (p_tenant_id is null or r.tenant_id = p_tenant_id) and (p_status is null or r.status = p_status)
     and (p_after_tenant is null or (r.tenant_id, r.target_file_id) > (p_after_tenant, p_after_target))
   order by r.tenant_id, r.target_file_id limit p_limit;
end $$;

-- Drops up to p_limit rows of each kind, and returns whether more may be left. It waits for no lock.
create function drop_expired(p_limit integer) returns boolean
language sql security definer set search_path = public, pg_temp as $$
  with unused as (
    delete from observations where observation_id = any (array(
      select observation_id from observations where consumed_by_log_id is null and created_at < now() - interval '7 days'
       order by created_at limit p_limit for update skip locked))
    returning 1
  ), cursors as (
    delete from replay_checkpoints where checkpoint_id = any (array(
      select checkpoint_id from replay_checkpoints where created_at < now() - interval '1 day'
       limit p_limit for update skip locked))
    returning 1
  )
  select p_limit in ((select count(*) from unused), (select count(*) from cursors))
$$;
