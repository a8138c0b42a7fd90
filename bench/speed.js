// Compares us with peers, in interleaved rounds, with the server on one core and the load on another. Needs Linux and wrk.
// Usage: npm run bench [-- <pattern of the rows to run>]. ROUNDS and ROUND_SECONDS set the length. BASELINE names another
// built checkout, and adds the rows that compare with it.

import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { accountPair } from "./accounts.js";
import { authFor, issuerDocument, tokenFor } from "./issuer.js";
import { runJobs } from "./job-clients.js";
import { toolboxPair } from "./peers/toolbox.js";
import { median, newPostgresUrl, REPO, scratchProject, statusOf } from "./support.js";
import { compareWaiting } from "./waiting.js";

const [ROUNDS, SECONDS] = [Number(process.env.ROUNDS ?? 15), Number(process.env.ROUND_SECONDS ?? 1)];
const WARM_UP_SECONDS = 5;
const PEERS = join(REPO, "bench/peers");
const wanted = new RegExp(process.argv[2] ?? "", "i");

const parameters = {
  type: "object",
  properties: { a: { type: "number" }, b: { type: "number" } },
  required: ["a", "b"],
};
function project(count, fields = {}, manifest = {}, files = {}) {
  const skills = Array.from({ length: count }, (_, index) => ({
    name: index === count - 1 ? "add" : `add_${index}`,
    description: `Add two numbers, in the ${index}th way`,
    entry: "add.mjs",
    parameters: { ...parameters, title: `Add ${index}` },
    ...fields,
  }));
  const source = "export const run = ({ a, b }) => ({ sum: a + b });";
  const hook = "export const run = (_, next) => next();";
  return scratchProject({ skills, ...manifest }, { "add.mjs": source, "add.ts": source, "hook.mjs": hook, ...files });
}

const issuer = createServer((_, response) => response.end(JSON.stringify(issuerDocument(issuerUrl))));
await once(issuer.listen(0, "127.0.0.1"), "listening");
const issuerUrl = `http://127.0.0.1:${issuer.address().port}`;
const BEARERS = { token: tokenFor(issuerUrl, "mei"), key: "a-key-of-the-usual-length-0123456789" };
Object.assign(BEARERS, { account: BEARERS.key, credential: BEARERS.key });
const signedIn = project(10, {}, { auth: authFor(issuerUrl) }, { ".env": `SKILLS_API_KEY=${BEARERS.key}` });

const ours =
  ({ registry }, checkout = REPO) =>
  (port) => [process.execPath, join(checkout, "dist/cli.js"), "serve", "--registry", registry, "--port", port];
const peer =
  (file, ...args) =>
  (port) => [process.execPath, join(PEERS, file), port, ...args];
const [one, ten, many] = [project(1), project(10), project(10_000)];
const log = join(one.root, "peer.log");
function withSteps(count, fields = {}) {
  const step = { skill: "add_0", args: { a: "{{args.a}}", b: "{{args.b}}" }, ...fields };
  const steps = Array.from({ length: count }, (_, index) => ({ id: `step_${index}`, ...step }));
  return scratchProject(
    [
      { name: "add_0", description: "Add", entry: "add.mjs", parameters },
      { name: "add", description: "Add again and again", parameters, steps },
    ],
    { "add.mjs": "export const run = ({ a, b }) => ({ sum: a + b });" },
  );
}

const adder = { command: process.execPath, args: [join(PEERS, "stdio-server.js")], prefix: "" };
const mounting = scratchProject({ skills: [], mcpServers: { adder } });

let upstream;
/** Started on first use, and so on the load's core. */
async function upstreamUrl(path) {
  upstream ??= (async () => {
    const child = spawn(process.execPath, [join(PEERS, "http-server.js")]);
    running.add(child);
    return Number(await once(child.stdout, "data"));
  })();
  return `http://127.0.0.1:${await upstream}${path}`;
}
const mountedAt = (path) => async (port) =>
  ours(scratchProject({ mcpServers: { adder: { url: await upstreamUrl(path), prefix: "" } } }))(port);
const httpSkill = (checkout) => async (port) => {
  const http = { method: "POST", url: await upstreamUrl("/add"), body: { a: "{{args.a}}", b: "{{args.b}}" } };
  return ours(scratchProject([{ name: "add", description: "Add", parameters, http }]), checkout)(port);
};

function fastMcp(file, ...args) {
  const venv = join(PEERS, ".venv");
  if (!existsSync(venv))
    execFileSync("sh", ["-c", 'python3 -m venv "$0" && "$0/bin/pip" install fastmcp==4.2.10 uvloop httptools', venv]);
  return [join(venv, "bin/python"), join(PEERS, file), ...args];
}

let backends;
const withBackends = () => {
  backends ??= toolboxPair();
  return backends;
};
let accounts;
const withAccounts = () => {
  accounts ??= accountPair(parameters, BEARERS.key);
  return accounts;
};
const installPeers = () => execFileSync("npm", ["install", "--prefix", PEERS]);

const onPostgres = (checkout) => async (port) =>
  ours(project(10, {}, {}, { ".env": `SKILLS_DATABASE_URL=${await newPostgresUrl()}` }), checkout)(port);

const SERVERS = {
  postgres: onPostgres(REPO),
  baselinePostgres: onPostgres(process.env.BASELINE),
  mcpGo(port) {
    const cwd = join(PEERS, "mcp-go");
    if (!existsSync(join(cwd, "server"))) execFileSync("go", ["build", "-mod=mod", "-o", "server"], { cwd });
    return [join(cwd, "server"), port];
  },
  steps: ours(withSteps(2)),
  workflow: ours(withSteps(10, { undo: { skill: "add_0", args: { a: "{{result.sum}}", b: 0 } } })),
  mounted: ours(mounting),
  direct: peer("stdio-client.js"),
  connected: async (port) => ours((await withBackends()).project)(port),
  async toolbox(port) {
    if (!existsSync(join(PEERS, "node_modules/@toolbox-sdk"))) installPeers();
    return (await withBackends()).command(port);
  },
  one: ours(one),
  typescript: ours(project(1, { entry: "add.ts" })),
  ten: ours(ten),
  many: ours(many),
  worker: ours(project(10, { isolation: "worker" })),
  hooked: ours(project(10, {}, { hooks: [{ entry: "hook.mjs" }] })),
  token: ours(signedIn),
  key: ours(signedIn),
  account: async (port) => ours((await withAccounts()).own)(port),
  credential: async (port) => ours((await withAccounts()).shared)(port),
  baseline: ours(project(10), process.env.BASELINE),
  route: peer("fastify.js", log),
  lister: peer("fastify.js", log, many.registry),
  sdkSession: peer("sdk.js", "session"),
  sdk: peer("sdk.js", "stateless"),
  fastmcp(port) {
    if (!existsSync(join(PEERS, "node_modules"))) installPeers();
    return peer("fastmcp.js")(port);
  },
  python: (port) => fastMcp("fastmcp_server.py", port),
  proxy: async (port) => fastMcp("fastmcp_proxy.py", port, await upstreamUrl("/2025")),
  mounted2025: mountedAt("/2025"),
  mounted2026: mountedAt("/2026"),
  http: httpSkill(REPO),
  baselineHttp: httpSkill(process.env.BASELINE),
};

const JSON_BODY = { "content-type": "application/json", accept: "application/json, text/event-stream" };
const rpc = (method, params) => JSON.stringify({ jsonrpc: "2.0", id: 1_000_000_000, method, params });
const call = { name: "add", arguments: { a: 40_000, b: 2 } };
const _meta = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};
const WORK = {
  rest: { path: "/skills/add", headers: JSON_BODY, body: JSON.stringify(call.arguments), expected: '"sum":40002' },
  // The last skill, by text whose first character is rare. Otherwise the search, and not the server, sets the pace.
  list: { path: "/skills", headers: {}, body: "", expected: "9999th way", connections: 4 },
  2025: {
    path: "/mcp",
    headers: { ...JSON_BODY, "mcp-protocol-version": "2025-11-25" },
    body: rpc("tools/call", call),
    expected: "40002",
  },
  2026: {
    path: "/mcp",
    headers: { ...JSON_BODY, "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "add" },
    body: rpc("tools/call", { ...call, _meta }),
    expected: "40002",
  },
};

WORK.alone = { ...WORK.rest, connections: 1 };
for (const name of ["http", "sql"])
  WORK[name] = { ...WORK[2025], body: rpc("tools/call", { name, arguments: { id: 7 } }) };

/** The workload, our server, and the one it is compared with. */
const ROWS = {
  "REST call / hand-written route": ["rest", "ten", "route"],
  "REST call with one connection / hand-written route": ["alone", "ten", "route"],
  "MCP 2025 / SDK with a session": ["2025", "ten", "sdkSession"],
  "MCP 2025 / SDK, stateless": ["2025", "ten", "sdk"],
  "MCP 2025 / fastmcp (npm)": ["2025", "ten", "fastmcp"],
  "MCP 2025 / FastMCP (Python)": ["2025", "ten", "python"],
  "MCP 2025 / mcp-go": ["2025", "ten", "mcpGo"],
  "MCP 2026 / SDK": ["2026", "ten", "sdk"],
  "An http skill over MCP / Toolbox": ["http", "connected", "toolbox"],
  "A sql lookup over MCP / Toolbox": ["sql", "connected", "toolbox"],
  "A mounted tool over REST / the official client directly": ["rest", "mounted", "direct"],
  "A mounted tool over MCP / the official client directly": ["2026", "mounted", "direct"],
  "A tool of a mounted 2025 HTTP server / an http skill": ["2025", "mounted2025", "http"],
  "A tool of a mounted 2026 HTTP server / an http skill": ["2026", "mounted2026", "http"],
  "A tool of a mounted 2025 HTTP server / FastMCP's proxy": ["2025", "mounted2025", "proxy"],
  "Two steps / one call": ["rest", "steps", "ten"],
  "A durable workflow of ten steps / a single job": ["jobs", "workflow", "ten"],
  "Call among 10,000 / among 10": ["rest", "many", "ten"],
  "List of 10,000 / serialised each time": ["list", "many", "lister"],
  "Worker / inline": ["rest", "worker", "ten"],
  "One pass-through hook / none": ["rest", "hooked", "ten"],
  "A token that was seen / a key": ["rest", "token", "key"],
  "A connected account / a shared credential": ["rest", "account", "credential"],
  ...(process.env.BASELINE && {
    "Jobs on SQLite / baseline": ["jobs", "ten", "baseline"],
    "Jobs on PostgreSQL / baseline": ["jobs", "postgres", "baselinePostgres"],
    "REST call / baseline": ["rest", "ten", "baseline"],
    "MCP 2025 / baseline": ["2025", "ten", "baseline"],
    "MCP 2026 / baseline": ["2026", "ten", "baseline"],
    "An http skill / baseline": ["rest", "http", "baselineHttp"],
    "REST call with a hook / baseline": ["rest", "hooked", "baseline"],
    "MCP 2026 with a hook / baseline": ["2026", "hooked", "baseline"],
  }),
  "Start, 10,000 skills / 1 skill": ["start", "many", "one"],
  "Start, 1 skill / hand-written route": ["start", "one", "route"],
  "Start, 1 TypeScript skill / hand-written route": ["start", "typescript", "route"],
};

const running = new Set();
process.on("exit", () => running.forEach((child) => void child.kill("SIGKILL")));

async function start(name) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await new Promise((done) => probe.close(done));
  const argv = await SERVERS[name](`${port}`);
  const began = performance.now();
  // Variables such as NODE_EXTRA_CA_CERTS slow every start alike, which would flatter the ratios.
  const child = spawn("taskset", ["-c", "0", ...argv], {
    stdio: "ignore",
    env: { PATH: process.env.PATH, HOME: process.env.HOME, FASTMCP_CHECK_FOR_UPDATES: "off" },
  });
  running.add(child);
  const listens = () =>
    new Promise((done) =>
      connect(port, "127.0.0.1", function () {
        done(this.destroy());
      }).on("error", () => done(false)),
    );
  while (!(await listens())) {
    if (performance.now() - began > 30_000) throw new Error(`${name} did not start.`);
    await sleep(2);
  }
  const headers = BEARERS[name] && { authorization: `Bearer ${BEARERS[name]}` };
  return { name, child, began, headers, url: `http://127.0.0.1:${port}` };
}

async function stop({ child }) {
  child.kill("SIGKILL");
  await once(child, "exit");
  running.delete(child);
}

async function startToFirstAnswer(name) {
  const { child, began, url } = await start(name);
  const { path, headers, body, expected } = WORK.rest;
  if (!(await (await fetch(url + path, { method: "POST", headers, body })).text()).includes(expected))
    throw new Error(`${name} answered wrongly.`);
  const ms = performance.now() - began;
  const mb = statusOf(child, "VmHWM");
  await stop({ child });
  return { ms, mb };
}

async function openSession({ url }) {
  const post = (body, headers) =>
    fetch(`${url}/mcp`, { method: "POST", headers: { ...WORK[2025].headers, ...headers }, body });
  const id = (
    await post(
      rpc("initialize", {
        protocolVersion: "2025-11-25",
        capabilities: {},
        clientInfo: { name: "bench", version: "1" },
      }),
    )
  ).headers.get("mcp-session-id");
  const headers = id ? { "mcp-session-id": id } : {};
  await post('{"jsonrpc":"2.0","method":"notifications/initialized"}', headers);
  return headers;
}

async function wrk(server, work, seconds) {
  const { path, headers, body, expected, connections = 32 } = WORK[work];
  if (headers === WORK[2025].headers) server.headers ??= await openSession(server);
  const flags = Object.entries({ ...headers, ...server.headers }).flatMap(([name, value]) => [
    "-H",
    `${name}: ${value}`,
  ]);
  const { stdout: output } = await promisify(execFile)("wrk", [
    "-t1",
    `-c${connections}`,
    `-d${seconds}s`,
    ...flags,
    "-s",
    join(REPO, "bench/load.lua"),
    server.url + path,
    "--",
    body,
    expected,
  ]);
  return JSON.parse(`${output}`.trim().split("\n").at(-1));
}

async function measure(server, work, seconds) {
  if (work === "jobs") return runJobs(server.url, seconds);
  if (server.name === "direct") return (await fetch(`${server.url}/${seconds}`)).json();
  return wrk(server, work, seconds);
}

async function load(server, work, seconds) {
  const result = await measure(server, work, seconds);
  if (result.failed > 0) throw new Error(`${result.failed} wrong answers to ${work} at ${server.url}.`);
  // Requests that wrk left behind must not take the next server's time.
  await sleep(150);
  return result;
}

/**
 * Each row has fresh servers of its own, which take turns. One that stood idle for longer than the other would be
 * measured cold: V8 then shrinks its heap and drops its optimised code.
 */
async function alternate(work, names) {
  const servers = [];
  if (work !== "start") for (const name of names) servers.push(await start(name));
  const results = [[], []];
  // The first round only warms up.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const side of round % 2 ? [0, 1] : [1, 0]) {
      const seconds = round === 0 ? WARM_UP_SECONDS : SECONDS;
      const result = await (work === "start" ? startToFirstAnswer(names[side]) : load(servers[side], work, seconds));
      if (round > 0) results[side].push(result);
    }
  }
  await Promise.all(servers.map(stop));
  return results;
}

// These come first, since they are not held to one core.
for (const database of ["SQLite", "PostgreSQL"]) {
  const label = `100,000 waiting workflows on ${database} / none`;
  if (wanted.test(label))
    console.log(`| ${[label, ...(await compareWaiting(database === "PostgreSQL"))].join(" | ")} |`);
}

execFileSync("taskset", ["-apc", "1", `${process.pid}`]);
for (const [label, [work, ...names]] of Object.entries(ROWS).filter(([label]) => wanted.test(label))) {
  const [us, them] = await alternate(work, names);
  const ratios = us.map((result, round) =>
    work === "start" ? result.ms / them[round].ms : result.rate / them[round].rate,
  );
  const of = (results, field, digits = 0) => median(results.map((result) => result[field])).toFixed(digits);
  const show = (results) =>
    work === "start"
      ? `${of(results, "ms")} ms, ${of(results, "mb")} MB`
      : `${of(results, "rate")}/s, p99 ${of(results, "p99", 1)} ms`;
  console.log(
    `| ${label} | ${median(ratios).toFixed(2)} (${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)}) | ${show(us)} | ${show(them)} |`,
  );
}
process.exit();
