import { createRequire } from "node:module";
import { defineConfig } from "vitest/config";

export default defineConfig({
  // Without the alias graphql loads twice, as ESM and as CommonJS, and refuses its twin's schema.
  resolve: { alias: [{ find: /^graphql$/, replacement: createRequire(import.meta.url).resolve("graphql") }] },
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/global-setup.ts",
    // By default one core is left free, which on two cores is half the machine.
    maxWorkers: "100%",
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
