import { createMiddleware } from "hono/factory";
import { routePath } from "hono/route";
import type { Caller } from "../service/caller.ts";
import { openDatabase } from "../service/environment.ts";
import { describeError } from "../service/failures.ts";
import { log } from "../service/log.ts";
import type { AppEnv } from "../web/context.ts";

/** Opens the request's database and writes its one log line. The route is logged as its pattern: a URL can name a file. */
export const trackRequest = createMiddleware<AppEnv>(async (c, next) => {
  const startedAt = Date.now();
  const requestId = crypto.randomUUID();
  const database = openDatabase(c.env);
  c.set("database", database);
  await next();
  c.header("X-Request-Id", requestId);
  const caller: Caller | undefined = c.var.caller;
  log("request", {
    request_id: requestId,
    route: `${c.req.method} ${routePath(c, -1)}`,
    http_status: c.res.status,
    tenant_id: caller?.key.tenant_id,
    key_id: caller?.key.key_id,
    outcome: c.res.status < 400 ? "ok" : "failed",
    ...c.var.summary,
    ...(c.var.summary?.outcome === "outcome_unknown" && { error: describeError(database.lastError) }),
    duration_ms: Date.now() - startedAt,
    database_trips: database.trips,
    parses: caller?.usage.parses,
  });
});
