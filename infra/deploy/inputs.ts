import * as z from "zod";
import { parseEnvironment } from "../environment.ts";
import { readSettings } from "../local/settings.ts";
import { WORKER_ROLE } from "../roles.ts";

export type Inputs = {
  /** Migrates, and never leaves this machine but to reach the database. */
  ownerUrl: string;
  /** The Worker's own login, which row-level security binds. */
  workerUrl: string;
  placement: { region: string } | { mode: "smart" };
  adminToken?: string;
  auditWebhook?: string;
  responseMode?: string;
  rateLimit?: number;
};

const NEON_URL = "must be a Neon connection string with its user, password and database, as Neon's console gives it";
const STRONG = "must be 32 or more letters, digits, - or _. Make one with `openssl rand -hex 32`, and keep it";

const environment = z.object({
  DATABASE_URL: z
    .string(NEON_URL)
    .refine(isNeonUrl, NEON_URL)
    .refine((url) => !URL.parse(url)?.hostname.includes("-pooler."), "must be a direct connection, without -pooler")
    .refine((url) => URL.parse(url)?.username !== WORKER_ROLE, "must log in as the owner of the database"),
  PATCHDIFF_WORKER_PASSWORD: z.string(STRONG).regex(/^[\w-]{32,}$/, STRONG),
  PATCHDIFF_ADMIN_TOKEN: z.string().min(32, "must have 32 or more characters").optional(),
  CLOUDFLARE_ACCOUNT_ID: z.string("must be set").regex(/^[0-9a-f]{32}$/, "must be 32 hex digits"),
  CLOUDFLARE_API_TOKEN: z.string("must be set to a token that may edit Workers and KV"),
});

export function readInputs(env: NodeJS.ProcessEnv): Inputs {
  const variables = parseEnvironment(environment, env);
  const { adminToken, auditWebhook, responseMode, rateLimit } = readSettings(env);

  const owner = new URL(variables.DATABASE_URL);
  owner.searchParams.set("sslmode", "verify-full");
  const worker = new URL(owner);
  worker.username = WORKER_ROLE;
  worker.password = variables.PATCHDIFF_WORKER_PASSWORD;
  // The pooler keeps a burst of Workers within the compute's few connections.
  worker.hostname = owner.hostname.replace(".", "-pooler.");

  const awsRegion = /\.([a-z0-9-]+)\.aws\.neon\.tech$/.exec(owner.hostname)?.[1];
  const placement: Inputs["placement"] = awsRegion ? { region: `aws:${awsRegion}` } : { mode: "smart" };
  return { ownerUrl: owner.href, workerUrl: worker.href, placement, adminToken, auditWebhook, responseMode, rateLimit };
}

function isNeonUrl(text: string): boolean {
  const url = URL.parse(text);
  return Boolean(url?.hostname.endsWith(".neon.tech") && url.username && url.password && url.pathname.length > 1);
}
