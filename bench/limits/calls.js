import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { post, REPO } from "../support.js";
import {
  childrenRunning,
  closed,
  endsAfter,
  reportsOnSaving,
  savesUntilListed,
  sendEndlessly,
  skill,
  times,
} from "./subject.js";

const AS_JOB = { prefer: "respond-async" };
const codesOf = async (answers) => (await Promise.all(answers)).map(({ error }) => error?.code ?? "ok");
const countOf = (codes, code) => codes.filter((each) => each === code).length;

export const CALL_LIMITS = {
  "A page of `GET /calls`": {
    async check({ gives, get }) {
      const calls = Array(100).fill({ skill: "echo", args: { text: "x".repeat(250) } });
      for (let count = 0; count < 150; count++) await gives("/batch", { calls }, "ok");
      const page = await get("/calls?skill=none");
      assert.deepEqual({ calls: page.calls, goesOn: "nextCursor" in page }, { calls: [], goesOn: true });
    },
  },
  "Files for `import python`": {
    async check({ write, root }) {
      for (let index = 0; index <= 1000; index++) write(`tools/t${index}.py`, "");
      const args = [join(REPO, "dist/cli.js"), "import", "python", "tools", "--out", "tools.json"];
      await assert.rejects(promisify(execFile)(process.execPath, args, { cwd: root }), /over 1000 Python files/);
    },
  },
  "An Agent Skill's files": {
    async check(subject) {
      subject.write("guide/SKILL.md", "---\nname: guide\ndescription: A guide\n---\nRead on.");
      for (let index = 0; index < 2000; index++) subject.write(`guide/${index}.md`, "Text");
      await savesUntilListed(subject, { include: ["guide/SKILL.md"] }, "guide");
      assert.match(await subject.result("guide", {}), /left out: a skill may have 512/);
    },
  },
  "A request's body": { check: ({ gives }) => gives("echo", { text: "a".repeat(5e6) }, "TOO_LARGE") },
  "A request's URL and headers": {
    check: async ({ url }) => assert.equal((await fetch(`${url}/skills?q=${"a".repeat(140_000)}`)).status, 431),
  },
  "Receiving a request": {
    waits: true,
    check: ({ raw }) => endsAfter(60, closed(raw("POST /skills/echo", "Content-Length: 100\r\n", "{"))),
  },
  "Nesting of arguments and results": {
    async check({ gives }) {
      await gives("echo", `{"a":${"[".repeat(1e5)}${"]".repeat(1e5)}}`, "TOO_LARGE");
      await gives("deep", {}, "INVALID_OUTPUT");
    },
  },
  "Size of arguments and results": {
    async check({ gives }) {
      for (const name of ["huge", "huge_worker", "huge_python"]) await gives(name, {}, "INVALID_OUTPUT");
    },
  },
  "Checking against a backtracking `pattern`": {
    async check({ gives }) {
      await gives("matches", { linear: `${"a".repeat(4e6)}!` }, "INVALID_ARGS");
      await gives("matches", { lookahead: `${"a".repeat(99)}!` }, "INVALID_ARGS");
    },
  },
  "A call": { waits: true, check: ({ gives }) => endsAfter(30, gives("wait", { ms: 99_000 }, "TIMEOUT")) },
  "Importing a module": {
    waits: true,
    async check(subject) {
      await endsAfter(30, subject.gives("never_loads", {}, "SKILL_UNAVAILABLE"));
      await endsAfter(5, reportsOnSaving(subject, { include: ["never.mjs"] }, "still loading after 5 s"));
    },
  },
  "Calls in a batch": {
    check: ({ gives }) => gives("/batch", { calls: Array(1e5).fill({ skill: "echo" }) }, "INVALID_REQUEST"),
  },
  "The results of a batch": {
    async check({ gives }) {
      const calls = Array(100).fill({ skill: "text", args: { length: 7e6 } });
      const codes = await codesOf((await gives("/batch", { calls }, "ok")).results);
      assert.deepEqual([countOf(codes, "ok"), countOf(codes, "INVALID_OUTPUT")], [4, 96]);
    },
  },
  "Calls under way": {
    waits: true,
    async check({ url }) {
      const calls = Array(15).fill({ skill: "wait", args: { ms: 5000 } });
      const batches = await Promise.all(times(140, () => post(`${url}/batch`, { calls })));
      const codes = await codesOf(batches.flatMap(({ results }) => results));
      assert.deepEqual([countOf(codes, "ok"), countOf(codes, "OVERLOADED")], [2000, 100]);
    },
  },
  "Waiting for a skill's `concurrency`": {
    waits: true,
    async check({ gives }) {
      const running = gives("single", { ms: 14_000 }, "ok");
      await sleep(200);
      const waiting = endsAfter(10, Promise.all(times(100, () => gives("single", {}, "OVERLOADED"))));
      await sleep(2000);
      await Promise.all([endsAfter(0, gives("single", {}, "OVERLOADED")), waiting, running]);
    },
  },
  "An idempotency key": {
    check: ({ gives }) => gives("echo", {}, "INVALID_REQUEST", { "idempotency-key": "k".repeat(256) }),
  },
  "A progress message": {
    async check({ gives, get }) {
      const { job } = await gives("report", { length: 1e7 }, "ok", AS_JOB);
      assert.match((await get(`/jobs/${job.id}?wait=20`)).job.progress.message, /^x{15997}end$/);
    },
  },
  "Open event streams": {
    async check({ raw, get }) {
      const sockets = times(1000, () => raw("GET /events"));
      await Promise.all(sockets.map((socket) => once(socket, "data")));
      assert.equal((await get("/events")).error.code, "OVERLOADED");
      for (const socket of sockets) socket.destroy();
    },
  },
  "A worker's heap": { check: ({ gives }) => gives("hoard", {}, "SKILL_FAILED") },
  "One `{{ }}` expression": {
    async check({ gives }) {
      for (const name of ["long_range", "deep_template", "slow_template"]) await gives(name, {}, "SKILL_ERROR");
    },
  },
  "An `http` skill's reply": {
    async check({ gives, mock }) {
      const requestsUntilRefusal = async (answer) => {
        Object.assign(mock, { answer, requests: [] });
        await gives("upstream", {}, "SKILL_ERROR");
        return mock.requests.length;
      };
      assert.equal(await requestsUntilRefusal((reply) => sendEndlessly(reply, "text/plain", "x".repeat(1e5))), 1);
      assert.equal(await requestsUntilRefusal((reply) => reply.writeHead(302, { location: "/again" }).end()), 6);
      assert.equal(await requestsUntilRefusal((reply) => reply.writeHead(503).end()), 3);
    },
  },
  "An `http` skill's pages": {
    async check({ result, mock }) {
      mock.answer = (reply) => void reply.end("[1]");
      assert.deepEqual(await result("paged", {}), { items: Array(10).fill(1), more: true, next: 11 });
    },
  },
  "A query's rows": {
    prepare: ({ result }) => result("set_up", {}),
    async check({ result }) {
      assert.equal((await result("rows", { length: 1 })).rowCount, 1000);
      assert.equal((await result("rows", { length: 1e6 })).rowCount, 10);
    },
  },
  "A list in a query": { check: ({ gives }) => gives("among", { list: Array(10_001).fill(1) }, "SKILL_ERROR") },
  "A `.sql` file": {
    async check(subject) {
      writeFileSync(join(subject.root, "long.sql"), "select 1;".repeat(101));
      const skills = [...subject.manifest.skills, skill("filed", { sql: { connection: "db", file: "long.sql" } })];
      await reportsOnSaving(subject, { skills }, "101 statements");
    },
  },
  "Exploring a database": {
    prepare: ({ result }) => result("set_up", {}),
    async check({ gives }) {
      await gives("db_query", { sql: "select 1".padEnd(100_001) }, "INVALID_ARGS");
      await gives("db_query", { sql: "select length(randomblob(900000000))" }, "SKILL_ERROR");
    },
  },
  "Connections to a database": {
    prepare: ({ result }) => result("set_up", {}),
    async check({ gives, child }) {
      const calls = Promise.all(times(50, () => gives("endless", {}, "TIMEOUT")));
      await sleep(2000);
      assert.equal(childrenRunning(child, "sqlite-main").length, 4);
      await calls;
    },
  },
  "A `command` skill's output": { check: ({ gives }) => gives("yes", {}, "SKILL_ERROR") },
  "Steps in a skill": {
    async check(subject) {
      const steps = times(201, (index) => ({ id: `s${index}`, skill: "echo" }));
      await reportsOnSaving(subject, { skills: [skill("long", { steps })] }, "at most 200 items");
    },
  },
  "Skills calling skills": { check: ({ gives }) => gives("recurse", {}, "SKILL_ERROR") },
};
