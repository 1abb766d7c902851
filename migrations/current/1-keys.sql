-- The caller lives in transaction-local settings, because a pooler keeps no session state.
create function caller_setting(setting text) returns text language sql stable
  return nullif(current_setting('patchdiff.' || setting, true), '');

-- These two do not call caller_setting. Every policy has them, and the planner would inline it again for each table.
create function caller_tenant() returns uuid language sql stable
  return nullif(current_setting('patchdiff.tenant_id', true), '')::uuid;

create function caller_is_scoped() returns boolean language sql stable
  return coalesce(nullif(current_setting('patchdiff.project', true), ''),
                  nullif(current_setting('patchdiff.path_prefix', true), '')) is not null;

create function caller_reaches(project text, path text) returns boolean language sql stable
  return not caller_is_scoped() or (
    project is not null
    and main_of(project) = coalesce(caller_setting('project'), main_of(project))
    and coalesce(is_within(path, caller_setting('path_prefix')), true)
  );

-- Whether the caller reaches any part of it.
create function caller_reaches_project(project text) returns boolean language sql stable
  return caller_reaches(project, caller_setting('path_prefix'));

create policy own_tenant on api_keys using (tenant_id = caller_tenant());

create function key_is_live(api_key api_keys) returns boolean language sql stable
  return (api_key).revoked_at is null and coalesce((api_key).expires_at > now(), true);

create function describe_key(api_key api_keys) returns jsonb language sql stable
  return to_jsonb(api_key) - 'key_hash';

create function find_key(p_key_hash text, p_key_id uuid) returns setof jsonb
language sql stable security definer set search_path = public, pg_temp as $$
  select describe_key(k) from api_keys k where (key_hash = p_key_hash or key_id = p_key_id) and key_is_live(k)
$$;

-- Opens every transaction made for a key, so revocation and expiry cost no extra round trip.
create function enter_as_key(p_key_id uuid) returns void
language plpgsql security definer set search_path = public, pg_temp as $$
declare
  v_key api_keys;
begin
  select * into v_key from api_keys k where key_id = p_key_id and key_is_live(k);
  if not found then
    raise 'the key is revoked or expired' using errcode = 'PD401';
  end if;
  perform set_config('patchdiff.tenant_id', v_key.tenant_id::text, true),
          set_config('patchdiff.key_id', v_key.key_id::text, true),
          set_config('patchdiff.project', coalesce(v_key.project, ''), true),
          set_config('patchdiff.path_prefix', coalesce(v_key.path_prefix, ''), true),
          set_config('patchdiff.branch_owner', case when v_key.branches_only then v_key.name else '' end, true),
          set_config('patchdiff.bypass_rules', case when v_key.bypass_rules then 'on' else '' end, true),
          set_config('patchdiff.mirror', case when v_key.mirror then 'on' else '' end, true),
          set_config('patchdiff.runner', case when v_key.runner then 'on' else '' end, true);
  -- The planner overrates a query that stops early, and would spend seconds compiling one that runs in milliseconds.
  perform set_config('jit', 'off', true);

  -- Once a minute and never waiting: otherwise all of a key's calls would queue on this row.
  if coalesce(v_key.last_used_at < now() - interval '1 minute', true) then
    update api_keys set last_used_at = now()
     where key_id = (select key_id from api_keys where key_id = p_key_id for no key update skip locked);
  end if;
end $$;

-- Opens every transaction, and is the Worker's only way to its privileges. So a Worker that was built for another schema
-- does nothing. A migration locks `schemaversion`, so none can commit between this check and the transaction's end.
create function enter_service(p_schema_version integer, p_key_id uuid) returns void language plpgsql as $$
begin
  if (select max(version) from schemaversion) <> p_schema_version then
    raise 'the schema is that of another release' using errcode = 'PD503';
  end if;
  set local role patchdiff_service;
  if p_key_id is not null then
    perform enter_as_key(p_key_id);
  end if;
end $$;

create function create_tenant(p_name text) returns jsonb
language sql security definer set search_path = public, pg_temp as $$
  insert into tenants (name) values (p_name) returning to_jsonb(tenants)
$$;

create function list_tenants() returns setof jsonb
language sql stable security definer set search_path = public, pg_temp as $$
  select to_jsonb(t) from tenants t order by created_at, tenant_id
$$;

-- The next three return null or false for an unknown tenant or key.
create function create_key(p_tenant_id uuid, p_key jsonb) returns jsonb
language sql security definer set search_path = public, pg_temp as $$
  insert into api_keys (tenant_id, key_hash, name, profile, read_only, project, path_prefix, response_mode, expires_at,
                        branches_only, git_author, runner, mirror, bypass_rules, max_reply_bytes)
  select t.tenant_id, k.key_hash, k.name, k.profile, k.read_only, k.project, k.path_prefix, k.response_mode, k.expires_at,
         k.branches_only, k.git_author, k.runner, k.mirror, k.bypass_rules, k.max_reply_bytes
    from tenants t, jsonb_populate_record(null::api_keys, p_key) k
   where t.tenant_id = p_tenant_id
  returning describe_key(api_keys)
$$;

create function list_keys(p_tenant_id uuid) returns jsonb
language sql stable security definer set search_path = public, pg_temp as $$
  select (select coalesce(jsonb_agg(describe_key(k) order by k.created_at, k.key_id), '[]')
            from api_keys k where k.tenant_id = t.tenant_id)
    from tenants t where t.tenant_id = p_tenant_id
$$;

create function revoke_key(p_tenant_id uuid, p_key_id uuid) returns boolean
language plpgsql security definer set search_path = public, pg_temp as $$
begin
  update api_keys set revoked_at = coalesce(revoked_at, now()) where tenant_id = p_tenant_id and key_id = p_key_id;
  return found;
end $$;
