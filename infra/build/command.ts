import { build } from "esbuild";
import manifest from "../../package.json" with { type: "json" };
import { packageRoot } from "../paths.ts";

/** Every command loads these, and as separate modules they would take most of its start. */
const INLINED = ["commander", "diff", "ignore", "p-retry", "parse-duration", "zod"];

/** Builds the command into `dist`, one folder below a package's root as paths.ts is, and beside workerd's host. */
export async function buildCommand(dist: string): Promise<void> {
  const packages = Object.keys({ ...manifest.dependencies, ...manifest.devDependencies });
  await build({
    absWorkingDir: packageRoot,
    entryPoints: { main: "src/cli/main.ts", "workerd-host": "infra/local/workerd-host.ts" },
    outdir: dist,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node24",
    external: ["*/build/bundle.ts", ...packages.filter((name) => !INLINED.includes(name))],
  });
}
