import { randomBytes } from "node:crypto";
import * as z from "zod";
import { LIMITS } from "../../core/limits.ts";
import { sha256 } from "../../core/text/hash.ts";
import { branchNameProblem } from "../../core/tree/branch-names.ts";
import { pathProblem } from "../../core/tree/paths.ts";
import type { Db } from "../../store/database.ts";
import { type ApiKey, insertKey, PROFILES, RESPONSE_MODES } from "../../store/keys.ts";
import { displayName, projectName } from "../names.ts";

export { listKeys, revokeKey } from "../../store/keys.ts";
export { createTenant, listTenants } from "../../store/tenants.ts";

/** Marks a bearer token as an API key, for this service and for secret scanners. */
export const KEY_PREFIX = "pdk_";

export const newTenant = z.strictObject({ name: displayName });

const pathPrefix = z
  .string()
  .transform((prefix) => prefix.replace(/\/$/, ""))
  .superRefine((prefix, context) => {
    const problem = pathProblem(prefix);
    if (problem) context.addIssue(problem);
  });

export const newKey = z
  .strictObject({
    name: displayName,
    profile: z.enum(PROFILES).default("agent"),
    read_only: z.boolean().default(false),
    branches_only: z.boolean().default(false),
    runner: z.boolean().default(false),
    mirror: z.boolean().default(false),
    bypass_rules: z.boolean().default(false),
    git_author: displayName.regex(/^[^<>\s][^<>]* <[^<>\s]+>$/, "must be like Ann Lee <ann@example.com>").optional(),
    project: projectName.optional(),
    path_prefix: pathPrefix.optional(),
    response_mode: z.enum(RESPONSE_MODES).optional(),
    max_reply_bytes: z.int32().min(LIMITS.leastReplyBytes).optional(),
    expires_at: z.iso
      .datetime({ offset: true })
      .regex(/^[1-9].*(Z|[+-](0\d|1[0-5]):\d\d)$/, "not a usable time")
      .optional(),
  })
  .superRefine(({ name, branches_only }, context) => {
    const problem = branches_only ? branchNameProblem(name) : undefined;
    const message = `names this key's branch, and ${problem}. Choose another`;
    if (problem) context.addIssue({ code: "custom", path: ["name"], message });
  })
  .refine(({ runner, branches_only, path_prefix }) => !runner || (!branches_only && path_prefix === undefined), {
    path: ["runner"],
    message: "reads whole projects and writes no file. Leave out branches_only and path_prefix",
  })
  .refine(
    ({ bypass_rules, branches_only, runner, read_only }) => !(bypass_rules && (branches_only || runner || read_only)),
    {
      path: ["bypass_rules"],
      message: "lets a key write main. Leave out branches_only, runner and read_only",
    },
  )
  .refine((key) => !key.mirror || !(key.branches_only || key.runner || key.bypass_rules || key.path_prefix), {
    path: ["mirror"],
    message:
      "writes what the origin has, and nothing else. Leave out branches_only, runner, bypass_rules and path_prefix",
  })
  .transform((key) => ({ ...key, read_only: key.read_only || key.runner || key.mirror }));

/** The only time that the secret exists outside its holder's hands. Undefined for an unknown tenant. */
export async function issueKey(
  db: Db,
  tenantId: string,
  attributes: z.infer<typeof newKey>,
): Promise<(ApiKey & { key: string }) | undefined> {
  // 256 random bits cannot be guessed, so a fast hash protects them as well as a slow one would.
  const key = KEY_PREFIX + randomBytes(32).toString("base64url");
  const stored = await insertKey(db, tenantId, attributes, sha256(key));
  return stored ? { ...stored, key } : undefined;
}
