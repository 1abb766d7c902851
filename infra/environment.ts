import type * as z from "zod";

/** An empty variable counts as unset. Errors never repeat a value, which may be a secret. */
export function parseEnvironment<Variables>(schema: z.ZodType<Variables>, env: NodeJS.ProcessEnv): Variables {
  const parsed = schema.safeParse(Object.fromEntries(Object.entries(env).filter(([, value]) => value)));
  if (parsed.success) return parsed.data;
  throw new Error(parsed.error.issues.map(({ path, message }) => `${path.join()} ${message}.`).join("\n"));
}
