import { createMiddleware } from "hono/factory";
import { failure } from "../service/replies.ts";
import type { AppEnv } from "../web/context.ts";
import { HttpFailure } from "../web/errors.ts";

const LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"];

export const refuseUnsafeAddress = createMiddleware<AppEnv>(async (c, next) => {
  const { hostname, protocol } = new URL(c.req.url);
  if (LOOPBACK_HOSTS.includes(hostname)) return next();
  // DNS rebinding gives a foreign page a matching Origin and Host, so the local stack insists on its own name.
  if (c.env.PATCHDIFF_SQL_ENDPOINT) {
    throw forbidden("foreign_host", "This local service answers only as localhost or 127.0.0.1.");
  }
  // Cloudflare passes plain HTTP on. A redirect would let a client go on sending its key in the clear.
  if (protocol !== "https:") throw forbidden("https_required", "Use https://, and replace any key that was sent.");
  return next();
});

/**
 * Keeps pages of other sites from using the service through a visitor's browser. A deployed /mcp is exempt: some
 * hosts' servers send their own Origin, and it reads no cookie and can be reached by anyone in any case.
 */
export const refuseForeignOrigin = createMiddleware<AppEnv>(async (c, next) => {
  const origin = c.req.header("origin");
  const url = new URL(c.req.url);
  const isExempt = c.req.path === "/mcp" && !LOOPBACK_HOSTS.includes(url.hostname);
  if (origin !== undefined && origin !== url.origin && !isExempt) {
    const detail = "Pages of other sites may not call this service. Call it from a server, without an Origin header.";
    throw forbidden("foreign_origin", detail);
  }
  await next();
});

function forbidden(code: string, detail: string): HttpFailure {
  return new HttpFailure(failure("failed", code, detail), 403);
}
