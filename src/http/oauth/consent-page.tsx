import type { ConsentDescription } from "@cloudflare/workers-oauth-provider";
import { createMiddleware } from "hono/factory";
import type { JSX } from "hono/jsx/jsx-runtime";
import { Document } from "../../console/components/document.tsx";
import { Text } from "../../console/components/text.tsx";

// No form-action: browsers apply it to every redirect after the post, including the client's own onward ones.
const POLICY = "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'";

export const consentHeaders = createMiddleware(async (c, next) => {
  await next();
  c.header("Content-Security-Policy", POLICY);
  c.header("X-Frame-Options", "DENY");
  c.header("X-Content-Type-Options", "nosniff");
  c.header("Cache-Control", "no-store");
  // With no-referrer, the form's own post would carry `Origin: null` and be refused.
  c.header("Referrer-Policy", "same-origin");
});

export function consentPage(client: ConsentDescription, problem?: string): JSX.Element {
  // Under any other scheme, the host is only what the app chose to write there.
  const { protocol } = new URL(client.redirectUri);
  const isWeb = protocol === "https:" || protocol === "http:";
  return (
    <Document title="Connect an app">
      <h1>Connect an app</h1>
      <form method="post" class="card padded stack">
        <p>
          An app that calls itself{" "}
          <strong>
            <Text value={client.clientName} max={100} />
          </strong>{" "}
          asks to use your files. Nobody has checked that name.
          {client.clientDomain && (
            <>
              {" "}
              It is published by <strong>{client.clientDomain}</strong>.
            </>
          )}
        </p>
        <p>
          Access will be sent to{" "}
          <strong>{isWeb ? client.redirectHost : `the app on this computer that opens ${protocol} links`}</strong>
          {isWeb && client.redirectIsLoopback && ", a program on this computer"}, at{" "}
          <code>
            <Text value={new URL(client.redirectUri).href} max={300} />
          </code>
          . Go on only if you have just asked that app to connect.
        </p>
        {problem && (
          <p role="alert" class="notice bad">
            {problem}
          </p>
        )}
        <label>
          API key
          <input name="key" type="password" placeholder="pdk_…" autocomplete="off" required />
        </label>
        <p class="muted">
          The app can do all that this key can, until it expires or is revoked. It never sees the key.
        </p>
        <div class="row">
          <button type="submit" class="primary">
            Allow
          </button>
          <button type="submit" name="decision" value="deny" formnovalidate>
            Deny
          </button>
        </div>
      </form>
    </Document>
  );
}

export function refusalPage(reason: string): JSX.Element {
  return (
    <Document title="This app cannot connect">
      <h1>This app cannot connect</h1>
      <p role="alert" class="notice bad">
        <Text value={reason} max={300} />
      </p>
      <p>Remove the connection in the app, then add it again.</p>
    </Document>
  );
}
