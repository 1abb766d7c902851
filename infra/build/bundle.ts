import { createHash } from "node:crypto";
import { existsSync, globSync, readFileSync, statSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "smol-toml";
import { CONFIG_FILE, MAIN_MODULE } from "../local/bundle.ts";
import { packageRoot } from "../paths.ts";
import { wranglerDryRun } from "./wrangler.ts";

const INPUTS = ["src/**", "infra/build/*", "wrangler.toml", "tsconfig.json", "package.json", "package-lock.json"];
/** The command runs in Node, and the Worker imports nothing from it. */
const NOT_INPUTS = ["src/cli/**"];
const KEEP_UNUSED_MS = 60 * 60_000;

/**
 * Gives the folder of the bundle that `wrangler deploy` would upload, building it if the sources are new.
 * A folder is named for its sources and appears whole, so any number of builds may run at once.
 */
export async function buildBundle(projectDir: string = packageRoot): Promise<string> {
  const bundlesDir = join(projectDir, ".wrangler/bundles");
  const sources = hashSources(projectDir);
  const bundleDir = join(bundlesDir, sources);
  if (existsSync(bundleDir)) {
    await utimes(bundleDir, new Date(), new Date());
    return bundleDir;
  }

  await mkdir(bundlesDir, { recursive: true });
  await pruneUnused(bundlesDir);
  const draftDir = await mkdtemp(join(bundlesDir, "draft-"));
  await wranglerDryRun(projectDir, draftDir);
  for (const extra of ["README.md", `${MAIN_MODULE}.map`]) await rm(join(draftDir, extra), { force: true });
  const config = parse(readFileSync(join(projectDir, "wrangler.toml"), "utf8"));
  await writeFile(join(draftDir, CONFIG_FILE), JSON.stringify(config));

  // Sources saved during the build: the result serves this caller, but must not be found under the old hash.
  if (hashSources(projectDir) !== sources) return draftDir;
  try {
    await rename(draftDir, bundleDir);
  } catch (error) {
    if (!existsSync(bundleDir)) throw error;
    await rm(draftDir, { recursive: true });
  }
  return bundleDir;
}

function hashSources(projectDir: string): string {
  const hash = createHash("sha256");
  for (const name of globSync(INPUTS, { cwd: projectDir, exclude: NOT_INPUTS }).sort()) {
    const file = join(projectDir, name);
    if (statSync(file, { throwIfNoEntry: false })?.isFile()) hash.update(`\0${name}\0`).update(readFileSync(file));
  }
  return hash.digest("hex").slice(0, 16);
}

async function pruneUnused(bundlesDir: string): Promise<void> {
  for (const name of await readdir(bundlesDir)) {
    const directory = join(bundlesDir, name);
    const usedAt = statSync(directory, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - usedAt > KEEP_UNUSED_MS) await rm(directory, { recursive: true, force: true });
  }
}
