import assert from "node:assert/strict";
import { globSync, readFileSync, writeFileSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";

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

/** Lets a version of a binary outlive its chunks. */
const WITHOUT_CHUNK_KEYS = "alter table chunk_uses drop constraint chunk_uses_hash_project_tenant_id_fkey;";

/** SQL for a run's own database, or a replacement in its own copy of the command. */
export type Damage = string | { inCommand: string; by: string };

export async function damagedCommand(built: string, copy: string, { inCommand, by }: Exclude<Damage, string>) {
  await cp(built, copy, { recursive: true });
  const scripts = globSync(join(copy, "dist/**/*.js")).filter((file) => readFileSync(file).includes(inCommand));
  assert.ok(scripts.length > 0, `The sabotage is out of date: the command has no ${inCommand}`);
  for (const file of scripts) writeFileSync(file, readFileSync(file, "utf8").replaceAll(inCommand, by));
  return copy;
}

/** Each takes one safeguard out, to show that the checkers notice. */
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
  "position-check": rewrite("state_has_moved", "if p_changeset \\? 'seen_position'", "if false"),
  "push-revs": rewrite("landings_of", "problem is not null", "false"),
  "push-lists": rewrite("lacks_a_list", "return exists.*?null\\);", "return false;"),
  "binary-present":
    rewrite("lacking_contents", "when after ->> 'pointer' like 'binary %'", "when false") + WITHOUT_CHUNK_KEYS,
  "binary-kept": rewrite("chunk_is_used", "return exists", "return false and exists") + WITHOUT_CHUNK_KEYS,
  "run-once": rewrite("ask_landing", "and \\(landing is null or [^)]*\\)", "") + loosen("changesets_run_id_idx"),
  "run-passed": rewrite("report_run", "when v_passed and v_report.changes", "when v_report.changes"),
  "run-resent": `
    ${rewrite("request_run", "v_key_id, v_new.client_request_id\\)", "v_key_id, null)")}
    ${rewrite("request_run", "v_new.client_request_id, v_new.fingerprint", "null, v_new.fingerprint")}`,
  "batch-whole": rewrite(
    "land_batch",
    "perform land_member\\(v_member\\);",
    "begin perform land_member(v_member); exception when sqlstate 'PD000' then return 'refused'; end;",
  ),
  // In the mirrored project it would only stall the queue.
  "batch-main": rewrite("main_has_left", "return ", "return (batch).project <> 'gated' and "),
  "batch-members": rewrite("member_stands", "b.state = 'queued'|\\(b.position, [^)]*\\) = \\([^)]*\\)", "not b.closed"),
  "wake-queue": rewrite(
    "claim_run",
    "not exists \\(select from branches",
    "not exists (select from (select * from branches limit 0) b",
  ),
  "wake-landing": rewrite("claim_run", "order by run_id limit 1", "limit 0"),
  "mirror-claim": "drop trigger hold_claimed_branch on branches;",
  "mirror-only": rewrite("may_write_main", "return caller_setting\\('mirror'\\) is not null", "return true"),
  "mirror-trailer": { inCommand: "`--grep=", by: "`--grep=no such " },
} satisfies Record<string, Damage>;

export type Sabotage = keyof typeof SABOTAGE;
