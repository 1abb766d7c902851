import type { Context } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { createMiddleware } from "hono/factory";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { CookieOptions } from "hono/utils/cookie";
import { runAsKey, withTypedKey } from "../../web/auth.ts";
import { readForm } from "../../web/body.ts";
import type { AppEnv } from "../../web/context.ts";
import { Document } from "../components/document.tsx";
import { link } from "../links.ts";

/**
 * The cookie holds the key itself, so the server keeps no session, and revoking the key ends it.
 * Browsers share cookies between a host's ports, so each local service names its own.
 */
function cookieName(c: Context): string {
  const { port } = new URL(c.req.url);
  return port ? `patchdiff_console_${port}` : "patchdiff_console";
}

function cookieOptions(c: Context): CookieOptions {
  // Lax, so that a link to a changeset opens from a chat or a ticket. No GET changes anything.
  return { path: "/console", httpOnly: true, sameSite: "Lax", secure: c.req.url.startsWith("https:") };
}

export const requireSession = createMiddleware<AppEnv>(async (c, next) => {
  const secret = getCookie(c, cookieName(c));
  if (secret && (await runAsKey(c, { secret }, next))) return;
  // A page made for the dead key is dropped first, or its headers would carry over.
  c.res = undefined;
  const problem = secret && "Your key was revoked or has expired, so you are signed out.";
  c.res = await c.html(<SignInPage problem={problem} />, secret ? 403 : 200);
  if (secret) endSession(c);
});

/** The form posts to the address that showed it. Only so does a #fragment survive, since no server is told of it. */
export const takeSignIn = createMiddleware<AppEnv>(async (c, next) => {
  const secret = c.req.method === "POST" ? (await readForm(c)).key?.trim() : undefined;
  if (secret === undefined) return next();
  const signIn = await withTypedKey(c, secret, () => setCookie(c, cookieName(c), secret, cookieOptions(c)));
  if (!signIn.ok) return c.html(<SignInPage problem={signIn.problem} />, signIn.status, signIn.headers);
  const { pathname, search } = new URL(c.req.url);
  return c.redirect(pathname + search, 303);
});

export function signOut(c: Context<AppEnv>): Response {
  endSession(c);
  return c.redirect(link(""), 303);
}

/**
 * Chromium drops a no-store page from its back/forward cache once a cookie changes, but overlooks one change for the
 * page that the sign-in redirected to. So the cookie changes twice, or Back would show that page again.
 */
function endSession(c: Context): void {
  setCookie(c, cookieName(c), "", cookieOptions(c));
  deleteCookie(c, cookieName(c), cookieOptions(c));
}

function SignInPage({ problem }: { problem?: string }): JSX.Element {
  return (
    <Document title="Sign in">
      <div class="stack tight">
        <h1>Sign in</h1>
        <p class="muted">See what your agents did. You have the rights of the key that you use.</p>
      </div>
      <form class="card padded stack" method="post">
        {problem && (
          <p class="notice bad" role="alert">
            {problem}
          </p>
        )}
        <label>
          API key
          <input type="password" name="key" placeholder="pdk_…" autocomplete="current-password" required autofocus />
        </label>
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
      <p class="facts">A local service prints its key when it starts. Otherwise, ask the operator for one.</p>
    </Document>
  );
}
