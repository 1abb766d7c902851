import { globSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { defineConfig } from "vitest/config";

// Wrangler, Miniflare and the command are megabytes of JavaScript, which the tests start again and again.
process.env.NODE_COMPILE_CACHE ??= join(import.meta.dirname, "node_modules/.cache/node");

const unitTests = ["test/layout.test.ts", "test/core/**/*.test.ts", "test/discovery/**/*.test.ts"];
// Files share a process and its modules, except those that replace a module.
const mockingTests = globSync("test/**/*.test.ts", { cwd: import.meta.dirname }).filter((file) =>
  readFileSync(join(import.meta.dirname, file), "utf8").includes("vi.mock("),
);

const common = {
  setupFiles: ["test/support/seed.ts"],
  testTimeout: 60_000,
  hookTimeout: 120_000,
  isolate: false,
  fsModuleCache: true,
  // Large replies would otherwise start one collection after another.
  execArgv: ["--initial-old-space-size=512", "--min-semi-space-size=16"],
};

// Some tests import the app in Node, to list its routes or to call one. These modules load only in workerd.
const WORKERD_ONLY = /\.wasm$|^@cloudflare\/workers-oauth-provider$/;
const withoutWorkerd = {
  name: "without-workerd",
  enforce: "pre",
  resolveId: (id) => (WORKERD_ONLY.test(id) ? "\0workerd-only" : null),
  load: (id) => (id === "\0workerd-only" ? "export default {}" : null),
};

export default defineConfig({
  test: {
    // One more than the cores, since many tests wait for a timer or for a process to start.
    maxWorkers: availableParallelism() + 1,
    projects: [
      { test: { ...common, name: "unit", include: unitTests, exclude: mockingTests } },
      { test: { ...common, name: "mocking", include: mockingTests, isolate: true } },
      {
        plugins: [withoutWorkerd],
        test: {
          ...common,
          name: "service",
          include: ["test/**/*.test.ts"],
          exclude: [...unitTests, ...mockingTests],
          globalSetup: ["test/support/global-setup.ts"],
        },
      },
    ],
  },
});
