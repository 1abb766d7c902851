-- A project's rules, and the merge queue's part in a branch's state. Its batches are in 6-queue-batches.sql.

create policy in_reach on project_rules
  using (tenant_id = caller_tenant() and caller_reaches_project(project));

-- Files that decide what runs in CI, in a checkout or at an install, and so could undo the checks themselves.
create function default_protected_paths() returns text[] language sql immutable
return array[
  '.github/{workflows,actions}', '.{gitea,forgejo}/workflows', '.gitlab-ci.yml', '.gitlab/ci', '.{circleci,buildkite}',
  '.woodpecker*', '.{travis,drone,cirrus,appveyor}.yml', '{azure,bitbucket}-pipelines.{yml,yaml}', 'Jenkinsfile',
  '.git{ignore,attributes,modules}', '.lfsconfig', '.{githooks,husky}', '.pre-commit-config.yaml', 'CODEOWNERS',
  'package{,-lock}.json', 'npm-shrinkwrap.json', '{yarn,bun,deno}.lock', 'bun.lockb', 'deno.{json,jsonc}',
  'pnpm-{lock,workspace}.yaml', '.{npmrc,yarnrc,yarnrc.yml,pnpmfile.cjs}',
  'pyproject.toml', 'setup.{py,cfg}', '*requirements*.{txt,in}', '**/requirements/*.{txt,in}', 'Pipfile{,.lock}',
  '{poetry,uv,pdm}.lock', 'environment.{yml,yaml}',
  'Cargo.{toml,lock}', 'go.{mod,sum,work,work.sum}', 'Gemfile{,.lock}', '*.gemspec', 'composer.{json,lock}',
  'pom.xml', '*.gradle{,.kts}', 'gradle.lockfile', 'libs.versions.toml', '{gradle,maven}-wrapper.properties', 'build.sbt',
  '*.{csproj,fsproj,vbproj}', 'Directory.*.props', 'packages.{config,lock.json}', 'nuget.config',
  'Package.{swift,resolved}', 'Podfile{,.lock}', 'pubspec.{yaml,lock}', 'mix.{exs,lock}', 'flake.{nix,lock}',
  'vcpkg.json', 'conanfile.{txt,py}'];

create function rules_in(p_tenant_id uuid, p_project text) returns jsonb language plpgsql stable as $$
begin
  return (
    select jsonb_build_object('required_checks', coalesce(required_checks, '{}'), 'auto_merge', coalesce(auto_merge, false),
                              'protected_paths', coalesce(protected_paths, default_protected_paths()),
                              'follows_origin', coalesce(follows_origin, false))
           || case when follows_origin then jsonb_build_object('origin_land', origin_land) else '{}' end
      from (select) always left join project_rules on (tenant_id, project) = (p_tenant_id, p_project));
end $$;

create function rules_lock(p_tenant_id uuid, p_project text) returns bigint language sql immutable
return hashtextextended('rules ' || p_tenant_id || p_project, 0);

-- These two are the operator's, and give null for an unknown tenant.
create function get_rules(p_tenant_id uuid, p_project text) returns jsonb
language sql stable security definer set search_path = public, pg_temp as $$
  select rules_in(tenant_id, p_project) from tenants where tenant_id = p_tenant_id
$$;

create function set_rules(p_tenant_id uuid, p_project text, p_rules jsonb) returns jsonb
language sql security definer set search_path = public, pg_temp as $$
  select pg_advisory_xact_lock(rules_lock(p_tenant_id, p_project));
  insert into project_rules as old (tenant_id, project, required_checks, auto_merge, protected_paths, follows_origin)
  select t.tenant_id, p_project, r.required_checks, r.auto_merge, r.protected_paths, coalesce(r.follows_origin, false)
    from tenants t, jsonb_populate_record(null::project_rules, p_rules) r where t.tenant_id = p_tenant_id
  on conflict (tenant_id, project) do update
    set required_checks = excluded.required_checks, auto_merge = excluded.auto_merge,
        follows_origin = coalesce((p_rules -> 'follows_origin')::boolean, old.follows_origin),
        protected_paths = case when p_rules ? 'protected_paths' then excluded.protected_paths else old.protected_paths end;
  select get_rules(p_tenant_id, p_project);
$$;

-- Whether a merge was decided under other rules than today's, or needs checks and does not come from `land_batch`. It
-- holds the rules still until the merge has committed.
create function merge_breaks_rules(p_changeset jsonb) returns boolean language plpgsql as $$
declare
  v_rules jsonb;
begin
  perform pg_advisory_xact_lock_shared(rules_lock(caller_tenant(), p_changeset ->> 'project'));
  v_rules := rules_in(caller_tenant(), p_changeset ->> 'project');
  return p_changeset -> 'branch' -> 'rules' <> v_rules
      or v_rules -> 'required_checks' <> '[]' and caller_setting('landing') is distinct from store_of(p_changeset);
end $$;

-- Changes only a branch's state, unless it has moved. No key is needed, since the approver's may be gone.
create function restate_branch(p_write jsonb) returns void language plpgsql set lock_timeout = '4s' as $$
declare
  v_changeset jsonb := jsonb_build_object('status', 'recorded', 'branch', p_write);
begin
  perform lock_branch(v_changeset);
  if not branch_has_moved(v_changeset) then
    perform write_branch(v_changeset);
  end if;
end $$;

-- For the cron.
create function list_queues() returns table (tenant_id uuid, project text)
language sql stable security definer set search_path = public, pg_temp as $$
  select tenant_id, project from branches where state = 'queued' group by 1, 2 order by min(updated_at) limit 100
$$;
