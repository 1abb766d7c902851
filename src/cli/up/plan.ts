import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import type { LocalAccess } from "../../../infra/local/local-access.ts";
import { decodeJson } from "../../core/json/read.ts";
import { type Land, landSchema } from "../../core/wire/mirror.ts";
import { type Rules, rulesSchema } from "../../core/wire/rules.ts";
import { parseReply, request } from "../remote/request.ts";
import { USUAL_INPUTS } from "../runner/inputs.ts";

export const PROJECT = "default";

const plan = z.object({
  runnerArgs: z.string().array(),
  checks: z.string().array(),
  /** Beyond the usual ones. Null without a setup. */
  setupInputs: z.string().array().nullable(),
  autoMerge: z.boolean(),
  origin: z.object({ address: z.string(), land: landSchema, branch: z.string().optional() }).optional(),
});
/** What `up` was asked for. */
export type Plan = z.infer<typeof plan>;

const NO_PLAN: Plan = { runnerArgs: [], checks: [], setupInputs: null, autoMerge: false };

export function lastPlan(dataDir: string): Plan {
  const file = join(dataDir, "up.json");
  return (existsSync(file) && decodeJson(plan, readFileSync(file, "utf8"))) || NO_PLAN;
}

/** The flags that make a plan. `checks` is undefined if they say nothing of checks. */
export interface Asked extends Pick<Plan, "runnerArgs" | "autoMerge"> {
  checks?: string[];
  hasSetup: boolean;
  setupInputs: string[];
}

/** One more flag, such as --auto-merge or --allow-host, must not let work land untested. */
export function planOf(asked: Asked, last: Plan): Plan {
  const { runnerArgs, checks, hasSetup, setupInputs, autoMerge } = asked;
  if (!checks && runnerArgs.length === 0) return { ...last, autoMerge: autoMerge || last.autoMerge };
  const kept = checks || last.checks.length === 0 ? NO_PLAN : last;
  return {
    runnerArgs: [...kept.runnerArgs.filter((arg) => !runnerArgs.includes(arg)), ...runnerArgs],
    checks: checks ?? kept.checks,
    setupInputs: hasSetup || kept.setupInputs ? [...new Set([...(kept.setupInputs ?? []), ...setupInputs])] : null,
    autoMerge,
  };
}

export interface OriginFlags {
  origin?: string | false;
  land?: Land;
  branch?: string;
}

/** It outlasts other flags. To drop it with them would give the team a second main. */
export function originOf({ origin, land, branch }: OriginFlags, last: Plan): Plan["origin"] {
  const address = origin ?? last.origin?.address;
  if (address) return { address, land: land ?? last.origin?.land ?? "pr", branch: branch ?? last.origin?.branch };
  if (land || branch) throw new Error(`${land ? "--land" : "--branch"} needs --origin.`);
  return undefined;
}

export function savePlan(dataDir: string, saved: Plan): void {
  writeFileSync(join(dataDir, "up.json"), JSON.stringify(saved), { mode: 0o600 });
}

/** Takes back what the last plan asked for, and this one does not. Rules that an operator added stay. */
export async function applyRules({ url, admin_token, tenant_id }: LocalAccess, now: Plan, last: Plan): Promise<Rules> {
  const [admin, route] = [{ url, token: admin_token }, `/admin/tenants/${tenant_id}/projects/${PROJECT}/rules`];
  const rules = parseReply(rulesSchema, await request(admin, route));
  const inputs = now.setupInputs ? [...USUAL_INPUTS, ...now.setupInputs] : [];
  const unprotected = inputs.filter((glob) => !rules.protected_paths.includes(glob));
  const body = {
    required_checks: [...rules.required_checks.filter((name) => !last.checks.includes(name)), ...now.checks],
    auto_merge: now.autoMerge === last.autoMerge ? rules.auto_merge : now.autoMerge,
    // The mirror sets this rule, once it has seen that no work would be lost.
    ...(last.origin && !now.origin && { follows_origin: false }),
    // First, since a later exemption overrides them.
    ...(unprotected.length > 0 && { protected_paths: [...unprotected, ...rules.protected_paths] }),
  };
  return parseReply(rulesSchema, await request(admin, route, { method: "PUT", body }));
}
