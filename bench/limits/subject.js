import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { post, scratchProject, spawnService } from "../support.js";

const HANDLERS = `
export const echo = (args) => args;
export const wait = ({ ms }) => new Promise((done) => setTimeout(done, ms));
export const text = ({ length }) => "x".repeat(length);
export const huge = () => Array(1e6).fill("x".repeat(1e4));
export const deep = () => JSON.parse("[".repeat(1000) + "]".repeat(1000));
export const recurse = (_, ctx) => ctx.call("recurse");
export async function keep({ count, length }, ctx) {
  for (let index = 0; index < count; index++) await ctx.threads.setState("v" + index, "x".repeat(length));
}
export async function nag(_, ctx) {
  for (await ctx.agent.open({ id: ctx.callId, prompt: "Hello" }); ; ) await ctx.agent.send(ctx.callId, "Again");
}
export async function journal({ steps, name = "" }, ctx) {
  for (let step = 0; step < steps; step++) await ctx.step(name + step, () => "x".repeat(1e6));
  return ctx.ask("Go on?");
}
export function hoard() { for (const all = []; ; ) all.push(all.length); }
export async function report({ length, times = 1 }, ctx) {
  for (let done = 0; done < times; done++) {
    ctx.progress(done, times, "x".repeat(length) + "end");
    if (done % 50 === 0) await new Promise(setImmediate);
  }
}`;

export const skill = (name, fields = { entry: `a.mjs:${name}` }) => ({
  name,
  description: name,
  parameters: { type: "object", additionalProperties: true },
  ...fields,
});

const patterns = { linear: { pattern: "^(a+)+$" }, lookahead: { pattern: "^(?=a)(a+)+$" } };
const template = (expression) => ({ command: { argv: ["echo", `{{${expression}}}`] } });
const query = (text) => ({ sql: { connection: "db", query: text } });
const ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n)";
const skillsFor = (mockUrl) => [
  ...["echo", "wait", "text", "huge", "deep", "report", "keep", "nag", "journal"].map((name) => skill(name)),
  skill("matches", { entry: "a.mjs:echo", parameters: { type: "object", properties: patterns } }),
  skill("guarded", { entry: "a.mjs:echo", approval: true }),
  skill("nap", { entry: "a.py:nap", timeoutMs: 25_000 }),
  skill("single", { entry: "a.mjs:wait", concurrency: 1 }),
  skill("recurse", { entry: "a.mjs:recurse", uses: ["recurse"] }),
  skill("hoard", { entry: "a.mjs:hoard", isolation: "worker" }),
  skill("huge_worker", { entry: "a.mjs:huge", isolation: "worker" }),
  skill("huge_python", { entry: "a.py" }),
  skill("never_loads", { entry: "never.mjs" }),
  skill("yes", { command: { argv: ["yes"] } }),
  skill("long_range", template("$count([1..9999999].($ * 2))")),
  skill("deep_template", template("($f := function($n) { 1 + $f($n + 1) }; $f(0))")),
  skill("slow_template", template("($f := function($n) { $f($n + 1) }; $f(0))")),
  skill("paged", { http: { url: mockUrl, pages: { by: "page" } } }),
  skill("set_up", query("create table t (a)")),
  skill("rows", query(`${ENDLESS} select i, printf('%.*c', {{args.length}}, 'x') from n`)),
  skill("among", query("select 1 where 1 in ({{args.list}})")),
  skill("endless", { ...query(`${ENDLESS} select count(*) from n`), timeoutMs: 3000 }),
  skill("upstream", { http: { url: `${mockUrl}/upstream` } }),
];

/** A service with a skill for each way to exceed a limit, and a mock that stands in for its model and its upstream. */
export async function startSubject(env, hasClients) {
  const mock = { requests: [], answer: () => {} };
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    mock.requests.push(body);
    const value = mock.answer(response, body);
    if (value?.constructor === Object)
      response.setHeader("content-type", "application/json").end(JSON.stringify(value));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const mockUrl = `http://127.0.0.1:${server.address().port}`;
  const manifest = {
    include: ["skills", "shell", "terminal", "agent"].map((pack) => `skill-dispatcher/registry/${pack}.json`),
    overrides: { "*": { approval: false } },
    connections: { db: { sql: "sqlite:own.db", explore: true } },
    skills: skillsFor(mockUrl),
    clients: hasClients ? [{ name: "hog", keyEnv: "HOG" }] : [],
  };
  const place = scratchProject(manifest, {
    "a.mjs": HANDLERS,
    "a.py": 'import time\ndef run():\n    return "x" * 300_000_000\ndef nap():\n    time.sleep(20)\n',
    "never.mjs": "await new Promise(() => {}); export const run = () => {};",
  });
  const service = await spawnService(place, {
    NODE_OPTIONS: "--max-old-space-size=256",
    LLM_BASE_URL: mockUrl,
    LLM_MODEL: "mock",
    SKILLS_SHUTDOWN_MS: "0",
    ...(hasClients && { HOG: "hog-key", SKILLS_API_KEY: "admin-key" }),
    ...env,
  });
  const { url, child } = service;
  const own = hasClients && { authorization: "Bearer hog-key" };
  await post(`${url}/skills/echo`, {}, own);

  /** Posts to a skill or a path, and gives the answer if its code is the expected one. */
  async function gives(target, body, code, headers) {
    const answer = await post(url + (target.startsWith("/") ? target : `/skills/${target}`), body, {
      ...own,
      ...headers,
    });
    assert.equal(answer.error?.code ?? "ok", code, `${target}: ${answer.error?.message ?? "ok"}, not ${code}`);
    return answer;
  }

  return {
    ...place,
    ...service,
    manifest,
    mock,
    mockUrl,
    bystander: hasClients && { authorization: "Bearer admin-key" },
    gives,
    result: async (name, args) => (await gives(name, args, "ok")).result,
    get: async (path, headers) => (await fetch(url + path, { headers: { ...own, ...headers } })).json(),
    /** Sends a request's text as it is. Nothing is read until the socket is resumed. */
    raw(line, headers = "", body = "") {
      const socket = connect(new URL(url).port, "127.0.0.1").on("error", () => {});
      socket.write(`${line} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n${headers}\r\n${body}`);
      return socket;
    },
    async stop() {
      server.close().closeAllConnections();
      if (child.kill()) await once(child, "exit");
    },
  };
}

/** Writes `piece` for as long as the other side reads. */
export function sendEndlessly(response, type, piece) {
  response.setHeader("content-type", type);
  const write = () => {
    while (response.write(piece));
  };
  response.on("drain", write);
  write();
}

export const closed = (socket) => new Promise((done) => socket.resume().on("close", done));
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Fails unless the work ends at about the time of a deadline. */
export async function endsAfter(seconds, work) {
  const began = performance.now();
  const outcome = await work;
  const took = (performance.now() - began) / 1000;
  assert.ok(Math.abs(took - seconds) < 3, `It took ${took.toFixed(1)} s, not ${seconds}`);
  return outcome;
}

export const childrenOf = ({ pid }) => readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
export const childrenRunning = (child, file) =>
  childrenOf(child).filter((pid) => readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(file));

export async function until(holds) {
  while (!(await holds())) await sleep(50);
}

export function reportsOnSaving({ save, manifest, get }, change, words) {
  save({ ...manifest, ...change });
  return until(async () => (await get("/status")).problems.some(({ message }) => message.includes(words)));
}

export function savesUntilListed({ save, manifest, get }, change, name) {
  save({ ...manifest, ...change });
  return until(async () => !(await get(`/skills/${name}`)).error);
}
