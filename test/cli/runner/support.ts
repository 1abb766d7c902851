import { expect, onTestFinished } from "vitest";
import type { Service } from "../../support/service.ts";
import { type Folder, newFolder } from "../support.ts";

/** A folder in which the command has a runner's key of this tenant. */
export async function runnerHome(service: Service, tenantId: string, env: NodeJS.ProcessEnv = {}) {
  const { key } = await service.createKey(tenantId, { name: "ci", runner: true });
  return newFolder({ PATH: process.env.PATH, PATCHDIFF_URL: service.url, PATCHDIFF_API_KEY: key, ...env });
}

export const checkFlags = (checks: Record<string, string>) =>
  Object.entries(checks).flatMap(([name, command]) => ["--check", `${name}=${command}`]);

/** Starts a runner on the folder `work` of `home`, and waits until the service knows it. */
export async function startRunner(home: Folder, checks: Record<string, string>, ...flags: string[]) {
  const runner = home.start("runner", "work", ...checkFlags(checks), ...flags);
  const stop = () => {
    runner.child.kill();
    return runner.ended;
  };
  onTestFinished(async () => void (await stop()));
  let notes = "";
  runner.child.stderr?.on("data", (chunk) => {
    notes += chunk;
  });
  await expect.poll(() => notes, { timeout: 30_000 }).toContain("Serving");
  return { ...runner, stop };
}

export const eventually = <Value>(look: () => Value) => expect.poll(look, { timeout: 30_000, interval: 100 });
