import { defineConfig } from "vitest/config";

const common = {
  setupFiles: ["test/support/coverage.ts"],
  // The built package and users' skill files must be loaded by Node itself, as they are in real use.
  server: { deps: { external: [/\/dist\//] } },
  testTimeout: 30_000,
  hookTimeout: 60_000,
};

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { ...common, name: "basic", include: ["test/**/*.test.ts"], exclude: ["test/**/*.full.test.ts"] } },
      // These need more than Node: Python, a database server or a browser.
      { test: { ...common, name: "full", include: ["test/**/*.full.test.ts"] } },
    ],
  },
});
