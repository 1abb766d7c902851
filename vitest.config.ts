import { join } from "node:path";
import { defineConfig } from "vitest/config";

// Wrangler, Miniflare and the command are megabytes of JavaScript, which the tests start again and again.
process.env.NODE_COMPILE_CACHE ??= join(import.meta.dirname, "node_modules/.cache/node");

const unitTests = ["test/layout.test.ts", "test/core/**/*.test.ts", "test/discovery/**/*.test.ts"];
const common = { setupFiles: ["test/support/seed.ts"], testTimeout: 60_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    projects: [
      { test: { ...common, name: "unit", include: unitTests, isolate: false } },
      {
        // Some tests import the app in Node, to list its routes or to call one. Grammars load only in workerd.
        plugins: [
          {
            name: "no-wasm",
            enforce: "pre",
            resolveId: (id) => (id.endsWith(".wasm") ? "\0wasm" : null),
            load: (id) => (id === "\0wasm" ? "export default {}" : null),
          },
        ],
        test: {
          ...common,
          name: "service",
          include: ["test/**/*.test.ts"],
          exclude: unitTests,
          globalSetup: ["test/support/global-setup.ts"],
        },
      },
    ],
  },
});
