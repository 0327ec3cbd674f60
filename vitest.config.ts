import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { defineConfig, type TestProjectInlineConfiguration } from "vitest/config";

const require = createRequire(import.meta.url);
const root = import.meta.dirname;

const testFiles = readdirSync(join(root, "test"), { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".test.ts"))
  .map((path) => `test/${path.replaceAll("\\", "/")}`);

/** These need a process of their own: they count on sandboxes that have not started yet, or they replace modules. */
const isolated = [
  "test/adapters/sandbox/*.test.ts",
  "test/nodes/data/code.test.ts",
  ...testFiles.filter((path) => /\bvi\.(mock|doMock|resetModules)\(/.test(readFileSync(join(root, path), "utf8"))),
];
const cluster = ["test/cluster/**/*.test.ts"];

function project(test: TestProjectInlineConfiguration["test"]): TestProjectInlineConfiguration {
  return {
    resolve: {
      alias: [
        // Without the alias graphql loads twice, as ESM and as CommonJS, and refuses its twin's schema.
        { find: /^graphql$/, replacement: require.resolve("graphql") },
        { find: /^uuid$/, replacement: join(root, "test/support/uuid.ts") },
      ],
    },
    test: {
      setupFiles: "test/support/each-file.ts",
      // Loading the product anew for each file would take longer than most files' tests.
      isolate: false,
      // The spare worker has a core while another waits.
      maxWorkers: availableParallelism() + 1,
      testTimeout: 60_000,
      hookTimeout: 60_000,
      ...test,
    },
  };
}

export default defineConfig({
  test: {
    globalSetup: "test/support/global-setup.ts",
    projects: [
      project({ name: "isolated", include: isolated, isolate: true }),
      project({ name: "shared", include: ["test/**/*.test.ts"], exclude: [...isolated, ...cluster] }),
      // Afterwards, and with no spare worker: an instance that is kept from a core for too long is taken for dead.
      project({
        name: "cluster",
        include: cluster,
        exclude: isolated,
        maxWorkers: "100%",
        sequence: { groupOrder: 1 },
      }),
    ],
  },
});
