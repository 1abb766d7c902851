-- From here on numbered files hold only tables. Functions, views, policies and triggers stand in current/.
-- Schema 9's own are put aside as text, in an order that can create them, for the way back down.
create table schema_9_routines (ordinal integer generated always as identity, definition text not null);

do $$
declare
  v_names name[] := '{
    caller_setting, caller_tenant, caller_is_scoped, caller_reaches, key_is_live, describe_key, find_key,
    enter_as_key, create_tenant, list_tenants, create_key, list_keys, revoke_key, refuse_rewrite,
    caller_sees_target, placement_of, path_occupants, load_context, load_state, from_base64, spliced_text,
    write_import, write_attempt, vacate_paths, write_changeset, lock_for_commit, request_key_is_bound,
    state_has_moved, commit_changeset, save_target, history_entries, targets_at, lock_audit_plan, plan_audits,
    count_queued_audits, claim_audit, release_audit, finish_audit, list_audit_results, claim_audit_alert,
    settle_audit_alert, drop_expired, revoke_tenant_keys, blank_changesets, erase}';
  v_functions regprocedure[] := array(
    select oid from pg_proc where pronamespace = 'public'::regnamespace and proname = any (v_names) order by oid);
  v_dependents oid[] := array(select objid from pg_depend where refobjid = any (v_functions::oid[]));
begin
  insert into schema_9_routines (definition)
  select format('create type file_write as (%s)', string_agg(attname || ' ' || atttypid::regtype, ', ' order by attnum))
    from pg_attribute where attrelid = 'file_write'::regclass;

  insert into schema_9_routines (definition) select pg_get_functiondef(unnest(v_functions));

  insert into schema_9_routines (definition)
  select format('create view %s with (security_invoker) as %s', name, pg_get_viewdef(name))
    from unnest(array['visible_changesets', 'visible_changeset_files', 'visible_path_events']) name
  union all
  select format('create policy %I on %s using (%s)', polname, polrelid::regclass, pg_get_expr(polqual, polrelid))
    from pg_policy where oid = any (v_dependents)
  union all
  select pg_get_triggerdef(oid) from pg_trigger where oid = any (v_dependents);

  execute format('drop function %s cascade', array_to_string(v_functions, ', '));
  drop type file_write;
end $$;
