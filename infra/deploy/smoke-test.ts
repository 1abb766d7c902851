import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { connectToolClient, request } from "../client.ts";

const filesReply = z.object({ files: z.tuple([z.object({ rev: z.string() })]) });

/** With the admin token it also edits a file, in a tenant of its own that it then erases. */
export async function smokeTest(url: string, adminToken: string | undefined, patienceMs = 120_000): Promise<void> {
  // A new host name, version or secret takes a while to reach every location.
  await eventually(patienceMs, async () => {
    await request(url, "GET /healthz", 200);
    await request(url, "POST /mcp", 401);
    await request(url, "GET /.well-known/oauth-authorization-server", 200);
    if (adminToken) await request(url, "GET /admin/tenants", 200, adminToken);
  });
  if (!adminToken) return;

  const named = { name: "deployment check" };
  const { tenant_id } = JSON.parse(await request(url, "POST /admin/tenants", 201, adminToken, named));
  try {
    const { key } = JSON.parse(await request(url, `POST /admin/tenants/${tenant_id}/keys`, 201, adminToken, named));
    await editAFile(url, key);
  } finally {
    await request(url, `DELETE /admin/tenants/${tenant_id}`, 204, adminToken);
  }
}

/** An edit by symbol needs the parser, the commit protocol and row-level security all to work. */
async function editAFile(url: string, key: string): Promise<void> {
  const client = await connectToolClient(url, key);
  async function commit(file: object): Promise<string> {
    const args = { intent: "Check the deployment", files: [{ path: "check.py", ...file }] };
    const { text, isError } = await client.call("commit", args);
    if (isError) throw new Error(`A commit to ${url} failed: ${text}`);
    return filesReply.parse(JSON.parse(text)).files[0].rev;
  }
  try {
    const rev = await commit({ content: "def check():\n    return 1\n" });
    await commit({ rev, edits: [{ symbol: "check", match: "1", replace: "2" }] });
  } finally {
    await client.close();
  }
}

async function eventually(patienceMs: number, check: () => Promise<void>): Promise<void> {
  const deadline = Date.now() + patienceMs;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() >= deadline) throw error;
      await sleep(2000);
    }
  }
}
