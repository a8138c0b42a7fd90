// Mixed load on loopback, with reloads, crashes, rude clients and a model that stalls. It fails if a healthy call does,
// if memory, file handles or child processes keep growing, or if SIGTERM loses a call or a log line. Needs Linux.
// Usage: node bench/soak.js [minutes]
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { median, post, scratchProject, spawnService, statusOf } from "./support.js";

const endAt = performance.now() + Number(process.argv[2] ?? 10) * 60_000;
const skill = (name, entry, fields) => ({ name, description: name, entry, parameters: { type: "object" }, ...fields });
const records = (round) => [
  skill("inline", "a.ts:echo", { description: `Round ${round}` }),
  skill("worker", "a.ts:echo", { isolation: "worker" }),
  skill("python", "a.py:echo"),
  skill("slow", "a.ts:slow"),
  skill("large", "a.ts:large"),
  skill("bad_worker", "a.ts:bad", { isolation: "worker", timeoutMs: 200 }),
  skill("bad_python", "b.py:bad", { timeoutMs: 200 }),
];
const handlers = (round) => `// ${round}
export const echo = (args: object) => args;
export const slow = (args: object) => new Promise((done) => setTimeout(done, 1000, args));
export const large = () => "x".repeat(1e6);
export function bad({ n }: { n: number }) { if (n % 2) process.exit(1); while (true); }`;
const place = scratchProject(records(0), {
  "a.ts": handlers(0),
  "a.py": "def echo(**args):\n    return args\n",
  "b.py": "import os, time\ndef bad(n):\n    os._exit(1) if n % 2 else time.sleep(60)\n",
});

const model = createServer(() => {}).listen(0, "127.0.0.1");
await once(model, "listening");
const { child, url } = await spawnService(place, {
  LLM_BASE_URL: `http://127.0.0.1:${model.address().port}`,
  LLM_MODEL: "stalls",
  LLM_TIMEOUT_MS: "2000",
  SKILLS_LOG_FILE_BYTES: "500000000",
});

const answered = new Set();
const failures = [];
async function healthy(name, n) {
  const outcome = await post(`${url}/skills/${name}`, { n }).catch((error) => ({ error: `${error.cause}` }));
  if (outcome.result?.n === n) answered.add(outcome.callId);
  else failures.push([name, outcome.error]);
}

function rude(request, ms) {
  const socket = connect(new URL(url).port, "127.0.0.1")
    .on("error", () => {})
    .pause();
  socket.write(`${request} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 0\r\n\r\n`);
  setTimeout(() => socket.destroy(), ms);
}

const samples = [];
function sample() {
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
    children: children.length,
  });
}

async function every(ms, act) {
  for (let round = 1; performance.now() < endAt; round++) await Promise.all([act(round), sleep(ms)]);
}

await Promise.all([
  ...["inline", "inline", "worker", "python"].map((name) => every(10, (n) => healthy(name, n))),
  every(200, async (n) => {
    const { job } = await post(`${url}/skills/inline`, { n }, { prefer: "respond-async", "idempotency-key": `${n}` });
    const ended = await (await fetch(`${url}/jobs/${job.id}?wait=20`)).json();
    if (ended.job.result?.n !== n) failures.push(["job", ended]);
  }),
  ...["bad_worker", "bad_python"].map((name) =>
    every(3000, async (n) => assert.equal((await post(`${url}/skills/${name}`, { n })).ok, false)),
  ),
  every(2000, async () => assert.equal((await post(`${url}/chat`, { message: "hi" })).error.code, "LLM_ERROR")),
  every(250, () => rude("POST /skills/slow", 50)),
  every(1000, () => ["POST /skills/large", "GET /events"].map((request) => rude(request, 10_000))),
  every(2000, (round) => place.save(records(round))),
  every(10_000, (round) => place.write("a.ts", handlers(round))),
  every(2000, sample),
]);

const last = Array.from({ length: 50 }, (_, n) => healthy("slow", n));
await sleep(500);
child.kill("SIGTERM");
const [[exitCode]] = await Promise.all([once(child, "exit"), ...last]);
model.close().closeAllConnections();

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
    ["mb", "handles", "children"].map((field) => [field, median(part.map((each) => each[field]))]),
  );
});
console.table(fifths);
console.log(
  `${answered.size} healthy calls, ${failures.length} failed, ${unlogged} missing from the log; exit code ${exitCode}`,
);
assert.deepEqual([failures.slice(0, 5), unlogged, exitCode], [[], 0, 0]);
for (const [field, slack] of [
  ["mb", 30],
  ["handles", 15],
  ["children", 2],
])
  assert.ok(fifths[4][field] <= fifths[2][field] + slack, `${field} keeps growing`);
