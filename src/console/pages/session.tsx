import type { Context } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { createMiddleware } from "hono/factory";
import type { CookieOptions } from "hono/utils/cookie";
import { toolsFor } from "../../mcp/catalog.ts";
import revertTool from "../../mcp/tools/revert.ts";
import type { Caller } from "../../service/caller.ts";
import { runAsKey } from "../../web/auth.ts";
import type { AppEnv } from "../../web/context.ts";
import { link } from "../links.ts";
import { readForm } from "../query.ts";
import { SignInPage } from "./sign-in.tsx";

/** Holds the key itself, so the server keeps no session, and revoking the key ends it. */
const COOKIE = "patchdiff_console";
/** A page of this console, and so no way to send a visitor elsewhere. */
const CONSOLE_ADDRESS = /^\/console(\/[\w-]+)*(\?[!-~]*)?$/;

function cookieOptions(c: Context): CookieOptions {
  // Lax, so that a link to a changeset opens from a chat or a ticket. No GET changes anything.
  return { path: "/console", httpOnly: true, sameSite: "Lax", secure: c.req.url.startsWith("https:") };
}

export const requireSession = createMiddleware<AppEnv>(async (c, next) => {
  const secret = getCookie(c, COOKIE);
  if (secret && (await runAsKey(c, { secret }, next))) return;
  // A page made for the dead key is dropped first, or its headers would carry over.
  c.res = undefined;
  const { pathname, search } = new URL(c.req.url);
  const problem = secret && "Your key was revoked or has expired, so you are signed out.";
  c.res = await c.html(<SignInPage next={pathname + search} problem={problem} />, secret ? 403 : 200);
  if (secret) deleteCookie(c, COOKIE, cookieOptions(c));
});

export async function signIn(c: Context<AppEnv>): Promise<Response> {
  const { key = "", next = "" } = await readForm(c);
  const secret = key.trim();
  if (!(await runAsKey(c, { secret }, async () => {}))) {
    return c.html(<SignInPage next={next.slice(0, 8192)} problem="That key is wrong, expired or revoked." />, 403);
  }
  setCookie(c, COOKIE, secret, cookieOptions(c));
  return c.redirect(CONSOLE_ADDRESS.test(next) ? next : link(""), 303);
}

export function signOut(c: Context<AppEnv>): Response {
  deleteCookie(c, COOKIE, cookieOptions(c));
  return c.redirect(link(""), 303);
}

export function mayRevert({ key }: Caller): boolean {
  return toolsFor(key).includes(revertTool);
}
