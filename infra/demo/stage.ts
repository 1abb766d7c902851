import assert from "node:assert/strict";
import { connectToolClient, request } from "../client.ts";
import type { Stack } from "../local/stack.ts";

export type Reply = Record<string, unknown>;
export type Call = (tool: string, args: Record<string, unknown>, expectedStatus: string) => Promise<Reply>;

/** One tenant of a running stack. */
export interface Stage {
  url: string;
  /** For the project "default". */
  setRules(rules: object): Promise<void>;
  createKey(attributes: object): Promise<string>;
  /** The official MCP client, with a new key. */
  connect(attributes: object): Promise<Call>;
}

export async function openStage({ url, adminToken }: Stack, cleanup: AsyncDisposableStack): Promise<Stage> {
  const admin = async (route: string, status: number, body: object): Promise<Reply> =>
    JSON.parse(await request(url, route, status, adminToken, body));
  const { tenant_id } = await admin("POST /admin/tenants", 201, { name: "demo" });
  const tenant = `/admin/tenants/${tenant_id}`;
  const setRules: Stage["setRules"] = async (rules) => {
    await admin(`PUT ${tenant}/projects/default/rules`, 200, rules);
  };
  const createKey: Stage["createKey"] = async (attributes) =>
    String((await admin(`POST ${tenant}/keys`, 201, attributes)).key);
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
  return { url, setRules, createKey, connect };
}

export function report(step: string, reply: Reply, fields: string[]): void {
  console.log(`\n${step}\n   ${reply.status}: ${fields.map((name) => `${name}=${reply[name]}`).join(", ")}`);
}

export function quote(text: string): void {
  console.log(text.trimEnd().replace(/^/gm, "   | "));
}
