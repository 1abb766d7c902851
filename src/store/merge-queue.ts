import * as z from "zod";
import { landSchema } from "../core/wire/mirror.ts";
import { rulesSchema } from "../core/wire/rules.ts";
import type { BranchWrite } from "./branches.ts";
import type { Db } from "./database.ts";
import { asUuid, findValue, isTrue, loadValue, valueRow } from "./rows.ts";

export const rulesRow = rulesSchema.extend({
  /** With an origin: how its mirror lands branches. */
  origin_land: landSchema.optional(),
});
export type Rules = z.infer<typeof rulesRow>;

/** What is left out stays as it is. Null restores the default. */
export type NewRules = Pick<Rules, "required_checks" | "auto_merge"> & {
  protected_paths?: string[] | null;
  follows_origin?: boolean;
};

/** This and `setRules` are the operator's, and give undefined for an unknown tenant. */
export function getRules(db: Db, tenantId: string, project: string): Promise<Rules | undefined> {
  const params = [asUuid(tenantId), project];
  return findValue(db, rulesRow, "select get_rules($1, $2) as value", params);
}

export function setRules(db: Db, tenantId: string, project: string, rules: NewRules): Promise<Rules | undefined> {
  const params = [asUuid(tenantId), project, JSON.stringify(rules)];
  return findValue(db, rulesRow, "select set_rules($1, $2, $3) as value", params);
}

export function loadRules(db: Db, project: string): Promise<Rules> {
  return loadValue(db, rulesRow, "select rules_in(caller_tenant(), $1) as value", [project]);
}

/** Whether the caller may write main other than by a merge. Postgres enforces it; a dry run has to ask. */
export function mayWriteMain(db: Db, project: string): Promise<boolean> {
  return isTrue(db, "select may_write_main($1) as value", [project]);
}

/** Those with a rule or a live runner. */
export function listProjectsWithChecks(db: Db, limit: number): Promise<string[]> {
  return db.query(
    valueRow(z.string()),
    `select project as value from project_rules where auto_merge or follows_origin or required_checks <> '{}'
      union select project from runners where alive_until > now() order by 1 limit $1`,
    [limit],
  );
}

/** Does nothing if the branch has moved. */
export async function restateBranch(db: Db, write: BranchWrite): Promise<void> {
  await db.query(z.unknown(), "select restate_branch($1)", [JSON.stringify(write)]);
}

/** The projects, of all tenants, that have a queued branch. */
export function listQueues(db: Db): Promise<{ tenant_id: string; project: string }[]> {
  return db.query(z.object({ tenant_id: z.string(), project: z.string() }), "select * from list_queues()");
}
