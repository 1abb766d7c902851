import { migrateUrl } from "../migrate.ts";
import { checkBuild, deployedConfig, secretsOf, upload } from "./cloudflare.ts";
import type { Inputs } from "./inputs.ts";
import { smokeTest } from "./smoke-test.ts";
import { checkLogin, setLogin } from "./worker-role.ts";

export type DeployOptions = { dryRun?: boolean; rotatePassword?: boolean; url?: string };

/** All that can refuse comes before the first change, and every step is safe to repeat. */
export async function deploy(inputs: Inputs, options: DeployOptions, say: (line: string) => void): Promise<void> {
  const { ownerUrl, workerUrl, adminToken } = inputs;
  const { host, pathname } = new URL(ownerUrl);
  const secretNames = Object.keys(secretsOf(inputs)).join(", ");
  if (!adminToken) say("PATCHDIFF_ADMIN_TOKEN is unset: the admin API stays as it is, which at first is off.");
  say("Building the Worker.");
  await checkBuild(inputs);
  if (options.dryRun) {
    say(`Would migrate ${host}${pathname}, set the secrets ${secretNames}, and deploy:\n`);
    return say(`${await deployedConfig(inputs)}\nDry run: nothing was contacted or changed.`);
  }

  const login = await checkLogin(ownerUrl, workerUrl);
  if (login === "differs" && !options.rotatePassword) {
    throw new Error(
      "PATCHDIFF_WORKER_PASSWORD is not the password that the database has, so nothing was changed. " +
        "Use the one from the last deployment, or add --rotate-password to replace it.",
    );
  }
  const { from, to } = await migrateUrl(ownerUrl);
  say(from === to ? `${host}${pathname} already has schema ${to}.` : `Migrated ${host}${pathname} to schema ${to}.`);

  say(`Deploying, with the secrets ${secretNames}.`);
  const uploadedTo = await upload(inputs);
  if (uploadedTo) say(`Uploaded to ${uploadedTo}.`);
  // Only now: had the upload failed, the running Worker would have been left with a dead password.
  if (login !== "works") await setLogin(ownerUrl, workerUrl);

  const url = options.url ?? uploadedTo;
  if (!url) {
    throw new Error("Deployed, but not tested: the Worker has no workers.dev address. Name its own with --url.");
  }
  say(`Testing ${url}.`);
  await smokeTest(url, adminToken);
  say(`Deployed. MCP: ${new URL("/mcp", url)}  Console: ${new URL("/console", url)}`);
}
