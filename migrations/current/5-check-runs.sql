-- Runs, and the runners that take them. A run is of a check, or, with an empty name, of a shell command. The Worker's
-- role only reads these tables. It writes them through the functions here, so Postgres itself takes a result from no
-- key but a runner's.

create policy in_reach on runners
  using (tenant_id = caller_tenant() and caller_reaches_project(project));

-- A command's output can quote any file of its project.
create function caller_sees_runs(p_project text) returns boolean language sql stable
return caller_setting('path_prefix') is null and caller_reaches(p_project, null);

create policy in_reach on check_runs using (tenant_id = caller_tenant() and caller_sees_runs(project));

-- How long a runner counts as alive, and holds its run, after each of its requests.
create function runner_lease() returns interval language sql immutable return interval '45 seconds';

create function check_is_runner(p_project text) returns void language plpgsql stable as $$
begin
  if caller_setting('runner') is null or not caller_sees_runs(p_project) then
    raise insufficient_privilege;
  end if;
end $$;

create function offered_checks(p_project text, p_alive_at timestamptz) returns text[] language plpgsql stable as $$
begin
  return array(select distinct name collate "C" from runners, unnest(checks) name
                where tenant_id = caller_tenant() and project = p_project and alive_until > p_alive_at order by 1);
end $$;

create function describe_run(run check_runs) returns jsonb language sql stable
return jsonb_build_object(
  'run_id', (run).run_id, 'source', (run).source, 'position', (run).position, 'name', (run).name, 'paths', (run).paths,
  'command', (run).command, 'state', (run).state, 'exit_code', (run).exit_code, 'cause', (run).cause,
  'key_name', (select name from api_keys where key_id = (run).key_id), 'created_at', (run).created_at,
  'changed', coalesce((run).changes -> 'listed', '[]'),
  'changeset_id', case when (run).landing_reply ->> 'status' = 'accepted' then (run).landing_reply -> 'changeset_id' end);

-- A run is lost when its runner falls silent. The third such loss fails a run. Gives the runs that it took back.
create function take_back_lost_runs(p_project text) returns bigint[]
language plpgsql security definer set search_path = public, pg_temp as $$
declare
  v_ids bigint[] := array(select run_id from check_runs
                           where tenant_id = caller_tenant() and project = p_project and finished_at is null
                             and state = 'running' and lease_until <= now() for update skip locked);
begin
  update check_runs
     set runners_lost = runners_lost + 1, runner_id = null, lease_id = null,
         state = case when runners_lost < 2 then 'queued' else 'failed' end,
         cause = case when runners_lost >= 2 then 'runner_lost' end,
         finished_at = case when runners_lost >= 2 then now() end,
         landing = case when runners_lost < 2 then landing end
   where run_id = any (v_ids);
  return v_ids;
end $$;

create function lock_runs(p_tenant_id uuid, p_project text) returns void language sql
return pg_advisory_xact_lock(hashtextextended('runs ' || p_tenant_id || p_project, 0));

-- The newest run of a check on a snapshot that still counts: no runner with another command or setup has started since.
create function latest_run(p_source text, p_position integer, p_name text, p_paths text[], p_finished boolean)
returns check_runs language plpgsql stable as $$
begin
  return (
    select r from check_runs r
     where tenant_id = caller_tenant() and source = p_source and position = p_position and name = p_name and paths = p_paths
       and (finished_at is not null) = p_finished and cause is distinct from 'cancelled'
       and (state = 'queued' or not exists (
             select from runners later
              where (later.tenant_id, later.project) = (r.tenant_id, r.project) and r.name = any (later.checks)
                and later.started_at > coalesce(r.started_at, '-infinity') and later.recipes ->> r.name is distinct from r.recipe))
     order by run_id desc limit 1);
end $$;

-- The run that answers a call: the one that its request key names, one under way, a result, or a new one.
-- Null if a new one is needed, and no live runner offers it or too many wait for one.
create function request_run(p_request jsonb, p_max_waiting integer) returns jsonb
language plpgsql security definer set search_path = public, pg_temp as $$
declare
  v_new check_runs := jsonb_populate_record(null::check_runs, p_request);
  v_project text := main_of(v_new.source);
  v_rerun boolean := p_request -> 'rerun' = 'true';
  v_key_id uuid := caller_setting('key_id');
  v_run check_runs;
  v_is_new boolean := false;
begin
  if not caller_sees_runs(v_project) or caller_setting('runner') is not null then
    raise insufficient_privilege;
  end if;
  perform lock_runs(caller_tenant(), v_project);
  perform take_back_lost_runs(v_project);
  v_new.position := coalesce(v_new.position, project_position(v_new.source));
  if v_new.command is not null then
    select * into v_run from check_runs
     where (tenant_id, key_id, client_request_id) = (caller_tenant(), v_key_id, v_new.client_request_id);
  else
    v_run := latest_run(v_new.source, v_new.position, v_new.name, v_new.paths, false);
    if v_run.run_id is null and not v_rerun then
      -- A failure with one of these causes says nothing of the tree.
      select * into v_run from latest_run(v_new.source, v_new.position, v_new.name, v_new.paths, true)
       where cause is null or cause not in ('not_started', 'killed', 'runner_lost', 'setup_failed');
    end if;
  end if;
  if v_run.finished_at is null and v_run.command is null and v_new.name <> all (offered_checks(v_project, now())) then
    return null;
  end if;
  if v_run.run_id is null or v_rerun and v_run.state = 'running' then
    if p_max_waiting <= (select count(*) from check_runs where tenant_id = caller_tenant() and project = v_project
                                                           and finished_at is null and name = v_new.name) then
      return null;
    end if;
    insert into check_runs (tenant_id, project, source, position, name, paths, command, client_request_id, fingerprint, landing)
    values (caller_tenant(), v_project, v_new.source, v_new.position, v_new.name, v_new.paths, v_new.command,
            v_new.client_request_id, v_new.fingerprint, v_new.landing || jsonb_build_object('key_id', v_key_id))
    returning * into v_run;
    v_is_new := true;
  end if;
  update check_runs
     set key_id = coalesce(key_id, v_key_id), awaited_until = greatest(awaited_until, v_new.awaited_until),
         callers = callers || jsonb_build_object(v_key_id, p_request -> 'branch')
   where run_id = v_run.run_id and (v_is_new or command is null);
  return jsonb_build_object('run_id', v_run.run_id, 'is_new', v_is_new, 'has_ended', v_run.finished_at is not null,
                            'fingerprint', v_run.fingerprint);
end $$;

create function await_run(p_run_id bigint, p_until timestamptz) returns void
language plpgsql security definer set search_path = public, pg_temp as $$
begin
  if p_until is not null then
    update check_runs set awaited_until = greatest(awaited_until, p_until)
     where tenant_id = caller_tenant() and run_id = p_run_id and finished_at is null and caller_sees_runs(project);
  end if;
end $$;

-- The queue's run of a check on a snapshot: one under way, which then goes first, or else a new one. Hold `lock_runs`.
create function start_queue_run(p_source text, p_position integer, p_name text) returns check_runs language plpgsql as $$
declare
  v_run check_runs := latest_run(p_source, p_position, p_name, '{}', false);
begin
  if v_run.run_id is null then
    insert into check_runs (tenant_id, project, source, position, name, paths, for_queue)
    values (caller_tenant(), main_of(p_source), p_source, p_position, p_name, '{}', true) returning * into v_run;
  elsif not v_run.for_queue then
    update check_runs set for_queue = true where run_id = v_run.run_id returning * into v_run;
  end if;
  return v_run;
end $$;

-- A check of a tree that has since changed is needed only while a call waits for it, or may soon wait on.
create function caller_needs_run(run check_runs) returns boolean language sql stable as $$
  select run.key_id is not null
     and not exists (select from branches where store = run.source and closed)
     and (run.command is not null or run.position = project_position(run.source) or run.awaited_until > now()
          or run.awaited_until > now() - interval '2 minutes' and not exists (
               select from check_runs later
                where (later.tenant_id, later.source, later.name) = (run.tenant_id, run.source, run.name)
                  and later.run_id > run.run_id and later.callers ?& array(select jsonb_object_keys(run.callers))))
$$;

-- Gives the runs that it has ended.
create function cancel_needless_runs(p_project text) returns bigint[] language plpgsql as $$
declare
  v_ids bigint[] := array(
    select run_id from check_runs r
     where tenant_id = caller_tenant() and project = p_project and finished_at is null
       and not (for_queue and queue_needs_run(r) or caller_needs_run(r)) for update skip locked);
begin
  perform cancel_runs(v_ids);
  return v_ids;
end $$;

create function cancel_runs(p_ids bigint[]) returns void language plpgsql as $$
begin
  update check_runs set state = 'failed', cause = 'cancelled', lease_id = null, landing = null, finished_at = now()
   where run_id = any (p_ids);
end $$;

-- The queue's runs go first, and then that of the key whose last turn lies furthest back.
create function next_run(p_project text, p_checks text[]) returns bigint language plpgsql as $$
begin
  return (
    select run_id from check_runs r
     where tenant_id = caller_tenant() and project = p_project and finished_at is null
       and state = 'queued' and name = any (p_checks)
     order by for_queue desc,
              (select max(started_at) from check_runs own
                where not r.for_queue and (own.tenant_id, own.key_id) = (r.tenant_id, r.key_id)) nulls first,
              run_id
     limit 1 for update skip locked);
end $$;

-- Notes that a runner is alive, renews the leases that it is `holding`, and gives it a run if it has a `free` job.
create function claim_run(p_project text, p_claim jsonb) returns jsonb
language plpgsql security definer set search_path = public, pg_temp as $$
declare
  v_runner runners := jsonb_populate_record(null::runners, p_claim);
  v_holding uuid[] := array(select jsonb_array_elements_text(p_claim -> 'holding')::uuid);
  v_last_run_id bigint;
  v_taken bigint[];
  v_to_land bigint[];
  v_run check_runs;
  v_branch jsonb;
  v_was_dropped boolean;
begin
  perform check_is_runner(p_project);
  insert into runners (tenant_id, project, runner_id, checks, recipes, take_paths, alive_until)
  values (caller_tenant(), p_project, v_runner.runner_id, v_runner.checks, v_runner.recipes, v_runner.take_paths,
          now() + runner_lease())
  on conflict (tenant_id, project, runner_id) do update set alive_until = excluded.alive_until
  returning last_run_id into v_last_run_id;
  v_taken := take_back_lost_runs(p_project);
  v_taken := v_taken || cancel_needless_runs(p_project);
  update check_runs set lease_until = now() + runner_lease()
   where tenant_id = caller_tenant() and project = p_project and finished_at is null
     and lease_id = any (v_holding) and lease_until > now();

  if p_claim -> 'free' = 'true' then
    -- If it has a run that it does not know of, the reply was lost.
    select * into v_run from check_runs
     where tenant_id = caller_tenant() and project = p_project and finished_at is null
       and runner_id = v_runner.runner_id and lease_id <> all (v_holding) limit 1;
    if not found then
      update check_runs
         set state = 'running', runner_id = v_runner.runner_id, recipe = v_runner.recipes ->> name, started_at = now(),
             lease_id = gen_random_uuid(), lease_until = now() + runner_lease()
       where run_id = (select next_run(p_project, v_runner.checks))
      returning * into v_run;
    end if;
    update runners set last_run_id = greatest(last_run_id, v_run.run_id)
     where (tenant_id, project, runner_id) = (caller_tenant(), p_project, v_runner.runner_id) and v_run.run_id is not null;
  end if;

  v_branch := (select jsonb_build_object('id', split_part(store, '/', 2), 'name', name, 'start', branch_start(store))
                 from branches where store = v_run.source);
  -- Its batch can have gone since needless runs were looked for.
  v_was_dropped := v_run.run_id is not null and is_store(v_run.source) and v_branch is null;
  if v_was_dropped then
    perform cancel_runs(array[v_run.run_id]);
    v_taken := v_taken || v_run.run_id;
    v_run := null;
  end if;

  -- The request that should have carried it out has died.
  v_to_land := array(select run_id from check_runs
                      where tenant_id = caller_tenant() and project = p_project and landing is not null and landing_reply is null
                        and finished_at is not null and lease_id <> all (v_holding) order by run_id limit 1);
  return jsonb_build_object(
    'to_land', v_to_land,
    'rewritten', coalesce(v_runner.last_run_id > coalesce(v_last_run_id, 0), false), 'taken', v_taken,
    'idle', v_to_land = '{}'
            and not exists (select from check_runs where tenant_id = caller_tenant() and project = p_project and finished_at is null
                                                     and (state = 'running' or name = any (v_runner.checks)))
            and (not exists (select from branches where tenant_id = caller_tenant() and project = p_project and state = 'queued')
                 or exists (select from standing_offers(p_project))),
    'again', v_was_dropped
             or exists (select from check_runs where tenant_id = caller_tenant() and project = p_project and finished_at is null
                                                 and state = 'queued' and name = any (v_runner.checks)),
    'ended', array(select unnest(v_holding) except select lease_id from check_runs
                    where tenant_id = caller_tenant() and project = p_project and lease_id = any (v_holding)),
    'run', case when v_run.run_id is not null then jsonb_build_object(
      'run_id', v_run.run_id, 'lease_id', v_run.lease_id, 'name', v_run.name, 'command', v_run.command,
      'paths', v_run.paths, 'position', v_run.position, 'branch', v_branch) end);
end $$;

-- The paths in which a run's tree differs from main by work that no person has approved.
create function unapproved_paths(p_project text, p_run_id bigint) returns setof text language plpgsql stable as $$
begin
  return query
  select distinct side -> 'placement' ->> 'path'
    from check_runs r, unapproved_work(r) w,
         diff_snapshots(p_project, base_at(w.source, w.position), w.source, w.position), unnest(array[before, after]) side
   where r.project = p_project and r.run_id = p_run_id and side is not null;
end $$;

-- Keeps a project's newest results, those that tell an open branch why it left the queue, and for a week those that a
-- resent call must find.
create function drop_old_runs(p_project text) returns void language plpgsql set enable_seqscan = off as $$
begin
  delete from check_runs where run_id in (
    select run_id from check_runs r
     where tenant_id = caller_tenant() and project = p_project and finished_at is not null
       and run_id < (select run_id from check_runs
                      where tenant_id = caller_tenant() and project = p_project and finished_at is not null
                      order by run_id desc offset 199 limit 1)
       and finished_at < now() - case when client_request_id is null then interval '1 hour' else interval '7 days' end
       and not exists (select from branches where (tenant_id, project) = (r.tenant_id, r.project) and not closed
                                              and review -> 'run_id' = to_jsonb(r.run_id))
       for update skip locked);
  delete from runners where tenant_id = caller_tenant() and project = p_project and alive_until < now() - interval '1 day';
end $$;

-- Gives the run, if the result counts. A report may be delivered twice.
create function report_run(p_project text, p_report jsonb, p_output text) returns jsonb
language plpgsql security definer set search_path = public, pg_temp as $$
declare
  v_report check_runs := jsonb_populate_record(null::check_runs, p_report);
  v_passed boolean := coalesce(v_report.exit_code = 0 and v_report.cause is null, false);
begin
  perform check_is_runner(p_project);
  update check_runs
     set state = case when v_passed then 'passed' else 'failed' end, exit_code = v_report.exit_code, cause = v_report.cause,
         output = p_output, finished_at = now(),
         changes = v_report.changes || jsonb_build_object('staged_by', caller_setting('key_id')),
         landing = case when v_passed and v_report.changes is not null then landing end
   where tenant_id = caller_tenant() and project = p_project and finished_at is null
     and lease_id = v_report.lease_id and lease_until > now();
  if found then
    perform drop_old_runs(p_project);
  end if;
  return (select jsonb_build_object('run_id', run_id, 'is_to_land', landing is not null and landing_reply is null)
            from check_runs where tenant_id = caller_tenant() and project = p_project
                              and finished_at is not null and lease_id = v_report.lease_id);
end $$;

-- A runner that is stopped hands its runs back, which does not count as a loss.
create function retire_runner(p_project text, p_runner_id uuid) returns void
language plpgsql security definer set search_path = public, pg_temp as $$
begin
  perform check_is_runner(p_project);
  update runners set alive_until = now() where (tenant_id, project, runner_id) = (caller_tenant(), p_project, p_runner_id);
  update check_runs set state = 'queued', runner_id = null, lease_id = null
   where tenant_id = caller_tenant() and project = p_project and finished_at is null and runner_id = p_runner_id;
end $$;
