import { execFile } from "node:child_process";
import { mkdir, mkdtempDisposable, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify, stripVTControlCharacters } from "node:util";
import { packageRoot } from "../paths.ts";

const WRANGLER = join(packageRoot, "node_modules/wrangler/bin/wrangler.js");

/** Gives what the command printed. If it fails, the error starts with `headline`. */
export async function runWrangler(
  projectDir: string,
  args: string[],
  headline: string,
  variables: object = {},
): Promise<string> {
  // Wrangler writes NODE_ENV into the bundle, which must not depend on who builds it.
  const env = { ...process.env, NODE_ENV: "production", WRANGLER_HIDE_BANNER: "true", ...variables };
  try {
    return (await promisify(execFile)(process.execPath, [WRANGLER, ...args], { cwd: projectDir, env })).stdout;
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string };
    throw new Error(`${headline}\n${stripVTControlCharacters(stderr || message)}`);
  }
}

/** Runs `wrangler deploy --dry-run`, with every call to the outside switched off. */
export async function wranglerDryRun(projectDir: string, outDir: string): Promise<void> {
  await using folder = await mkdtempDisposable(join(tmpdir(), "patchdiff-wrangler-"));
  const scratch = folder.path;
  // No setting stops the update check that follows an error. A fresh cached answer does.
  await mkdir(join(scratch, "update-check"));
  const answer = JSON.stringify({ latest: "0.0.0", lastUpdate: Date.now() });
  await writeFile(join(scratch, "update-check/wrangler-latest.json"), answer);
  const offline = {
    TMPDIR: scratch,
    TEMP: scratch,
    XDG_CONFIG_HOME: scratch,
    WRANGLER_LOG_PATH: scratch,
    WRANGLER_SEND_METRICS: "false",
    WRANGLER_SEND_ERROR_REPORTS: "false",
    WRANGLER_NO_SKILLS_UPDATE_PROMPTS: "true",
    CLOUDFLARE_CF_FETCH_ENABLED: "false",
  };
  await runWrangler(projectDir, ["deploy", "--dry-run", "--outdir", outDir], "The Worker did not build.", offline);
}
