-- The revert that keeps a changeset undone, if any: one that has not itself been undone. Newer reverts
-- decide about older ones, so one pass from the newest settles a chain of any length.
create function standing_revert(p_changeset_id uuid) returns uuid
language plpgsql stable security definer set search_path = public, pg_temp as $$
declare
  v_revert record;
  v_undone uuid[] := '{}';
begin
  for v_revert in
    with recursive chain as (
      select changeset_id, reverted_by from reverts where changeset_id = p_changeset_id and tenant_id = caller_tenant()
      union
      select r.changeset_id, r.reverted_by from chain join reverts r on r.changeset_id = chain.reverted_by)
    select * from chain
     order by (select changeset_sequence from changesets c where c.changeset_id = chain.reverted_by) desc
  loop
    continue when v_revert.reverted_by = any (v_undone);
    if v_revert.changeset_id = p_changeset_id then
      return v_revert.reverted_by;
    end if;
    v_undone := v_undone || v_revert.changeset_id;
  end loop;
  return null;
end $$;

-- One row for each changeset that is undone now.
create view reversions with (security_invoker) as
select tenant_id, changeset_id, reverted_by from reverts where reverted_by = standing_revert(changeset_id);
