import { resolve } from "node:path";
import { ensureFirstKey } from "./first-key.ts";
import { type LocalAccess, readLocalAccess, writeLocalAccess } from "./local-access.ts";
import { readSettings } from "./settings.ts";
import { startStack } from "./stack.ts";

/** Runs the local stack until SIGINT or SIGTERM. Throws, with a message for the user, if it cannot start. */
export async function serve(bundleDir: string, env: NodeJS.ProcessEnv): Promise<void> {
  const settings = readSettings(env);
  // Never removed: under npm, Ctrl-C arrives twice, and the second must not cut the shutdown short.
  const signalled = new Promise((done) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, done);
  });
  const stored = readLocalAccess(settings.dataDir);
  const stack = await startStack({
    ...settings,
    bundleDir,
    adminToken: settings.adminToken ?? stored?.admin_token,
    cron: true,
    log: console.log,
  });
  try {
    const access = await ensureFirstKey(stack, stored);
    writeLocalAccess(settings.dataDir, access);
    console.log(greeting(access, settings.dataDir));
    await signalled;
  } finally {
    await stack.stop();
  }
}

function greeting({ url, api_key }: LocalAccess, dataDir: string): string {
  const client = { type: "http", url: `${url}/mcp`, headers: { Authorization: `Bearer ${api_key}` } };
  return `
PatchDIFF is running. Ctrl-C stops it.

  MCP URL      ${url}/mcp
  Console      ${url}/console
  API key      ${api_key}
  Admin token  in ${resolve(dataDir, "local.json")}

Paste this into your MCP client's configuration:

${JSON.stringify({ mcpServers: { patchdiff: client } }, null, 2)}
`;
}
