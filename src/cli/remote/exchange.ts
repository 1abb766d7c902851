// One HTTP request and its whole reply. `fetch` would do, but loading it takes half of a short command's time.

import { once } from "node:events";
import type { Agent, IncomingHttpHeaders, IncomingMessage, RequestOptions } from "node:http";
import { gunzipSync } from "node:zlib";

const CONNECT_MS = 10_000;
const LONGEST_SILENCE_MS = 300_000;
/** workerd closes a connection after 5 s without a request, and would lose one that was sent just then. */
const KEPT = { keepAlive: true, timeout: 4000, proxyEnv: process.env.NODE_USE_ENV_PROXY ? process.env : undefined };

const agents = new Map<unknown, Agent>();

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export async function exchange(url: string, options: RequestOptions, body?: string | Uint8Array): Promise<Reply> {
  const isRemote = url.startsWith("https:");
  // Only the one that is needed, since TLS reads every root certificate as it loads.
  const client = isRemote ? process.getBuiltinModule("node:https") : process.getBuiltinModule("node:http");
  if (!agents.has(client)) agents.set(client, new client.Agent(KEPT));
  const sent = client.request(url, { ...options, agent: agents.get(client), timeout: CONNECT_MS });
  if (isRemote) sent.setHeader("accept-encoding", "gzip");
  // This takes over once it is connected.
  sent.setTimeout(LONGEST_SILENCE_MS);
  sent.on("timeout", () => sent.destroy(new Error("no answer")));
  // Once the reply has begun, reading it reports any failure.
  sent.on("error", () => {});
  const [response] = (await once(sent.end(body), "response")) as [IncomingMessage];
  const { statusCode = 0, headers } = response;
  const bytes = Buffer.concat(await response.toArray());
  return { status: statusCode, headers, body: headers["content-encoding"] === "gzip" ? gunzipSync(bytes) : bytes };
}
