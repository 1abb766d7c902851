-- The batches of the merge queue. src/service/branch/queue.ts decides each step.

create policy in_reach on batch_members using (tenant_id = caller_tenant() and caller_reaches_project(main_of(batch)));

create function batch_of(p_project text) returns branches language plpgsql stable as $$
begin
  return (select b from branches b where tenant_id = caller_tenant() and project = p_project and name = 'merge queue' and not closed);
end $$;

create function add_member(p_batch branches, p_position integer, p_member jsonb) returns void language plpgsql as $$
begin
  delete from batch_members where batch = p_batch.store and store = p_member ->> 'store' and position is null;
  insert into batch_members (tenant_id, batch, store, position, branch_position, queued_at, approval, rules, since, landing,
                             tree_source, tree_position)
  select tenant_id, p_batch.store, store, p_position, position, queued_at, approval, p_member -> 'rules', queued_at,
         p_member -> 'landing', case when is_own_tree then store else p_batch.store end,
         case when is_own_tree then position else p_position end
    from branches b,
         -- The first member's tree is its own unless it is behind, so a pass that its author got counts.
         lateral (select b.base_position = p_batch.base_position
                         and not exists (select from batch_members where batch = p_batch.store) as is_own_tree) own
   where store = p_member ->> 'store' and revision = (p_member -> 'revision')::integer;
  -- The branch is not locked, so it can have moved since the guard. A changeset of no member would be tested, and never land.
  if not found and p_position is not null then
    raise serialization_failure;
  end if;
end $$;

-- Notes that a branch waits for the outcome of a member, unless the batch has moved.
create function hold_back(p_batch text, p_revision integer, p_member jsonb) returns void language plpgsql as $$
declare
  v_batch branches;
begin
  select * into v_batch from branches where store = p_batch and revision = p_revision for no key update;
  if found then
    perform add_member(v_batch, null, p_member);
  end if;
end $$;

create function member_stands(member batch_members) returns boolean
language plpgsql stable security definer set search_path = public, pg_temp as $$
begin
  return exists (
    select from branches b, api_keys k
     where b.store = member.store and b.state = 'queued' and k.key_id = (b.approval ->> 'key_id')::uuid and key_is_live(k)
       and (b.position, b.queued_at, b.approval) = (member.branch_position, member.queued_at, member.approval)
       and member.rules = rules_in(b.tenant_id, b.project));
end $$;

-- The members that may still land, in order: those before the first that has left the queue or changed.
create function standing_members(p_batch text) returns setof batch_members language sql stable as $$
  select (member).* from (select m as member, bool_and(member_stands(m)) over (order by position) as stands
                            from batch_members m where batch = p_batch and position is not null and not landed) ordered
   where stands order by (member).position
$$;

create function main_has_left(batch branches) returns boolean language plpgsql stable as $$
begin
  return project_position((batch).project)
         <> (batch).base_position + (select count(*) from batch_members m where m.batch = ($1).store and landed);
end $$;

-- Whether a run failed in a way that may be its runner's fault, and is the first of its kind since `p_since`.
create function is_mishap(run check_runs, p_since timestamptz) returns boolean language plpgsql stable as $$
begin
  if run.cause is null or run.cause not in ('not_started', 'killed', 'setup_failed') then
    return false;
  end if;
  return not exists (select from check_runs
                      where (tenant_id, source, position, name, paths) = (run.tenant_id, run.source, run.position, run.name, run.paths)
                        and run_id < run.run_id and finished_at >= p_since and cause <> 'cancelled');
end $$;

-- What each required check says of a snapshot. A failure from before `p_since` only makes it `doubted`, and a mishap
-- says nothing.
create function required_runs(p_source text, p_position integer, p_rules jsonb, p_since timestamptz)
returns table (name text, run_id bigint, state text, doubted boolean) language sql stable as $$
  select required, run.run_id, run.state, coalesce(finished.state = 'failed' and not counts and not mishap, false)
    from jsonb_array_elements_text(p_rules -> 'required_checks') required,
         latest_run(p_source, p_position, required, '{}', true) finished,
         is_mishap(finished, p_since) mishap,
         coalesce(finished.state = 'passed' or finished.finished_at >= p_since and not mishap, false) counts,
         lateral (select finished.run_id, finished.state where counts
                  union all select run_id, state from latest_run(p_source, p_position, required, '{}', false) where not counts) run
$$;

create function describe_prefix(p_source text, p_position integer, p_rules jsonb, p_since timestamptz) returns jsonb
language plpgsql stable as $$
begin
  return jsonb_build_object('source', p_source, 'position', p_position, 'since', p_since,
                            'runs', (select jsonb_agg(r) from required_runs(p_source, p_position, p_rules, p_since) r));
end $$;

-- A runner that was alive after this may yet come back.
create function runners_awaited_since() returns timestamptz language sql stable return now() - interval '10 minutes';

-- Whether a queued branch has waited long enough for a required check that no runner offers.
create function lacks_runner(branch branches) returns boolean language plpgsql stable as $$
begin
  return branch.state = 'queued' and branch.queued_at < runners_awaited_since()
     and not rules_in(branch.tenant_id, branch.project) -> 'required_checks'
             <@ to_jsonb(offered_checks(branch.project, runners_awaited_since()));
end $$;

-- Null unless an agent's run waits for a job that the queue could take. src/core/queue/gathering.ts describes the fields.
create function backlog_of(p_project text) returns jsonb language plpgsql stable as $$
begin
  return (
    select jsonb_build_object(
             'landed', (select count(*) from changesets
                         where tenant_id = caller_tenant() and project = p_project
                           and position > project_position(p_project) - 64 and created_at > oldest.created_at),
             'waited_s', (select coalesce(extract(epoch from now() - min(queued_at)), 0) from branches
                           where tenant_id = caller_tenant() and project = p_project and state = 'queued'),
             'finished', finished, 'merging', merging)
      from (select created_at from check_runs
             where tenant_id = caller_tenant() and project = p_project and finished_at is null and state = 'queued' and not for_queue
               and name in (select unnest(checks) from runners join project_rules using (tenant_id, project)
                             where tenant_id = caller_tenant() and project = p_project and alive_until > now()
                               and checks && required_checks)
             order by run_id limit 1) oldest,
           (select count(*) as finished, count(distinct b.store) as merging
              from (select source from check_runs
                     where tenant_id = caller_tenant() and project = p_project and finished_at is not null and key_id is not null
                     order by run_id desc limit 8) lately
              left join branches b on b.store = lately.source and b.state in ('queued', 'merged')) counts);
end $$;

-- Null if there is nothing to do. src/store/batches.ts describes the fields.
create function load_queue(p_project text) returns jsonb language plpgsql stable
set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off as $$
declare
  v_batch branches := batch_of(p_project);
  v_rules jsonb := rules_in(caller_tenant(), p_project);
  v_members batch_members[] := array(select m from standing_members(v_batch.store) m);
  v_next branches := (
    select b from branches b
     where project = p_project and state = 'queued'
       and not exists (select from batch_members m where m.batch = v_batch.store and m.store = b.store and member_stands(m))
     order by queued_at, store limit 1);
begin
  if v_batch.store is null and v_next.store is null then
    return null;
  end if;
  return jsonb_build_object(
    'rules', v_rules, 'main_position', project_position(p_project), 'offered', offered_checks(p_project, runners_awaited_since()),
    'backlog', backlog_of(p_project), 'next', case when v_next.store is not null then describe_branch(v_next) end,
    'batch', case when v_batch.store is not null then jsonb_build_object(
      'row', describe_branch(v_batch), 'main_has_left', main_has_left(v_batch),
      'size', (select count(position) from batch_members where batch = v_batch.store),
      'is_whole', cardinality(v_members) = (select count(position) from batch_members where batch = v_batch.store and not landed),
      'main', describe_prefix(p_project, project_position(p_project), v_rules, coalesce(v_members[1].queued_at, now())),
      'members', (select jsonb_agg(describe_prefix(m.tree_source, m.tree_position, v_rules, m.since) || jsonb_build_object(
                           'is_suspect', exists (select from required_runs(m.store, m.branch_position, v_rules, '-infinity')
                                                  where state = 'failed'),
                           'branch', describe_branch(b::branches), 'lacks_runner', lacks_runner(b::branches)) order by m.position)
                    from unnest(v_members) m, lateral (select * from branches where store = m.store limit 1) b)) end);
end $$;

-- Makes these prefixes the ones that the queue tests, the first most urgently. Says whether that changed anything.
create function test_prefixes(p_project text, p_revision integer, p_prefixes jsonb) returns boolean
language plpgsql security definer set search_path = public, pg_temp as $$
declare
  v_rules jsonb := rules_in(caller_tenant(), p_project);
  v_wanted record;
  v_run check_runs;
  v_kept bigint[] := '{}';
  v_changed boolean := false;
begin
  perform lock_runs(caller_tenant(), p_project);
  if caller_setting('key_id') is not null or (batch_of(p_project)).revision is distinct from p_revision then
    return false;
  end if;
  perform take_back_lost_runs(p_project);
  for v_wanted in
    select p.source, p.position, r.name
      from jsonb_to_recordset(p_prefixes) p (source text, position integer, since timestamptz),
           required_runs(p.source, p.position, v_rules, p.since) r
     where r.state is null or r.state in ('queued', 'running')
  loop
    v_run := start_queue_run(v_wanted.source, v_wanted.position, v_wanted.name);
    v_kept := v_kept || v_run.run_id;
    v_changed := v_changed or v_run.created_at = now();
  end loop;
  delete from check_runs where tenant_id = caller_tenant() and project = p_project and finished_at is null
                           and for_queue and run_id <> all (v_kept) and state = 'queued' and key_id is null;
  update check_runs set for_queue = false
   where tenant_id = caller_tenant() and project = p_project and finished_at is null and for_queue and run_id <> all (v_kept);
  return v_changed or found;
end $$;

create function queue_needs_run(run check_runs) returns boolean language sql stable
return exists (select from standing_members((batch_of((run).project)).store) m
                where (m.tree_source, m.tree_position) = ((run).source, (run).position) or (run).source = (run).project);

-- The snapshots of branches in a run's tree that no person has approved. A setup on their inputs is not trusted.
create function unapproved_work(run check_runs) returns table (source text, "position" integer) language sql stable
security definer set search_path = public, pg_temp as $$
  select run.source, run.position
   where is_store(run.source) and not exists (select from batch_members where batch = run.source) and not exists (
     select from branches b join api_keys k on k.key_id = (b.approval ->> 'key_id')::uuid
      where b.store = run.source and b.state = 'queued' and b.position = run.position and not k.branches_only)
  union all
  select m.store, m.branch_position from batch_members m join api_keys k on k.key_id = (m.approval ->> 'key_id')::uuid
   where m.batch = run.source and m.position <= run.position and not m.landed and k.branches_only
$$;

-- Main is now the tree that passed these runs, and so has passed them.
create function pass_main(member batch_members) returns void
language sql security definer set search_path = public, pg_temp as $$
  insert into check_runs (tenant_id, project, source, position, name, paths, state, exit_code, output, recipe, started_at, finished_at)
  select tenant_id, project, project, project_position(project), name, paths, state, exit_code, output, recipe, started_at, finished_at
    from check_runs where tenant_id = caller_tenant() and state = 'passed' and run_id in (
      select run_id from required_runs(member.tree_source, member.tree_position, member.rules, member.since))
$$;

-- One member's changeset of main, as the key that queued it. Its references are those that made its part of the batch.
create function land_member(member batch_members) returns void language plpgsql as $$
declare
  v_branch branches := (select b from branches b where store = member.store);
  v_changeset_id uuid := gen_random_uuid();
  v_intent text := coalesce(v_branch.message, member.landing ->> 'intent');
  v_names jsonb := (
    select coalesce(jsonb_agg(file || jsonb_build_object('target_file_id', (
             select target_file_id from cloud_target_files
              where project = v_branch.project and path = (file ->> 'path') collate "C" and not deleted))), '[]')
      from jsonb_array_elements(member.landing -> 'names') file);
begin
  perform enter_as_key((member.approval ->> 'key_id')::uuid), set_config('patchdiff.landing', member.store, true);
  perform from commit_changeset(
    jsonb_build_object(
      'changeset_id', v_changeset_id, 'project', v_branch.project, 'tool', 'merge', 'status', 'accepted', 'intent', v_intent,
      'references', member.landing -> 'references',
      'branch', jsonb_build_object(
        'store', member.store, 'revision', v_branch.revision, 'rules', member.rules,
        'set', jsonb_build_object('state', 'merged', 'message', v_intent, 'merge_changeset_id', v_changeset_id))),
    v_names, '{"targets": []}', 4000, '{}') where item::text = '"written"';
  if not found then
    raise 'a member cannot land' using errcode = 'PD409';
  end if;
  perform set_config('patchdiff.path_prefix', '', true), set_config('patchdiff.landing', '', true);
  -- A file that main had already is tied to it too, so that an erasure takes both.
  insert into branch_copies (tenant_id, target_file_id, store, origin_id)
  select caller_tenant(), own.target_file_id, member.store, main.target_file_id
    from branch_files(member.store) own,
         lateral (select target_file_id from cloud_target_files
                   where project = v_branch.project and path = (own.placement ->> 'path') collate "C" and not deleted limit 1) main
   where own.origin_id is null and own.differs;
  update batch_members set landed = true where batch = member.batch and store = member.store;
end $$;

create function with_lost_try(approval jsonb, cause text) returns jsonb language sql immutable
return approval || jsonb_build_object('tries', (approval -> 'tries')::integer + 1, 'last_loss', cause);

-- Lands the batch's members up to `p_last_store`, all or none, if their tree has passed and nothing has moved.
create function land_batch(p_project text, p_last_store text) returns text language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off set lock_timeout = '4s' as $$
declare
  v_batch branches := batch_of(p_project);
  v_last batch_members;
  v_member batch_members;
  v_id uuid;
begin
  perform set_config('patchdiff.path_prefix', '', true);
  -- All the locks first, in the order of any commit. No target may be waited for once the position is held.
  perform from branches
    where store = any (array(select store from batch_members where batch = v_batch.store and not landed) || v_batch.store)
    order by store for no key update;
  insert into projects (tenant_id, project) values (caller_tenant(), p_project) on conflict do nothing;
  perform from projects where project = p_project for no key update;
  for v_id in
    select distinct unnest(referenced_targets(landing || jsonb_build_object('project', p_project))) from batch_members
     where batch = v_batch.store and position is not null and not landed order by 1
  loop
    perform from cloud_target_files where target_file_id = v_id for update;
  end loop;
  perform lock_position(p_project), pg_advisory_xact_lock_shared(rules_lock(caller_tenant(), p_project));

  select * into v_last from standing_members(v_batch.store) where store = p_last_store;
  if not found or main_has_left(v_batch) or exists (
    select from required_runs(v_last.tree_source, v_last.tree_position, v_last.rules, v_last.since) where state is distinct from 'passed')
  then
    return 'moved';
  end if;
  begin
    foreach v_member in array array(select m from standing_members(v_batch.store) m where position <= v_last.position) loop
      perform land_member(v_member);
    end loop;
  -- Whatever refuses a member counts against that one, which may not hold up the others for ever.
  exception when sqlstate 'PD000' or integrity_constraint_violation then
    update branches set approval = with_lost_try(approval, 'merge_refused') where store = v_member.store;
    return 'refused';
  end;
  perform pass_main(v_last);
  -- What failed with others ahead of it must fail alone too. What waited is tried again.
  update batch_members set since = clock_timestamp() where batch = v_batch.store and position = v_last.position + 1;
  delete from batch_members where batch = v_batch.store and position is null;
  update branches set revision = revision + 1 where store = v_batch.store;
  return 'landed';
end $$;

-- A batch is no part of any history.
create function delete_batch(batch branches) returns void language plpgsql as $$
begin
  delete from cloud_target_files t
   where tenant_id = batch.tenant_id and (project = batch.store and not deleted or project = batch.store and deleted);
  delete from changesets where tenant_id = batch.tenant_id and project = batch.store and position is not null;
  delete from projects where tenant_id = batch.tenant_id and project = batch.store;
  delete from branches where store = batch.store;
end $$;

-- Does nothing if the batch has moved. With `p_was_tried`, its first member has lost one of its tries, unless it has
-- waited so briefly that a burst of commits could take them all. The others have yet to have their turn.
create function drop_batch(p_store text, p_revision integer, p_was_tried boolean) returns void
language plpgsql security definer set search_path = public, pg_temp set lock_timeout = '4s' set enable_seqscan = off as $$
declare
  v_batch branches;
begin
  perform from branches
    where tenant_id = caller_tenant()
      and store = any (array(select store from batch_members where batch = p_store and not landed and p_was_tried) || p_store)
    order by store for no key update;
  select * into v_batch from branches
   where tenant_id = caller_tenant() and store = p_store and revision = p_revision and is_batch(name);
  if not found then
    return;
  end if;
  update branches set approval = with_lost_try(approval, 'main_moving')
   where store = any (array(select store from standing_members(p_store) where p_was_tried limit 1))
     and queued_at < now() - interval '10 minutes';
  perform set_config('patchdiff.erasing', 'on', true);
  perform delete_batch(v_batch);
  perform set_config('patchdiff.erasing', '', true), drop_texts_of_no_branch(v_batch.project);
end $$;

-- For people: the queued branches in order, each with its part in the batch.
create function list_queued(p_project text) returns setof jsonb language sql stable as $$
  with standing as materialized (select * from standing_members((batch_of(p_project)).store))
  select jsonb_build_object(
           'store', b.store, 'name', name, 'queued_at', b.queued_at, 'place', place_of(b), 'in_batch', m.store is not null,
           'waits', exists (select from batch_members w where w.store = b.store and w.position is null and member_stands(w)),
           'runs', (select jsonb_agg(r) from required_runs(m.tree_source, m.tree_position, m.rules, m.since) r
                     where r.run_id is not null))
    from branches b left join standing m using (store)
   where project = p_project and state = 'queued' and caller_sees_branch(b) order by b.queued_at, b.store
$$;
