import { OAuthAuthorizationServer, OAuthError } from "@cloudflare/workers-oauth-provider";
import type { Context } from "hono";
import { utf8Length } from "../core/text/offsets.ts";
import { isLiveKey } from "../service/access/authentication.ts";
import type { AppEnv } from "./context.ts";

type GrantStore = { OAUTH_KV: object };

export const OAUTH_PATHS = {
  resourceMetadata: "/.well-known/oauth-protected-resource/mcp",
  serverMetadata: "/.well-known/oauth-authorization-server",
  register: "/oauth/register",
  authorize: "/oauth/authorize",
  token: "/oauth/token",
} as const;

const GRANT_IDLE_SECONDS = 30 * 24 * 60 * 60;
const MAX_KV_KEY_BYTES = 512;
/** KV takes one write a second to a key, and a client redeems its code sooner than that after consent. */
const KV_RETRY_DELAYS_MS = [1100, 1500, 2000];

/** Taken from the request, so that one Worker serves each of its host names with no setting. */
export function issuerOf(c: Context): string {
  return new URL(c.req.url).origin;
}

export function resourceOf(c: Context): string {
  return `${issuerOf(c)}/mcp`;
}

/** Some hosts name the resource by the address that their user typed, which may end in a slash. */
function spellingsOfResource(c: Context): string[] {
  return [resourceOf(c), `${resourceOf(c)}/`];
}

/** A grant's user is a key id, and it holds nothing else: what the key may do stays in Postgres. */
export function authorizationServer(c: Context<AppEnv>): OAuthAuthorizationServer<GrantStore> {
  return new OAuthAuthorizationServer<GrantStore>({
    issuer: issuerOf(c),
    resources: spellingsOfResource(c),
    defaultResource: resourceOf(c),
    authorizeEndpoint: OAUTH_PATHS.authorize,
    tokenEndpoint: OAUTH_PATHS.token,
    clientRegistrationEndpoint: OAUTH_PATHS.register,
    // Anyone can make the Worker fetch such a document. Cloudflare keeps that to public hosts; the local stack could not.
    clientIdMetadataDocumentEnabled: !c.env.PATCHDIFF_SQL_ENDPOINT,
    // Such as cursor://. Another app can claim a scheme, but PKCE makes a code useless to it.
    allowPrivateUseRedirectUris: true,
    refreshTokenIdleTTL: GRANT_IDLE_SECONDS,
    tokenExchangeCallback: async ({ userId }) => {
      if (await isLiveKey(c.var.database, userId)) return;
      throw new OAuthError("invalid_grant", { description: "The API key behind this grant is revoked or expired." });
    },
    // In place of the library's own log line, which can quote the request.
    onError: ({ code }) => c.set("summary", { outcome: "failed", code }),
  });
}

/** The library puts a client's ids and tokens into KV keys, and KV throws on a long key where "unknown" is meant. */
export function grantStore(c: Context<AppEnv>): GrantStore {
  const kv = c.env.OAUTH_KV;
  return {
    OAUTH_KV: {
      get: async (key: string, options: object) => (utf8Length(key) > MAX_KV_KEY_BYTES ? null : kv.get(key, options)),
      put: (key: string, value: string, options: object) => patiently(() => kv.put(key, value, options)),
      delete: (key: string) => patiently(() => kv.delete(key)),
      list: kv.list.bind(kv),
    },
  };
}

async function patiently(write: () => Promise<void>): Promise<void> {
  for (const delay of KV_RETRY_DELAYS_MS) {
    try {
      return await write();
    } catch (error) {
      if (!String(error).includes("429 Too Many Requests")) throw error;
      await new Promise((resolve) => setTimeout(resolve, delay));
    }
  }
  return write();
}

/** The key that an access token stands for. Whether that key is still live is for Postgres to say. */
export async function keyIdOfToken(c: Context<AppEnv>, token: string): Promise<string | undefined> {
  for (const resource of spellingsOfResource(c)) {
    const grant = await authorizationServer(c).validateToken(resource, token, grantStore(c));
    if (grant) return grant.userId;
  }
  return undefined;
}
