import assert from "node:assert/strict";
import type { Stack } from "../local/stack.ts";
import { connectToolClient } from "../tool-client.ts";

export type Reply = Record<string, unknown>;
export type Call = (tool: string, args: Record<string, unknown>, expectedStatus: string) => Promise<Reply>;

/** One tenant of a running stack. */
export interface Stage {
  url: string;
  /** `path` starts below the tenant. */
  admin(method: string, path: string, body: object): Promise<Reply>;
  createKey(attributes: object): Promise<string>;
  /** The official MCP client, with a new key. */
  connect(attributes: object): Promise<Call>;
}

export async function openStage({ url, adminToken }: Stack, cleanup: AsyncDisposableStack): Promise<Stage> {
  const send = async (method: string, path: string, body: object): Promise<Reply> => {
    const headers = { authorization: `Bearer ${adminToken}`, "content-type": "application/json" };
    const response = await fetch(`${url}/admin/tenants${path}`, { method, headers, body: JSON.stringify(body) });
    assert.ok(response.ok, `${method} ${response.url} answered ${response.status}.`);
    return response.json();
  };
  const { tenant_id } = await send("POST", "", { name: "demo" });
  const admin: Stage["admin"] = (method, path, body) => send(method, `/${tenant_id}${path}`, body);
  const createKey: Stage["createKey"] = async (attributes) => String((await admin("POST", "/keys", attributes)).key);
  const connect: Stage["connect"] = async (attributes) => {
    const client = await connectToolClient(url, await createKey(attributes));
    cleanup.defer(client.close);
    return async (tool, args, expectedStatus) => {
      const { text } = await client.call(tool, args);
      const reply: Reply = JSON.parse(text);
      assert.equal(reply.status, expectedStatus, `${tool} answered ${text}`);
      return reply;
    };
  };
  return { url, admin, createKey, connect };
}

export function report(step: string, reply: Reply, fields: string[]): void {
  console.log(`\n${step}\n   ${reply.status}: ${fields.map((name) => `${name}=${reply[name]}`).join(", ")}`);
}

export function quote(text: string): void {
  console.log(text.trimEnd().replace(/^/gm, "   | "));
}
