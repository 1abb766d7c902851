import * as z from "zod";
import { parseEnvironment } from "../environment.ts";
import type { StackOptions } from "./stack.ts";

type Settings = Partial<Pick<StackOptions, "dataDir">> &
  Omit<StackOptions, "bundleDir" | "dataDir" | "workerUrl" | "database" | "log" | "intercept" | "cron">;

function wholeNumber(max: number): z.ZodType<number, string> {
  const error = `must be a whole number from 0 to ${max}`;
  return z.string().regex(/^\d+$/, error).transform(Number).pipe(z.number(error).max(max, error));
}

const environment = z.object({
  PORT: wholeNumber(65_535).default(8787),
  DATABASE_URL: z
    .string()
    .regex(/^postgres(ql)?:\/\//, "must look like postgres://user:password@host/database")
    .optional(),
  PATCHDIFF_DATA_DIR: z.string().optional(),
  PATCHDIFF_ADMIN_TOKEN: z
    .string()
    .regex(/^[!-~]+$/, "must be printable ASCII without spaces")
    .optional(),
  PATCHDIFF_MCP_RESPONSE_MODE: z.enum(["detailed", "compact"], "must be detailed or compact").optional(),
  PATCHDIFF_RATE_LIMIT: wholeNumber(1_000_000_000).optional(),
  PATCHDIFF_AUDIT_WEBHOOK: z.url({ protocol: /^https?$/, error: "must be an http or https URL" }).optional(),
});

export function readSettings(env: NodeJS.ProcessEnv): Settings {
  const variables = parseEnvironment(environment, env);
  return {
    port: variables.PORT,
    databaseUrl: variables.DATABASE_URL,
    dataDir: variables.PATCHDIFF_DATA_DIR,
    adminToken: variables.PATCHDIFF_ADMIN_TOKEN,
    responseMode: variables.PATCHDIFF_MCP_RESPONSE_MODE,
    rateLimit: variables.PATCHDIFF_RATE_LIMIT,
    auditWebhook: variables.PATCHDIFF_AUDIT_WEBHOOK,
  };
}
