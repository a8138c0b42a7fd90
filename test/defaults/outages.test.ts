import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { mockServer, says } from "../support/endpoints.ts";
import { freePort } from "../support/free-port.ts";
import { eventually, open, project, skill } from "../support/project.ts";
import { outlastsOutage } from "./outage-case.ts";
import { api, effectsIn, FILES, handler, outcomeOf, statuses } from "./support.ts";

const KEY = { idempotencyKey: "k" };
const WARNING = "calling it again repeats";

test("a keyed call, a job and an approved job each run once after their token endpoint is back", async () => {
  let isDown = true;
  const tokens = await mockServer((_, response) => (isDown ? response.writeHead(503).end() : { access_token: "t" }));
  const oauth = { tokenUrl: tokens.url, clientId: "a", clientSecret: "b" };
  const upstream = await mockServer(() => ({}));
  await outlastsOutage(
    { connections: { api: { http: { baseUrl: upstream.url, oauth } } } },
    { http: { connection: "api", url: "/", body: {} } },
    () => (isDown = false),
  );
  expect(upstream.requests).toHaveLength(3);
});

test("a keyed call, a job and an approved job each run once after an API is back, if their steps had only read", async () => {
  const port = await freePort();
  let requests = 0;
  const server = createServer((_, response) => response.end(`${++requests}`));
  onTestFinished(() => server.close().closeAllConnections());
  const inner = [
    handler("read", { entry: "a.mjs:echo", readOnly: true }),
    skill("post", { http: { url: `http://127.0.0.1:${port}/`, body: {} } }),
  ];
  const steps = inner.map(({ name }) => ({ id: name, skill: name }));
  await outlastsOutage({ skills: inner }, { steps }, () => once(server.listen(port, "127.0.0.1"), "listening"));
  expect(requests).toBe(3);
});

test("a job waits for a bounded time, and then fails with the cause", async () => {
  const records = [skill("query", { sql: { connection: "db", query: "select 1" } })];
  const place = project({
    connections: { db: { sql: `postgres://127.0.0.1:${await freePort()}/a` } },
    skills: records,
  });
  const { skills } = await open(place, { SKILLS_REPLICA_WAIT_SECONDS: "1" });
  const { job } = await skills.call("query", {}, { async: true });
  expect(await skills.jobs.get(job.id, { waitMs: 10_000 })).toMatchObject({
    state: "failed",
    error: { code: "SKILL_UNAVAILABLE" },
  });
  await eventually(() => expect(place.callLog().filter(({ error }) => error).length).toBeGreaterThan(1));
});

test("an idempotency key is released after a 429, a program that cannot start and a model that fails at once", async () => {
  let isDown = true;
  const model = await mockServer((_, response) =>
    isDown ? response.writeHead(400).end() : { choices: [{ message: says("Hi"), finish_reason: "stop" }] },
  );
  const others = [
    skill("command", { command: { argv: ["./late.sh"] } }),
    skill("agent", { parameters: { type: "object" }, agent: { instructions: "Greet.", skills: [] } }),
  ];
  const env = { LLM_BASE_URL: model.url, LLM_MODEL: "m" };
  const { skills, write, path } = await api({ body: {} }, statuses(429, 429, 429, 200), { others, env });
  const callAll = () =>
    Promise.all(
      ["it", "command", "agent"].map(async (name) => (await skills.call(name, {}, { idempotencyKey: name })).ok),
    );
  expect(await callAll()).toEqual([false, false, false]);
  isDown = false;
  write("late.sh", "#!/bin/sh\n");
  chmodSync(path("late.sh"), 0o755);
  expect(await callAll()).toEqual([true, true, true]);
});

test("after a write, an outage neither releases the idempotency key nor reruns a job", async () => {
  const steps = ["write", "down"].map((name) => ({ id: name, skill: name }));
  const down = skill("down", { sql: { connection: "db", query: "select 1" } });
  const connections = { db: { sql: `postgres://127.0.0.1:${await freePort()}/a` } };
  const place = await open(project({ connections, skills: [handler("write"), down, skill("it", { steps })] }, FILES));
  const first = await place.skills.call("it", {}, KEY);
  expect(first.error).toEqual({ code: "SKILL_ERROR", message: expect.stringContaining(WARNING) });
  expect(await place.skills.call("it", {}, KEY)).toEqual(first);
  const { job } = await place.skills.call("it", {}, { async: true });
  expect((await place.skills.jobs.get(job.id, { waitMs: 10_000 })).state).toBe("failed");
  expect(effectsIn(place)).toHaveLength(2);
});

test("steps warn that a retry repeats their work only if they have written", async () => {
  const failures = {
    throws: { skill: "fail" },
    refused: { skill: "none", args: { x: 1 } },
    template: { skill: "read", args: { a: "{{$error('no')}}" } },
  };
  const flows = ["read", "write"].flatMap((first) =>
    Object.entries(failures).map(([how, step]) =>
      skill(`${first}_${how}`, {
        steps: [
          { id: "a", skill: first },
          { id: "b", ...step },
        ],
      }),
    ),
  );
  const inner = [
    handler("read", { readOnly: true }),
    handler("write"),
    handler("fail", { entry: "a.mjs:fail" }),
    handler("none", { parameters: undefined }),
  ];
  const { skills } = await open(project([...inner, ...flows], FILES));
  for (const { name } of flows) {
    const result = await skills.call(name);
    expect(outcomeOf(result), name).toBe("SKILL_ERROR");
    expect(result.error.message.includes(WARNING), name).toBe(name.startsWith("write"));
  }
});
