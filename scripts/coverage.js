// Runs the tests, and reports which lines of src/ ran. The tests use the built package, much of it in child processes,
// so the counts come from V8 in each process and are mapped back to the source.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { CoverageReport } from "monocart-coverage-reports";

const folder = mkdtempSync(join(tmpdir(), "skills-coverage-"));
const env = { ...process.env, NODE_V8_COVERAGE: folder };
const args = ["node_modules/vitest/vitest.mjs", "run", "--project", "basic", ...process.argv.slice(2)];
process.exitCode = spawnSync(process.execPath, args, { env, stdio: "inherit" }).status ?? 1;

const dist = pathToFileURL("dist/").href;
const read = (url) => readFileSync(new URL(url), "utf8");

function scriptsIn(name) {
  const text = readFileSync(join(folder, name), "utf8");
  // A test may kill a process while it writes.
  const scripts = text.trimEnd().endsWith("}") ? JSON.parse(text).result : [];
  const built = scripts
    .filter(({ url }) => url.startsWith(dist) && url.endsWith(".js"))
    .map((script) => ({ ...script, source: read(script.url), sourceMap: JSON.parse(read(`${script.url}.map`)) }));
  // A loader such as tsx rewrites the files, and its offsets would spoil everyone's.
  return built.filter(({ functions: [whole], source }) => whole.ranges[0].endOffset === source.length);
}

const report = new CoverageReport({
  outputDir: "coverage",
  reports: ["v8", ["console-details", { metrics: ["lines", "branches"], skipPercent: 100, maxCols: 100 }]],
  sourceFilter: (path) => path.startsWith("src/"),
  logging: "error",
});
for (const name of readdirSync(folder)) {
  const scripts = scriptsIn(name);
  if (scripts.length > 0) await report.add(scripts);
}
await report.generate();
rmSync(folder, { recursive: true });
