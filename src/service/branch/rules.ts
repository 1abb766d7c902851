import { z } from "zod";
import { LIMITS } from "../../core/limits.ts";
import { checkName } from "../../core/wire/runner.ts";
import type { Database } from "../../store/database.ts";
import { type Rules, setRules } from "../../store/merge-queue.ts";
import { advanceQueue } from "./queue.ts";

export { getRules } from "../../store/merge-queue.ts";

export const newRules = z.strictObject({
  required_checks: checkName
    .array()
    .max(LIMITS.checksPerProject)
    .default([])
    .transform((names) => [...new Set(names)]),
  auto_merge: z.boolean().default(false),
});

/** The new rules hold for the branches that are queued already. Null for an unknown tenant. */
export async function changeRules(
  database: Database,
  tenantId: string,
  project: string,
  rules: Rules,
): Promise<Rules | undefined> {
  const stored = await setRules(database, tenantId, project, rules);
  if (stored) await advanceQueue(database, tenantId, project);
  return stored;
}
