// One HTTP request and its whole reply. `fetch` would do, but loading it takes half of a short command's time.

import { once } from "node:events";
import type { Agent, AgentOptions, IncomingHttpHeaders, IncomingMessage, RequestOptions } from "node:http";
import { gunzipSync } from "node:zlib";

const CONNECT_MS = 10_000;
const LONGEST_SILENCE_MS = 300_000;
/** workerd closes a connection after 5 s without a request, and would lose one that was sent just then. */
const KEEP_MS = 4000;

const agents = new Map<unknown, Agent>();

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export async function exchange(url: string, options: RequestOptions, body?: string | Uint8Array): Promise<Reply> {
  const isHttps = url.startsWith("https:");
  // Only the one that is needed, since TLS reads every root certificate as it loads.
  const client = isHttps ? process.getBuiltinModule("node:https") : process.getBuiltinModule("node:http");
  // Node's own agent knows whether to use a proxy.
  const usual = (client.globalAgent as Agent & { options: AgentOptions }).options;
  if (!agents.has(client)) agents.set(client, new client.Agent({ ...usual, timeout: KEEP_MS }));
  const sent = client.request(url, { ...options, agent: agents.get(client), timeout: CONNECT_MS });
  if (isHttps) sent.setHeader("accept-encoding", "gzip");
  sent.on("socket", (socket) => {
    const bePatient = (): void => void socket.setTimeout(LONGEST_SILENCE_MS);
    if (socket.connecting) socket.once(isHttps ? "secureConnect" : "connect", bePatient);
    else bePatient();
  });
  sent.on("timeout", () => sent.destroy(new Error("no answer")));
  // Once the reply has begun, reading it reports any failure.
  sent.on("error", () => {});
  const [response] = (await once(sent.end(body), "response")) as [IncomingMessage];
  const { statusCode = 0, headers } = response;
  const bytes = Buffer.concat(await response.toArray());
  // After an early refusal, the rest of an upload would keep the process alive.
  if (!sent.writableFinished) sent.destroy();
  return { status: statusCode, headers, body: headers["content-encoding"] === "gzip" ? gunzipSync(bytes) : bytes };
}
