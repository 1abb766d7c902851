import * as z from "zod";
import { LIMITS } from "../../core/limits.ts";
import { compileGlob, GLOB_ADVICE } from "../../core/search/glob.ts";
import { checkName } from "../../core/wire/runner.ts";
import type { Database } from "../../store/database.ts";
import { getRules, type Rules, setRules } from "../../store/merge-queue.ts";
import { getWebhook, setWebhook, type Webhook } from "../../store/webhooks.ts";
import { storableText } from "../names.ts";
import { advanceQueue } from "./queue.ts";

const MAX_PROTECTED_GLOBS = 500;

const MAX_URL_CHARS = 2000;

const glob = storableText
  .pipe(z.string().min(1).max(LIMITS.pathBytes))
  .refine((text) => compileGlob(text) !== undefined, `is no glob: ${GLOB_ADVICE}`);

export const newRules = z.strictObject({
  required_checks: checkName
    .array()
    .max(LIMITS.checksPerProject)
    .default([])
    .transform((names) => [...new Set(names)]),
  auto_merge: z.boolean().default(false),
  protected_paths: glob.array().max(MAX_PROTECTED_GLOBS).nullish(),
  follows_origin: z.boolean().optional(),
  webhook: storableText.pipe(z.string().max(MAX_URL_CHARS)).nullish(),
});

/** As the operator sees them. Undefined for an unknown tenant. */
export async function showRules(
  database: Database,
  tenantId: string,
  project: string,
): Promise<(Rules & Partial<Webhook>) | undefined> {
  const rules = await getRules(database, tenantId, project);
  return rules && { ...rules, ...(await getWebhook(database, database.bell(tenantId, project).name)) };
}

/** The new rules hold for the branches that are queued already. Null for an unknown tenant. */
export async function changeRules(
  database: Database,
  tenantId: string,
  project: string,
  { webhook: url, ...rules }: z.infer<typeof newRules>,
): Promise<(Rules & Partial<Webhook>) | undefined> {
  const stored = await setRules(database, tenantId, project, rules);
  if (!stored) return undefined;
  const bell = database.bell(tenantId, project);
  const webhook = await (url === undefined
    ? getWebhook(database, bell.name)
    : setWebhook(database, bell.name, tenantId, url));
  if (webhook) await bell.ring("webhooks");
  await advanceQueue(database, tenantId, project);
  await bell.ring("runs", "mirror");
  return { ...stored, ...webhook };
}
