-- Runs of checks, and the runners that take them. The Worker's role only reads these tables. It writes them through
-- the functions here, so Postgres itself takes a result from no key but a runner's.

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

create function offered_checks(p_project text, p_alive_at timestamptz) returns text[] language sql stable
return array(select distinct name collate "C" from runners, unnest(checks) name
              where tenant_id = caller_tenant() and project = p_project and alive_until > p_alive_at order by 1);

create function describe_run(run check_runs) returns jsonb language sql stable
return jsonb_build_object('run_id', (run).run_id, 'name', (run).name, 'paths', (run).paths, 'state', (run).state,
                          'position', (run).position, 'exit_code', (run).exit_code, 'cause', (run).cause);

-- A run is lost when its runner falls silent. The third such loss fails a run.
create function take_back_lost_runs(p_project text) returns void
language plpgsql security definer set search_path = public, pg_temp as $$
begin
  update check_runs
     set runners_lost = runners_lost + 1, runner_id = null, lease_id = null,
         state = case when runners_lost < 2 then 'queued' else 'failed' end,
         position = case when runners_lost >= 2 then position end,
         cause = case when runners_lost >= 2 then 'runner_lost' end,
         finished_at = case when runners_lost >= 2 then now() end
   where run_id in (select run_id from check_runs
                     where tenant_id = caller_tenant() and project = p_project and finished_at is null
                       and state = 'running' and lease_until <= now() for update skip locked);
end $$;

create function lock_runs(p_tenant_id uuid, p_project text) returns void language sql
return pg_advisory_xact_lock(hashtextextended('runs ' || p_tenant_id || p_project, 0));

-- The newest run that checks a view as it is now, or will.
create function current_run(p_source text, p_name text, p_paths text[], p_finished boolean) returns check_runs
language sql stable as $$
  select * from check_runs
   where tenant_id = caller_tenant() and source = p_source and name = p_name and paths = p_paths
     and (finished_at is not null) = p_finished
     and (state = 'queued' or position = (select project_position(p_source)))
   order by run_id desc limit 1
$$;

-- The run that answers a call of `check`: one under way, else a result, else a new one. Null if a new one is needed,
-- and no live runner offers the check or too many wait for one.
create function request_run(p_source text, p_name text, p_paths text[], p_rerun boolean, p_max_waiting integer)
returns jsonb language plpgsql security definer set search_path = public, pg_temp as $$
declare
  v_project text := main_of(p_source);
  v_run check_runs;
begin
  if not caller_sees_runs(v_project) or caller_setting('runner') is not null then
    raise insufficient_privilege;
  end if;
  perform lock_runs(caller_tenant(), v_project);
  perform take_back_lost_runs(v_project);
  v_run := current_run(p_source, p_name, p_paths, false);
  if v_run.run_id is null and not p_rerun then
    v_run := current_run(p_source, p_name, p_paths, true);
    if v_run.run_id is not null then
      return describe_run(v_run);
    end if;
  end if;
  if p_name <> all (offered_checks(v_project, now())) then
    return null;
  end if;
  if v_run.run_id is null or p_rerun and v_run.state = 'running' then
    if p_max_waiting <= (select count(*) from check_runs
                          where tenant_id = caller_tenant() and project = v_project and finished_at is null and name = p_name) then
      return null;
    end if;
    insert into check_runs (tenant_id, project, source, name, paths)
    values (caller_tenant(), v_project, p_source, p_name, p_paths) returning * into v_run;
  end if;
  return describe_run(v_run);
end $$;

-- Notes that a runner is alive, and gives it the oldest run that it can do. A runner does one at a time, so if it
-- asks while it holds one, the reply was lost, and it gets that one again.
create function claim_run(p_project text, p_runner_id uuid, p_checks text[]) returns jsonb
language plpgsql security definer set search_path = public, pg_temp as $$
declare
  v_run check_runs;
begin
  perform check_is_runner(p_project);
  insert into runners (tenant_id, project, runner_id, checks, alive_until)
  values (caller_tenant(), p_project, p_runner_id, p_checks, now() + runner_lease())
  on conflict (tenant_id, project, runner_id) do update set alive_until = excluded.alive_until;
  perform take_back_lost_runs(p_project);

  select * into v_run from check_runs
   where tenant_id = caller_tenant() and project = p_project and finished_at is null and runner_id = p_runner_id;
  if not found then
    update check_runs
       set state = 'running', position = project_position(source), runner_id = p_runner_id,
           lease_id = gen_random_uuid(), lease_until = now() + runner_lease()
     where run_id = (select run_id from check_runs
                      where tenant_id = caller_tenant() and project = p_project and finished_at is null
                        and state = 'queued' and name = any (p_checks)
                      order by run_id limit 1 for update skip locked)
    returning * into v_run;
  end if;
  return case when v_run.run_id is not null then
    jsonb_build_object('lease_id', v_run.lease_id, 'source', v_run.source, 'name', v_run.name, 'paths', v_run.paths,
                       'branch', (select name from branches where store = v_run.source)) end;
end $$;

-- False if the lease has run out, and the run is no longer this runner's.
create function renew_lease(p_project text, p_runner_id uuid, p_lease_id uuid) returns boolean
language plpgsql security definer set search_path = public, pg_temp as $$
begin
  perform check_is_runner(p_project);
  update runners set alive_until = now() + runner_lease()
   where (tenant_id, project, runner_id) = (caller_tenant(), p_project, p_runner_id);
  update check_runs set lease_until = now() + runner_lease()
   where tenant_id = caller_tenant() and project = p_project and finished_at is null
     and lease_id = p_lease_id and lease_until > now();
  return found;
end $$;

-- Keeps a project's newest results, and those that tell an open branch why it left the queue.
create function drop_old_runs(p_project text) returns void language sql as $$
  delete from check_runs where run_id in (
    select run_id from check_runs r
     where tenant_id = caller_tenant() and project = p_project and finished_at is not null
       and run_id < (select run_id from check_runs
                      where tenant_id = caller_tenant() and project = p_project and finished_at is not null
                      order by run_id desc offset 199 limit 1)
       and finished_at < now() - interval '1 hour'
       and not exists (select from branches where store = r.source and not closed and review -> 'run_id' = to_jsonb(r.run_id))
       for update skip locked);
  delete from runners where tenant_id = caller_tenant() and project = p_project and alive_until < now() - interval '1 day';
$$;

-- Whether the result counts. A report may be delivered twice.
create function report_run(p_project text, p_report jsonb, p_output text) returns boolean
language plpgsql security definer set search_path = public, pg_temp as $$
declare
  v_report check_runs := jsonb_populate_record(null::check_runs, p_report);
begin
  perform check_is_runner(p_project);
  update check_runs
     set state = case when v_report.exit_code = 0 and v_report.cause is null then 'passed' else 'failed' end,
         position = v_report.position, exit_code = v_report.exit_code, cause = v_report.cause, output = p_output,
         finished_at = now()
   where tenant_id = caller_tenant() and project = p_project and finished_at is null
     and lease_id = v_report.lease_id and lease_until > now()
     and v_report.position between position and project_position(source);
  if found then
    perform drop_old_runs(p_project);
    return true;
  end if;
  return exists (select from check_runs where tenant_id = caller_tenant() and project = p_project
                                          and finished_at is not null and lease_id = v_report.lease_id);
end $$;

-- A runner that is stopped hands its run back, which does not count as a loss.
create function retire_runner(p_project text, p_runner_id uuid) returns void
language plpgsql security definer set search_path = public, pg_temp as $$
begin
  perform check_is_runner(p_project);
  update runners set alive_until = now() where (tenant_id, project, runner_id) = (caller_tenant(), p_project, p_runner_id);
  update check_runs set state = 'queued', position = null, runner_id = null, lease_id = null
   where tenant_id = caller_tenant() and project = p_project and finished_at is null and runner_id = p_runner_id;
end $$;
