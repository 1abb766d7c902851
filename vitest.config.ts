import { defineConfig } from "vitest/config";

const unitTests = ["test/layout.test.ts", "test/core/**/*.test.ts", "test/discovery/**/*.test.ts"];
const common = { setupFiles: ["test/support/seed.ts"], testTimeout: 60_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    projects: [
      { test: { ...common, name: "unit", include: unitTests } },
      {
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
