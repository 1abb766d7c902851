// How the demo and the smoke test call a running service.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import * as z from "zod";
import manifest from "../package.json" with { type: "json" };

const REQUEST_TIMEOUT_MS = 35_000;

const toolResult = z.object({ isError: z.boolean().optional(), content: z.tuple([z.object({ text: z.string() })]) });

export interface ToolClient {
  /** Calls `patchdiff_<tool>`. `text` is its JSON reply, a failure if `isError`. */
  call(tool: string, input: Record<string, unknown>): Promise<{ isError: boolean; text: string }>;
  close(): Promise<void>;
}

/** The official MCP client, connected with an API key to the service at `url`. */
export async function connectToolClient(url: string, key: string): Promise<ToolClient> {
  const client = new Client({ name: manifest.name, version: manifest.version });
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }));
  return {
    call: async (tool, input) => {
      const result = await client.callTool({ name: `patchdiff_${tool}`, arguments: input });
      const { isError = false, content } = toolResult.parse(result);
      return { isError, text: content[0].text };
    },
    close: () => client.close(),
  };
}

/** Sends a `route` such as "GET /healthz", and gives the body. Throws on any other status than `status`. */
export async function request(
  url: string,
  route: string,
  status: number,
  token?: string,
  body?: object,
): Promise<string> {
  const [method, path = ""] = route.split(" ");
  const response = await fetch(new URL(path, url), {
    method,
    headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
    body: JSON.stringify(body),
    redirect: "manual",
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
  }).catch((cause: Error) => {
    throw new Error(`${url} did not answer ${route}.`, { cause });
  });
  const text = await response.text();
  if (response.status === status) return text;
  throw new Error(`${url} answered ${route} with ${response.status}, not ${status}: ${text.slice(0, 300)}`);
}
