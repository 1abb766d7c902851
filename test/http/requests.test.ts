import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { afterEach, describe, expect, test } from "vitest";
import { LIMITS } from "../../src/core/limits.ts";
import type { Json } from "../support/mcp-client.ts";
import { type Service, useService } from "../support/service.ts";

const LIST = { jsonrpc: "2.0", id: 1, method: "tools/list" };
const headersFor = (key: string) => ({ authorization: `Bearer ${key}`, "content-type": "application/json" });
const send = ({ url }: Service, key: string, message: unknown = LIST, headers: object = {}) =>
  fetch(`${url}/mcp`, { method: "POST", headers: { ...headersFor(key), ...headers }, body: JSON.stringify(message) });

describe("rate limits", () => {
  const service = useService({ rateLimit: 3 });

  /** The window may turn over once on the way. */
  async function exhaust(key: string) {
    for (let served = 0; served <= 6; served++) {
      const response = await send(service, key);
      if (response.status !== 200) return { served, response };
    }
    throw new Error("The key was never limited.");
  }

  test("hold for one key on every route, and give way to 401 once it is revoked", async () => {
    const tenantId = await service.createTenant();
    const { key, key_id } = await service.createKey(tenantId);
    const { served, response } = await exhaust(key);
    expect(served).toBeGreaterThanOrEqual(3);
    expect([response.status, response.headers.get("retry-after")]).toEqual([429, "60"]);
    expect(await response.json()).toMatchObject({ status: "busy", code: "rate_limited" });
    const listFiles = () => fetch(`${service.url}/v1/projects/default/files`, { headers: headersFor(key) });
    await expect.poll(async () => (await listFiles()).status, { timeout: 10_000 }).toBe(429);
    expect((await send(service, (await service.createKey(tenantId)).key)).status).toBe(200);

    await service.admin("DELETE", `/admin/tenants/${tenantId}/keys/${key_id}`);
    expect((await send(service, key)).status).toBe(401);
  });
});

describe("requests", () => {
  const service = useService();
  afterEach(() => service.setInterceptor(undefined));
  const create = (content = "x") => ({ intent: "add", files: [{ path: "a.txt", content }] });

  test("a batch is refused, and none of it runs", async () => {
    const agent = await service.newAgent();
    const call = { ...LIST, method: "tools/call", params: { name: "patchdiff_commit", arguments: create() } };
    const response = await send(service, agent.key, [call]);
    expect([response.status, ((await response.json()) as Json).error.code]).toEqual([400, -32600]);
    expect((await agent.call("commit", create())).status).toBe("accepted");
  });

  test.each(["2025-11-25", "2026-07-28"] as const)(
    "on %s, no such tool is a protocol error, and a tool that the key lacks is a result",
    async (revision) => {
      const agent = await service.newAgent({ read_only: true }, { revision });
      await expect(agent.call("nothing")).rejects.toMatchObject({ code: -32602, message: /patchdiff_read/ });
      expect(await agent.call("commit", create())).toMatchObject({ code: "unknown_tool" });
    },
  );

  test("a subscription is acknowledged as empty, and ends at once", async () => {
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientInfo": { name: "test", version: "1" },
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    const method = "subscriptions/listen";
    const notifications = { toolsListChanged: true, resourcesListChanged: true, promptsListChanged: true };
    const headers = { "mcp-protocol-version": "2026-07-28", "mcp-method": method };
    const { key } = await service.newAgent();
    const response = await send(service, key, { ...LIST, method, params: { _meta, notifications } }, headers);
    const events = [...(await response.text()).matchAll(/^data: (.*)/gm)].map((event) =>
      JSON.parse(event[1] as string),
    );
    expect(events).toMatchObject([{ method: "notifications/subscriptions/acknowledged" }, { id: 1, result: {} }]);
    expect(events[0].params.notifications).toEqual({});
  });

  test.each(["with its length", "chunked"])("an oversized body sent %s gets 413", async (how) => {
    const { key } = await service.newAgent();
    const whole = new Blob([new Uint8Array(LIMITS.requestBodyBytes + 1024 * 1024)]);
    for (let round = 0; round < 5; round++) {
      const body = how === "chunked" ? whole.stream() : whole;
      const init = { method: "POST", headers: headersFor(key), body, duplex: "half" };
      const response = await fetch(`${service.url}/mcp`, init);
      expect([response.status, ((await response.json()) as Json).code]).toEqual([413, "body_too_large"]);
    }
    expect((await send(service, key)).status).toBe(200);
  });

  test.each([
    ["/mcp", 401],
    ["/v1/projects/default/export", 401],
    ["/admin/tenants", 413],
    ["/oauth/register", 413],
    ["/oauth/token", 413],
    ["/console", 413],
    ["/nowhere", 413],
  ])("a stranger's endless body to %s is answered with %i after 100 KB", async (path, status) => {
    const upload = request(service.url + path, { method: "POST", headers: headersFor("pdk_wrong"), agent: false });
    upload.on("error", () => {}).write(Buffer.alloc(100_000));
    const [response] = (await once(upload, "response")) as [IncomingMessage];
    upload.destroy();
    expect(response.statusCode).toBe(status);
  });

  test("each call logs one line, and no line holds a key, a path or text, even when things fail", async () => {
    const { key, keyId, tenantId, call } = await service.newAgent();
    const path = "SECRET.txt";
    const { files } = await call("commit", { intent: "SECRET", files: [{ path, content: "SECRET\n" }] });
    const edits = [{ match: "SECRET?", replace: "SECRET!" }];
    await call("commit", { intent: "SECRET", files: [{ path, rev: files[0].rev, edits }] });
    await call("read", { SECRET: true });
    await call("SECRET").catch(() => {});
    await send(service, key, { ...LIST, method: "SECRET" });
    await send(service, "pdk_SECRET");
    await fetch(`${service.url}/mcp`, { method: "POST", headers: headersFor(key), body: "{SECRET" });
    await fetch(`${service.url}/v1/projects/SECRET/files?path=SECRET`, { headers: headersFor(key) });
    await fetch(`${service.url}/SECRET/${key}`);
    await fetch(`${service.url}/oauth/token`, { method: "POST", body: new URLSearchParams({ grant_type: "SECRET" }) });
    for (const status of [400, 500]) {
      service.setInterceptor(async () => ({ status, body: { code: "22P02", message: "bad input: SECRET" } }));
      await call("read", { files: [{ path }] });
    }
    service.setInterceptor(undefined);

    const lastId = (await send(service, key)).headers.get("x-request-id") as string;
    await expect.poll(() => service.logs.join(), { timeout: 10_000 }).toContain(lastId);
    for (const secret of ["SECRET", key, service.adminToken]) expect(service.logs.join()).not.toContain(secret);
    const lines = service.logs.filter((line) => line.includes(keyId)).map((line) => JSON.parse(line));
    expect(lines.filter(({ tool }) => tool)).toMatchObject([
      {
        request_id: expect.any(String),
        route: "POST /mcp",
        tenant_id: tenantId,
        tool: "patchdiff_commit",
        outcome: "accepted",
        duration_ms: expect.any(Number),
        database_trips: 2,
      },
      { tool: "patchdiff_commit", outcome: "rejected", code: "match_absent" },
      { tool: "patchdiff_read", code: "unknown_argument" },
      { code: "database_unavailable", error: "DatabaseError: refused (22P02)" },
      { code: "database_unavailable", error: "DatabaseError: refused (22P02)" },
    ]);
  });
});
