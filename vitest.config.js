import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

/** With no earlier timings, Vitest starts the largest files first. A small file that runs a shared suite is slow too. */
class SuitesFirst extends BaseSequencer {
  async sort(files) {
    const runsSuite = ({ moduleId }) => /^\w+Suite\(/m.test(readFileSync(moduleId, "utf8"));
    return (await super.sort(files)).sort((a, b) => runsSuite(b) - runsSuite(a));
  }
}

const common = {
  setupFiles: ["test/support/coverage.ts"],
  // The built package and users' skill files must be loaded by Node itself, as they are in real use.
  server: { deps: { external: [/\/dist\//] } },
  testTimeout: 60_000,
  hookTimeout: 60_000,
};

const basic = {
  name: "basic",
  include: ["test/**/*.test.ts"],
  exclude: ["test/**/*.full.test.ts"],
  // Loading and warming up the code takes longer than most files' tests, so a worker runs one file after another.
  isolate: false,
  // One more than there are cores, since many tests wait. Each further one only adds its warm-up.
  maxWorkers: Math.min(availableParallelism() + 1, 4),
  // Nothing here leaves the machine, and Node 20 would parse these certificates at every start.
  env: { NODE_EXTRA_CA_CERTS: "" },
};

// These need more than Node, such as Python, a database server or a browser, or are slow by nature.
const full = { name: "full", include: ["test/**/*.full.test.ts"], maxWorkers: 2, sequence: { groupOrder: 1 } };

export default defineConfig({
  test: {
    sequence: { sequencer: SuitesFirst },
    projects: [basic, full].map((project) => ({ test: { ...common, ...project } })),
  },
});
