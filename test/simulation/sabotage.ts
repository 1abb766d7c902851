/** Changes a function of the migrated schema. It fails if the text is gone, rather than leave the safeguard in. */
function rewrite(name: string, pattern: string, replacement: string) {
  return `do $rewrite$
    declare
      v_before text := pg_get_functiondef('${name}'::regproc);
      v_after text := regexp_replace(v_before, $p$${pattern}$p$, $p$${replacement}$p$, 'g');
    begin
      if v_after = v_before then
        raise 'The sabotage is out of date: % has no %', '${name}', $p$${pattern}$p$;
      end if;
      execute v_after;
    end $rewrite$;`;
}

/** Lets unique indexes take repeats. To drop them would leave the queries that walk them very slow. */
function loosen(...indexes: string[]) {
  return `do $loosen$
    declare
      v_index regclass;
      v_definition text;
    begin
      foreach v_index in array '{${indexes}}'::regclass[] loop
        v_definition := replace(pg_get_indexdef(v_index), 'CREATE UNIQUE', 'CREATE');
        execute format('drop index %s', v_index);
        execute v_definition;
      end loop;
    end $loosen$;`;
}

/** All that would still stop two writers who decided on one state. */
const WITHOUT_BACKSTOPS = `
  ${loosen("one_log_per_version", "one_log_per_sequence", "live_paths")}
  alter table append_only_manifest_ledger drop constraint append_only_manifest_ledger_pkey;
  alter table path_events drop constraint path_events_pkey;
  ${rewrite("apply_cuts", "raise data_exception", "null")}`;

/** SQL that takes one safeguard out of a run's own database, to show that the checker notices. */
export const SABOTAGE = {
  "row-lock": rewrite("lock_for_commit", " for (no key )?update", "") + WITHOUT_BACKSTOPS,
  "key-lookup": `
    ${rewrite("load_context", "p_load \\? 'client_request_id'", "false")}
    ${rewrite("commit_changeset", "request_key_is_bound\\([^)]*\\)", "false")}
    ${loosen("one_attempt_per_request_key", "one_log_per_request_key")}`,
  "state-check": rewrite("commit_changeset", "state_has_moved\\([^)]*\\)", "false") + WITHOUT_BACKSTOPS,
  "branch-lock": `
    ${rewrite("lock_branch", " for no key update", "")}
    ${loosen("one_changeset_per_position")}`,
  "queue-check": rewrite("state_has_moved", "if p_changeset \\? 'seen_position'", "if false"),
};

export type Sabotage = keyof typeof SABOTAGE;
