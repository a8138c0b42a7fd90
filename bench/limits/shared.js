// The limits that keep one caller from hurting the rest.
import assert from "node:assert/strict";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Sqlite from "libsql";
import pg from "pg";
import { post, statusOf } from "../support.js";
import { childrenRunning, endsAfter, skill, times, until } from "./subject.js";

const AS_JOB = { prefer: "respond-async" };
const LARGE = { text: "x".repeat(3.9e6) };
const { BENCH_DATABASE_URL } = process.env;

const workersOf = (child) => childrenRunning(child, "worker.js");
const sqliteOf = ({ root }) => new Sqlite(join(root, ".data/state.db"), { timeout: 10_000 });

/** Runs statements in the service's database, and gives the rows of those that select. */
export async function databaseOf(subject) {
  if (!BENCH_DATABASE_URL) {
    const sqlite = sqliteOf(subject);
    return async (text) => (text.startsWith("select") ? sqlite.prepare(text).all() : sqlite.exec(text));
  }
  const client = new pg.Client(BENCH_DATABASE_URL);
  await client.connect();
  return async (text) => (await client.query(text)).rows;
}

export const SHARED_LIMITS = {
  "Waiting jobs": {
    hasClients: true,
    async check({ gives, bystander }) {
      for (let count = 0; count < 7500; count++) await gives("guarded", {}, "APPROVAL_REQUIRED");
      await gives("guarded", {}, "OVERLOADED");
      await gives("guarded", {}, "APPROVAL_REQUIRED", bystander);
      assert.equal((await gives("/jobs/deny", { caller: "hog" }, "ok", bystander)).denied, 7500);
    },
  },
  "Running jobs": {
    hasClients: true,
    async check({ gives, get, bystander }) {
      for (let count = 0; count < 5000; count++) await gives("wait", { ms: 1e6 }, "ok", AS_JOB);
      const { job } = await gives("echo", {}, "ok", { ...AS_JOB, ...bystander });
      assert.equal((await endsAfter(0, get(`/jobs/${job.id}?wait=20`, bystander))).job.state, "succeeded");
      assert.equal((await get("/jobs?state=running")).jobs.length, 12);
    },
  },
  "A call's journal": {
    async check({ gives }) {
      await gives("journal", { steps: 16 }, "INPUT_REQUIRED");
      assert.match((await gives("journal", { steps: 1000 }, "SKILL_ERROR")).error.message, /cannot wait/);
      await gives("journal", { steps: 1, name: "x".repeat(200) }, "SKILL_ERROR");
    },
  },
  "A job that no process can run": {
    waits: true,
    env: { SKILLS_JOB_CONCURRENCY: "1" },
    async check({ gives, get, save, manifest }) {
      await gives("wait", { ms: 1e6 }, "ok", AS_JOB);
      const { job } = await gives("text", { length: 1 }, "ok", AS_JOB);
      save({ ...manifest, skills: manifest.skills.filter(({ name }) => name !== "text") });
      await sleep(2000);
      await endsAfter(
        120,
        until(async () => (await get(`/jobs/${job.id}?wait=10`)).job.state === "failed"),
      );
    },
  },
  "A job's value in an event": {
    async check({ raw, gives, get }) {
      const heard = times(500, () => {
        const socket = raw("GET /events").setEncoding("utf8");
        const ending = new Promise((done, failed) =>
          socket.on("data", (text) => /"succeeded".*"clipped":true/.test(text) && done()).on("close", failed),
        );
        return { opened: once(socket, "data"), ending };
      });
      await Promise.all(heard.map(({ opened }) => opened));
      const { job } = await gives("echo", LARGE, "ok", AS_JOB);
      await Promise.all(heard.map(({ ending }) => ending));
      const lengths = await Promise.all(times(100, async () => (await get(`/jobs/${job.id}`)).job.result.text.length));
      assert.deepEqual(new Set(lengths), new Set([LARGE.text.length]));
    },
  },
  "A page of jobs or decisions": {
    async check({ gives, get }) {
      for (let count = 0; count < 40; count++) await gives("guarded", LARGE, "APPROVAL_REQUIRED");
      assert.equal((await get("/jobs")).jobs.filter(({ clipped }) => clipped).length, 40);
      for (let count = 0; count < 200; count++)
        await gives("guarded", { text: "x".repeat(250_000) }, "APPROVAL_REQUIRED");
      const { jobs, nextCursor } = await get("/jobs?limit=1000");
      assert.deepEqual([jobs.length, nextCursor], [16, jobs.at(-1).id]);
    },
  },
  "Waiting for SQLite's write lock": {
    async check(subject) {
      await subject.gives("echo", {}, "ok", AS_JOB);
      const other = sqliteOf(subject);
      other.exec("begin immediate");
      await endsAfter(3, Promise.all(times(20, () => subject.gives("echo", {}, "STORE_UNAVAILABLE", AS_JOB))));
      other.exec("commit");
      await subject.gives("echo", {}, "ok", AS_JOB);
    },
  },
  // On PostgreSQL if BENCH_DATABASE_URL names an empty database.
  "Rows that one statement purges": {
    env: { SKILLS_RETENTION_SECONDS: "1", SKILLS_DATABASE_URL: BENCH_DATABASE_URL ?? "" },
    async prepare(subject) {
      await subject.gives("echo", {}, "ok", AS_JOB);
      const query = await databaseOf(subject);
      const numbers = (count) => `with recursive n (i) as (select 1 union all select i + 1 from n where i < ${count})`;
      await query(`begin; insert into skills_jobs (id, manifest, skill, layer, fingerprint, owner, shown_args, read_only, state,
          process, attempts, cancel_requested, created_at, updated_at) ${numbers(200_000)}
        select '${"j".repeat(30)}' || i, '', '', '', '', '', '{}', 0, 'succeeded', '', 1, 0, i, case when i > 50000 then 1e15 else 0 end from n`);
      await query(`insert into skills_keys (id, request, call_id, process, updated_at) ${numbers(50_000)}
        select 'k' || i, '', '${"j".repeat(30)}' || i, '', 0 from n; commit`);
      return query;
    },
    async check(_, query) {
      await until(async () => (await query("select id from skills_keys limit 1")).length === 0);
      assert.equal(
        Number((await query("select count(*) as jobs from skills_jobs where updated_at = 1e15"))[0].jobs),
        150_000,
      );
    },
  },
  "Unread responses": {
    waits: true,
    prepare: ({ gives }) => gives("text", { length: 1 }, "ok"),
    async check({ raw, child, url }) {
      const body = JSON.stringify({ length: 1e7 });
      const sockets = times(40, () => raw("POST /skills/text", `Content-Length: ${body.length}\r\n`, body));
      await Promise.all(sockets.map((socket) => once(socket, "readable")));
      assert.equal((await post(`${url}/skills/text`, body)).result.length, 1e7);
      await sleep(35_000);
      assert.ok(statusOf(child, "VmRSS") < 400, `It still holds ${statusOf(child, "VmRSS")} MB.`);
      for (const socket of sockets) {
        let bytes = 0;
        await once(
          socket.on("data", ({ length }) => (bytes += length)),
          "close",
        ).catch(() => {});
        assert.ok(bytes < 1e7);
      }
    },
  },
  Workers: {
    env: { SKILLS_MAX_WORKERS: "4" },
    waits: true,
    async check({ gives, get, save, manifest, child }) {
      for (const description of ["Before", "After"]) {
        const workers = times(25, (index) =>
          skill(`w${index}`, { entry: "a.mjs:wait", isolation: "worker", description }),
        );
        save({ ...manifest, skills: [...manifest.skills, ...workers] });
        await until(async () => (await get("/skills/w24")).description === description);
      }
      assert.equal(workersOf(child).length, 0);
      for (let index = 0; index < 8; index++) await gives(`w${index}`, { ms: 0 }, "ok");
      assert.equal(workersOf(child).length, 4);
      const busy = times(4, (index) => gives(`w${4 + index}`, { ms: 15_000 }, "ok"));
      await sleep(500);
      await Promise.all([endsAfter(10, gives("w9", { ms: 0 }, "OVERLOADED")), ...busy]);
    },
  },
  "Waiting for a Python interpreter": {
    env: { SKILLS_PYTHON_PROCESSES: "1" },
    waits: true,
    async check({ gives }) {
      const served = [gives("nap", {}, "ok"), gives("nap", {}, "ok")];
      await sleep(1000);
      await Promise.all([endsAfter(30, gives("nap", {}, "OVERLOADED")), ...served]);
    },
  },
};
