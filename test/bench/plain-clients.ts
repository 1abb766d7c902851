// MCP with no SDK on the calling side, so that a figure is the server's alone.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import type { Json } from "../support/mcp-client.ts";
import type { Client } from "./workload.ts";

const REVISION = "2025-11-25";

function message(method: string, params: object) {
  return JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
}

export function plainHttp(url: string, key: string): Client {
  const agent = new Agent({ keepAlive: true });
  const headers = {
    authorization: `Bearer ${key}`,
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    "mcp-protocol-version": REVISION,
  };
  return {
    async call(tool, args) {
      const sent = request(`${url}/mcp`, { method: "POST", agent, headers });
      sent.end(message("tools/call", { name: `patchdiff_${tool}`, arguments: args }));
      const [response] = await once(sent, "response");
      const { result }: Json = await json(response);
      return JSON.parse(result.content[0].text);
    },
  };
}

/** Starts a server, which must be sent one call at a time. */
export async function plainStdio(command: string, args: string[]) {
  const server = spawn(command, args, { stdio: ["pipe", "pipe", "ignore"] });
  const replies = createInterface(server.stdout)[Symbol.asyncIterator]();
  async function ask(method: string, params: object): Promise<Json> {
    server.stdin.write(`${message(method, params)}\n`);
    const { result, error } = JSON.parse((await replies.next()).value);
    assert.equal(error, undefined);
    return result;
  }
  const clientInfo = { name: "patchdiff-bench", version: "1.0.0" };
  await ask("initialize", { protocolVersion: REVISION, capabilities: {}, clientInfo });
  server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", method: "notifications/initialized" })}\n`);
  return { callTool: (params: object) => ask("tools/call", params), close: () => server.kill() };
}
