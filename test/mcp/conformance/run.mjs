// Runs the scenarios of the official conformance suite that we pass. docs/reference/mcp.md names the others.
// Usage, on Node 22 or later: node run.mjs <the suite's command>
import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createDispatcher, createServer } from "skill-dispatcher";

const named = (prefix, names) => names.split(" ").map((name) => `${prefix}-${name}`);
const BOTH = [
  "tools-list",
  ...named("tools-call", "simple-text image audio embedded-resource mixed-content error with-progress"),
  ...named("resources", "list read-text read-binary templates-read"),
  ...named("prompts", "list get-simple get-with-args get-embedded-resource get-with-image"),
  "completion-complete",
  "json-schema-2020-12",
  "dns-rebinding-protection",
];
const SCENARIOS = {
  "2025-11-25": [...BOTH, "server-initialize", "ping"],
  "2026-07-28": [
    ...BOTH,
    "server-stateless",
    "server-sse-multiple-streams",
    "http-header-validation",
    "caching",
    "sep-2164-resource-not-found",
    ...named("input-required-result", "request-state multi-round missing-input-response result-type"),
    ...named("input-required-result", "unsupported-methods tampered-state validate-input"),
  ],
  extension: [
    ...named("sep-2640-skills", "directory enumeration manifest"),
    ...named("tasks", "lifecycle capability-negotiation wire-fields request-state-removal"),
    ...named("tasks", "request-headers dispatch-and-envelope"),
  ],
};
// No skill can require a capability of the client.
const NOT_APPLICABLE = [
  "server-stateless:sep-2575-server-rejects-undeclared-capability",
  "server-stateless:sep-2575-missing-capability-http-400",
];

const root = mkdtempSync(join(tmpdir(), "conformance-"));
cpSync(import.meta.dirname, root, { recursive: true });
writeFileSync(join(root, "baseline.yml"), JSON.stringify({ server: NOT_APPLICABLE }));
const env = { ...process.env, NODE: process.execPath, OTHER_SERVER: join(import.meta.dirname, "other-server.mjs") };
const skills = await createDispatcher({ registry: join(root, "skills.json"), env, log: () => {} });
await skills.ready();
const app = createServer(skills);
const url = `${await app.listen({ port: 0, host: "127.0.0.1" })}/mcp`;

for (const [revision, scenarios] of Object.entries(SCENARIOS)) {
  for (const scenario of scenarios) {
    const args = [
      process.argv[2],
      "server",
      "--url",
      url,
      "--scenario",
      scenario,
      ...(revision === "extension" ? [] : ["--spec-version", revision]),
      "--expected-failures",
      "baseline.yml",
    ];
    const [error, stdout] = await new Promise((done) =>
      execFile(process.execPath, args, { cwd: root }, (...outcome) => done(outcome)),
    );
    console.log(
      `${error ? "FAIL" : "ok  "} ${revision} ${scenario} ${/Passed: .*/.exec(stdout)}${error ? `\n${stdout}` : ""}`,
    );
    if (error) process.exitCode = 1;
  }
}
await Promise.all([app.close(), skills.close()]);
rmSync(root, { recursive: true });
