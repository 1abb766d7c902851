import { Hono } from "hono";
import { except } from "hono/combine";
import { healthProblem } from "../service/health.ts";
import { failure } from "../service/replies.ts";
import { limitSmallBody } from "../web/body.ts";
import type { AppEnv } from "../web/context.ts";
import { answerError, HttpFailure, notFound } from "../web/errors.ts";
import { OAUTH_PATHS } from "../web/oauth-provider.ts";
import { adminRoutes } from "./admin.ts";
import { consoleRoutes } from "./console.ts";
import { mcpRoutes } from "./mcp.ts";
import { consentRoutes } from "./oauth/consent.ts";
import { oauthClientRoutes } from "./oauth/routes.ts";
import { refuseForeignOrigin, refuseUnsafeAddress } from "./origin.ts";
import { trackRequest } from "./request-log.ts";
import { v1Routes } from "./v1.ts";

// Not strict, since people paste addresses with a final slash.
export const app = new Hono<AppEnv>({ strict: false })
  .use(trackRequest, refuseUnsafeAddress)
  // Those two take documents, and apply their own limit once they know the key.
  .use(except(["/mcp", "/v1/*"], limitSmallBody))
  .route("/", oauthClientRoutes)
  .use(refuseForeignOrigin)
  .get("/healthz", async (c) => {
    const problem = await healthProblem(c.var.database);
    if (problem) throw new HttpFailure(failure("failed", "unhealthy", problem));
    return c.json({ status: "ok" });
  })
  .get("/", (c) => (c.req.header("accept")?.includes("text/html") ? c.redirect("/console") : c.notFound()))
  .route("/mcp", mcpRoutes)
  .route(OAUTH_PATHS.authorize, consentRoutes)
  .route("/admin", adminRoutes)
  .route("/v1", v1Routes)
  .route("/console", consoleRoutes)
  .notFound((c) => answerError(notFound("No such route. MCP clients POST to /mcp."), c))
  .onError(answerError);
