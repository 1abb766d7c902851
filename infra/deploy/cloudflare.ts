import { mkdtempDisposable, readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse, stringify } from "smol-toml";
import * as z from "zod";
import { runWrangler, wranglerDryRun } from "../build/wrangler.ts";
import { packageRoot } from "../paths.ts";
import type { Inputs } from "./inputs.ts";

const baseConfig = z.looseObject({
  name: z.string(),
  main: z.string(),
  kv_namespaces: z.array(z.looseObject({ binding: z.string(), id: z.string().optional() })),
  vars: z.record(z.string(), z.string()),
  ratelimits: z.array(z.looseObject({ simple: z.looseObject({}) })),
});

const namespaceList = z.array(z.object({ id: z.string(), title: z.string() }));
type Namespaces = z.infer<typeof namespaceList>;

const outputEntry = z.object({ targets: z.array(z.string()).default([]) });

/** wrangler.toml with this deployment's settings. It holds no secret. */
export async function deployedConfig(inputs: Inputs, existing: Namespaces = []): Promise<string> {
  const base = baseConfig.parse(parse(await readFile(join(packageRoot, "wrangler.toml"), "utf8")));
  const limit = inputs.rateLimit ?? Number(base.vars.PATCHDIFF_RATE_LIMIT);
  // The title that wrangler gives a namespace which it creates.
  const idOf = (binding: string): string | undefined =>
    existing.find(({ title }) => title === `${base.name}-${binding.toLowerCase().replaceAll("_", "-")}`)?.id;
  return stringify({
    ...base,
    main: join(packageRoot, base.main),
    kv_namespaces: base.kv_namespaces.map((namespace) => ({ id: idOf(namespace.binding), ...namespace })),
    placement: inputs.placement,
    vars: {
      ...base.vars,
      PATCHDIFF_RATE_LIMIT: String(limit),
      ...(inputs.responseMode && { PATCHDIFF_MCP_RESPONSE_MODE: inputs.responseMode }),
    },
    ratelimits:
      limit > 0 ? base.ratelimits.map((binding) => ({ ...binding, simple: { ...binding.simple, limit } })) : [],
  });
}

export function secretsOf({ workerUrl, adminToken, auditWebhook }: Inputs): Record<string, string> {
  return {
    DATABASE_URL: workerUrl,
    ...(adminToken && { PATCHDIFF_ADMIN_TOKEN: adminToken }),
    ...(auditWebhook && { PATCHDIFF_AUDIT_WEBHOOK: auditWebhook }),
  };
}

/** Has wrangler check the configuration and build the Worker, offline. */
export function checkBuild(inputs: Inputs): Promise<void> {
  return inProjectDir(inputs, (directory) => wranglerDryRun(directory, join(directory, "bundle")));
}

/**
 * Deploys code, settings and secrets as one version, and gives its workers.dev URL if it has one.
 * Wrangler creates the KV namespace if it is given no id. It does so before the upload, so one may be left from a
 * deployment that failed, and a second of that title would be refused.
 */
export function upload(inputs: Inputs): Promise<string | undefined> {
  return inProjectDir(inputs, async (directory) => {
    const wrangler = (args: string[], variables?: object): Promise<string> =>
      runWrangler(directory, args, "The Worker did not deploy.", variables);
    const existing = namespaceList.parse(JSON.parse(await wrangler(["kv", "namespace", "list"])));
    await writeFile(join(directory, "wrangler.toml"), await deployedConfig(inputs, existing));
    // A file, because every user of the machine can read a process's arguments.
    await writeFile(join(directory, "secrets.json"), JSON.stringify(secretsOf(inputs)), { mode: 0o600 });
    const outputFile = join(directory, "output.ndjson");
    await wrangler(["deploy", "--secrets-file", "secrets.json"], { WRANGLER_OUTPUT_FILE_PATH: outputFile });
    const lines = (await readFile(outputFile, "utf8")).trim().split("\n");
    return lines
      .flatMap((line) => outputEntry.parse(JSON.parse(line)).targets)
      .find((url) => url.startsWith("https://"));
  });
}

// Wrangler writes the ids of what it creates into its configuration, so it gets a copy.
async function inProjectDir<T>(inputs: Inputs, use: (directory: string) => Promise<T>): Promise<T> {
  await using directory = await mkdtempDisposable(join(tmpdir(), "patchdiff-deploy-"));
  await writeFile(join(directory.path, "wrangler.toml"), await deployedConfig(inputs));
  return await use(directory.path);
}
