import { Hono } from "hono";
import { cors } from "hono/cors";
import type { AppEnv } from "../../web/context.ts";
import { authorizationServer, grantStore, issuerOf, OAUTH_PATHS, resourceOf } from "../../web/oauth-provider.ts";

/** What an OAuth client calls. These read no cookie, so a client that runs in any page may call them. */
export const oauthClientRoutes = new Hono<AppEnv>()
  .use(OAUTH_PATHS.resourceMetadata, cors())
  .get(OAUTH_PATHS.resourceMetadata, (c) =>
    c.json({
      resource: resourceOf(c),
      resource_name: "PatchDIFF",
      authorization_servers: [issuerOf(c)],
      bearer_methods_supported: ["header"],
    }),
  );

for (const path of [OAUTH_PATHS.serverMetadata, OAUTH_PATHS.register, OAUTH_PATHS.token]) {
  oauthClientRoutes.all(path, (c) => authorizationServer(c).fetch(c.req.raw, grantStore(c), c.executionCtx));
}
