import assert from "node:assert/strict";
import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import type { Json } from "../support/mcp-client.ts";
import { plainStdio } from "./plain-clients.ts";

/** The reference filesystem server, over stdio, on an empty folder. */
export async function startFilesystemPeer(through: "official" | "plain" = "official") {
  const folder = await realpath(await mkdtemp(join(tmpdir(), "patchdiff-peer-")));
  const server = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js"));
  const client = await (through === "plain" ? plainStdio : officialStdio)(process.execPath, [server, folder]);
  return {
    folder,
    client,
    async call(name: string, args: Record<string, unknown>): Promise<string> {
      const result: Json = await client.callTool({ name, arguments: args });
      assert.ok(!result.isError, result.content[0].text);
      return result.content[0].text;
    },
    async [Symbol.asyncDispose]() {
      await client.close();
      await rm(folder, { recursive: true });
    },
  };
}

async function officialStdio(command: string, args: string[]) {
  const client = new Client({ name: "patchdiff-bench", version: "1.0.0" });
  await client.connect(new StdioClientTransport({ command, args, stderr: "ignore" }));
  return client;
}
