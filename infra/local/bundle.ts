import { readdir, readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import * as z from "zod";

/** A bundle is a folder: wrangler's output, and wrangler.toml as JSON under this name. */
export const CONFIG_FILE = "config.json";
export const MAIN_MODULE = "worker.js";

const workerConfig = z.object({
  name: z.string(),
  compatibility_date: z.string(),
  compatibility_flags: z.array(z.string()),
  vars: z.record(z.string(), z.string()),
  triggers: z.object({ crons: z.array(z.string()) }),
  kv_namespaces: z.array(z.object({ binding: z.string() })),
  durable_objects: z.object({ bindings: z.array(z.object({ name: z.string(), class_name: z.string() })) }),
  ratelimits: z.array(
    z.object({ name: z.string(), namespace_id: z.string(), simple: z.object({ period: z.literal([10, 60]) }) }),
  ),
});

export type WorkerConfig = z.infer<typeof workerConfig>;
type Module = { type: "esm" | "text"; contents: string } | { type: "wasm" | "data"; contents: Uint8Array<ArrayBuffer> };

export async function readBundle(
  directory: string,
): Promise<{ config: WorkerConfig; modules: Record<string, Module> }> {
  const config = workerConfig.parse(JSON.parse(await readFile(join(directory, CONFIG_FILE), "utf8")));
  const modules: Record<string, Module> = {};
  for (const name of await readdir(directory)) {
    if (name !== CONFIG_FILE) modules[name] = toModule(name, await readFile(join(directory, name)));
  }
  return { config, modules };
}

function toModule(name: string, contents: Buffer<ArrayBuffer>): Module {
  if (extname(name) === ".wasm") return { type: "wasm", contents };
  if (extname(name) === ".bin") return { type: "data", contents };
  return { type: name === MAIN_MODULE ? "esm" : "text", contents: contents.toString() };
}
