// Mixed load on loopback, with reloads, crashes, misbehaving clients, and a model and an issuer that fail. It fails if
// a healthy call does, if memory, handles, connections or children keep growing, or if SIGTERM loses a call or a log
// line.
// Needs Linux, Python and PostgreSQL. Usage: node bench/soak.js [minutes, 1 or more]
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { issuerDocument, tokenFor } from "./issuer.js";
import { HOOK_SECRET, processesOf, processRecords } from "./soak-processes.js";
import { soakProject } from "./soak-project.js";
import { soakUpstream } from "./soak-upstream.js";
import { median, newPostgresUrl, post, sharedPostgres, spawnService, statusOf } from "./support.js";

async function listening(answer) {
  const server = createServer(answer).listen(0, "127.0.0.1");
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

let isIssuerUp = true;
let droppedByIssuer = 0;
const issuer = await listening((_, response) => {
  if (isIssuerUp) return response.end(JSON.stringify(issuerDocument(issuer)));
  droppedByIssuer++;
  response.destroy();
});
const postgresUrl = await newPostgresUrl();
const upstream = soakUpstream();
const place = soakProject(issuer, postgresUrl, processRecords(await listening(upstream.answer)));
const { child, url } = await spawnService(place, {
  HOOK_SECRET,
  LLM_BASE_URL: await listening(() => {}),
  LLM_MODEL: "stalls",
  LLM_TIMEOUT_MS: "2000",
  SKILLS_LOG_FILE_BYTES: "500000000",
});
const seconds = Number(process.argv[2] ?? 30) * 60;
const endAt = performance.now() + seconds * 1000;

const bearer = (...token) => ({ authorization: `Bearer ${tokenFor(issuer, ...token)}` });
const tomorrow = Math.floor(Date.now() / 1000) + 86_400;
const userNamed = (name) => bearer(name, { org: name, exp: tomorrow });
const regular = userNamed("regular");
const call = (name, args, headers) =>
  post(`${url}/skills/${name}`, args, { ...regular, ...headers }).catch((error) => ({ error: `${error.cause}` }));

const answered = new Set();
const failures = [];
function expectEcho(label, n, { result, callId, error }) {
  if (result?.n !== n) failures.push([label, error]);
  else answered.add(callId);
}

const healthy = async (name, n, headers) => expectEcho(name, n, await call(name, { n }, headers));

async function job(n) {
  const { job: begun, error } = await call("inline", { n }, { prefer: "respond-async", "idempotency-key": `${n}` });
  const ended = begun && (await (await fetch(`${url}/jobs/${begun.id}?wait=20`, { headers: regular })).json()).job;
  expectEcho("job", n, { error, ...ended, callId: begun?.id });
}

async function mcp(method, params) {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": { extensions: { "io.modelcontextprotocol/tasks": {} } },
  };
  const headers = {
    "mcp-protocol-version": "2026-07-28",
    "mcp-method": method,
    "mcp-name": params.name ?? params.taskId,
  };
  const body = { jsonrpc: "2.0", id: 1, method, params: { ...params, _meta } };
  return (await post(`${url}/mcp`, body, { ...regular, ...headers, accept: "application/json" })).result;
}

/** Every third is cancelled, and is long enough for that on a busy machine. */
async function task(n) {
  const isCancelled = n % 3 === 0;
  const { taskId } = await mcp("tools/call", { name: "task", arguments: { n, ms: isCancelled ? 20_000 : 1000 } });
  if (isCancelled) await mcp("tasks/cancel", { taskId });
  let state;
  do state = await sleep(200).then(() => mcp("tasks/get", { taskId }));
  while (state.status === "working");
  if (isCancelled) assert.equal(state.status, "cancelled");
  else expectEcho("task", n, { result: state.result?.structuredContent, callId: taskId, error: state });
}

async function runCode(n) {
  const outcome = await call("run_code", { code: `return await skills.inline({ n: ${n} })` });
  expectEcho("run_code", n, { ...outcome, result: outcome.result?.result });
}

const BAD_CODE = ["while (true);", "const all = []; while (true) all.push(new Array(1e5).fill(1));"];
const FAULT = /^(TIMEOUT|INTERRUPTED|SKILL_(FAILED|ERROR|UNAVAILABLE))$/;
async function fails(name, args, { code = FAULT, headers } = {}) {
  const { error } = await call(name, args, headers);
  assert.match(`${error?.code}`, code, `${name} gave ${JSON.stringify(error)}`);
}

/** A key that it does not know sends the service to the issuer, which may be down. */
const BAD_TOKENS = [
  [bearer("late", { exp: 1 }), /^UNAUTHORIZED$/],
  [{ authorization: "Bearer not.a.token" }, /^UNAUTHORIZED$/],
  [bearer("stranger", { exp: tomorrow }, { kid: "unknown" }), /^(UNAUTHORIZED|ISSUER_UNAVAILABLE)$/],
].map(([headers, code]) => ({ headers, code }));

/** Makes an edit, and waits until it is served. */
const reloads = (edit, isLive) => async (round) => {
  edit(round);
  const deadline = performance.now() + 20_000;
  while (!(await isLive(round))) {
    assert.ok(performance.now() < deadline, `Round ${round} of ${edit.name} was not reloaded`);
    await sleep(100);
  }
};
const hasDescription = async (round) =>
  (await (await fetch(`${url}/skills/inline`, { headers: regular })).text()).includes(`"Round ${round}"`);
const hasCode = async (round) => (await call("round", {})).result === round;

function rude(request, ms, { length = 0, sent = "" } = {}) {
  const socket = connect(new URL(url).port, "127.0.0.1")
    .on("error", () => {})
    .pause();
  const headers = `Host: localhost\r\nAuthorization: ${regular.authorization}\r\nContent-Length: ${length}`;
  socket.write(`${request} HTTP/1.1\r\n${headers}\r\n\r\n${sent}`);
  setTimeout(() => socket.destroy(), ms);
}

const samples = [];
async function sample() {
  const sessions = "select 1 from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()";
  const connections = await (await sharedPostgres()).query(postgresUrl, sessions);
  const children = readdirSync(`/proc/${child.pid}/task`).flatMap((task) => {
    try {
      return readFileSync(`/proc/${child.pid}/task/${task}/children`, "utf8").match(/\d+/g) ?? [];
    } catch {
      return [];
    }
  });
  samples.push({
    mb: Math.round(statusOf(child, "VmRSS")),
    handles: readdirSync(`/proc/${child.pid}/fd`).length,
    connections: connections.length,
    children: children.length,
  });
}

async function every(ms, act) {
  for (let round = 1; performance.now() < endAt; round++) await Promise.all([act(round), sleep(ms)]);
}

const processes = processesOf({ url, upstream, userNamed, call, expectEcho, rude });
await healthy("inline", 0);
await processes.prepare();
await Promise.all([
  ...processes.lanes.map(([ms, act]) => every(ms, act)),
  ...["inline", "worker", "python", "postgres", "sqlite", "mounted_echo"].map((name) =>
    every(20, (n) => healthy(name, n)),
  ),
  every(20, (n) => healthy("inline", n, bearer(`user ${n}`))),
  every(200, job),
  every(200, task),
  every(200, runCode),
  ...["bad_worker", "bad_python", "bad_hook", "bad_postgres", "bad_sqlite", "bad_mounted_fail"].map((name) =>
    every(3000, (n) => fails(name, { n })),
  ),
  every(3000, (n) => fails("run_code", { code: BAD_CODE[n % 2] })),
  every(500, (n) => fails("inline", {}, BAD_TOKENS[n % 3])),
  every(30_000, (round) => {
    isIssuerUp = round % 2 === 1;
  }),
  every(2000, async () =>
    assert.equal((await post(`${url}/chat`, { message: "hi" }, regular)).error.code, "LLM_ERROR"),
  ),
  every(250, () => rude("POST /skills/slow", 50)),
  every(1000, () => ["POST /skills/large", "GET /events"].map((request) => rude(request, 10_000))),
  every(2000, reloads(place.editManifest, hasDescription)),
  every(10_000, reloads(place.editCode, hasCode)),
  every(2000, sample),
]);

const last = Array.from({ length: 50 }, (_, n) => healthy("slow", n));
await sleep(500);
child.kill("SIGTERM");
const [[exitCode]] = await Promise.all([once(child, "exit"), ...last]);

const logs = join(place.root, ".data/logs");
const logged = new Set(
  readdirSync(logs)
    .flatMap((name) => readFileSync(join(logs, name), "utf8").trim().split("\n"))
    .map((line) => JSON.parse(line).id),
);
const unlogged = [...answered].filter((id) => !logged.has(id)).length;
const fifths = [0, 1, 2, 3, 4].map((fifth) => {
  const part = samples.slice((fifth * samples.length) / 5, ((fifth + 1) * samples.length) / 5);
  return Object.fromEntries(
    ["mb", "handles", "connections", "children"].map((field) => [field, median(part.map((each) => each[field]))]),
  );
});
console.table(fifths);
console.log(
  `${answered.size} healthy calls, ${failures.length} failed, ${unlogged} missing from the log; exit code ${exitCode}`,
);
assert.deepEqual([failures.slice(0, 5), unlogged, exitCode], [[], 0, 0]);
assert.ok(droppedByIssuer > 0, "The issuer's outage was never met");
processes.verify(seconds);
for (const [field, slack] of [
  ["mb", 30],
  ["handles", 15],
  ["connections", 2],
  ["children", 2],
])
  assert.ok(fifths[4][field] <= fifths[2][field] + slack, `${field} keeps growing`);
process.exit();
