// The project that the soak runs: each kind of skill, and beside it a duplicate that fails.
import { join } from "node:path";
import { authFor } from "./issuer.js";
import { REPO, scratchProject } from "./support.js";

const skill = (name, fields) => ({ name, description: name, parameters: { type: "object" }, ...fields });
const code = (name, entry, fields) => skill(name, { entry, ...fields });
const numbered = { type: "object", properties: { n: { type: "integer" } } };
const query = (name, connection, text, fields) =>
  skill(name, { parameters: numbered, sql: { connection, query: text, result: "{{rows[0]}}" }, ...fields });

const ENDLESS = "with recursive t(n) as (select 1 union all select n + 1 from t) select max(n) from t";
const STALL_OR_DROP =
  "select case when {{args.n}} % 2 = 0 then pg_sleep(60)::text else pg_terminate_backend(pg_backend_pid())::text end";
const BRIEF = { timeoutMs: 200 };

const handlers = (round) => `export const round = () => ${round};
export const echo = (args: object) => args;
export const slow = (args: { ms?: number }) => new Promise((done) => setTimeout(done, args.ms ?? 1000, args));
export const large = () => "x".repeat(1e6);
export function bad({ n }: { n: number }) { if (n % 2) process.exit(1); while (true); }`;

const hooks = (round) => `// ${round}
export const pass = (_, next) => next();
export const bad = ({ args }) => (args.n % 2 ? Promise.reject(new Error("Broken")) : new Promise(() => {}));`;

const SERVER = `import { createRequire } from "node:module";
const require = createRequire(${JSON.stringify(join(REPO, "package.json"))});
const { McpServer } = require("@modelcontextprotocol/server");
const { z } = require("zod");
require("@modelcontextprotocol/server/stdio").serveStdio(() => {
  const server = new McpServer({ name: "soak", version: "1" });
  const inputSchema = z.object({ n: z.number() });
  server.registerTool("echo", { inputSchema }, (args) => ({ content: [], structuredContent: args }));
  server.registerTool("fail", { inputSchema }, ({ n }) => (n % 2 ? process.exit(1) : new Promise(() => {})));
  return server;
});`;

export function soakProject(issuerUrl, postgresUrl, more) {
  const server = { command: process.execPath, args: ["server.mjs"] };
  const manifest = (round) => ({
    include: ["skill-dispatcher/registry/code.json"],
    auth: authFor(issuerUrl),
    connections: { postgres: { sql: postgresUrl }, sqlite: { sql: "sqlite:shop.db" }, ...more.connections },
    triggers: more.triggers,
    mcpServers: { mounted: server, bad_mounted: server },
    hooks: [{ entry: "hooks.mjs:pass" }, { entry: "hooks.mjs:bad", skills: ["bad_hook"] }],
    overrides: { bad_mounted_fail: BRIEF, run_code: { config: { cpuMs: 500, memoryMb: 32 } } },
    skills: [
      code("inline", "a.ts:echo", { description: `Round ${round}` }),
      code("worker", "a.ts:echo", { isolation: "worker" }),
      code("python", "a.py:echo"),
      code("round", "a.ts:round"),
      code("slow", "a.ts:slow"),
      code("task", "a.ts:slow", { timeoutMs: 60_000 }),
      code("large", "a.ts:large"),
      query("postgres", "postgres", "select cast({{args.n}} as integer) as n"),
      query("sqlite", "sqlite", "select {{args.n}} as n"),
      code("bad_worker", "a.ts:bad", { isolation: "worker", ...BRIEF }),
      code("bad_python", "b.py:bad", BRIEF),
      code("bad_hook", "a.ts:echo", BRIEF),
      query("bad_postgres", "postgres", STALL_OR_DROP, BRIEF),
      query("bad_sqlite", "sqlite", ENDLESS, BRIEF),
      ...more.skills,
    ],
  });
  const place = scratchProject(manifest(0), {
    "a.ts": handlers(0),
    "a.py": "def echo(**args):\n    return args\n",
    "b.py": "import os, time\ndef bad(n):\n    os._exit(1) if n % 2 else time.sleep(60)\n",
    "hooks.mjs": hooks(0),
    "server.mjs": SERVER,
    "shop.db": "",
  });
  return {
    ...place,
    editManifest: (round) => place.save(manifest(round)),
    editCode(round) {
      place.write("a.ts", handlers(round));
      place.write("hooks.mjs", hooks(round));
    },
  };
}
