import fastify from "fastify";
import { expect, test } from "vitest";
import { skillRoutes } from "../../dist/index.js";
import { open, project, serve } from "../support/project.ts";

const LIMIT = "?limit= must be a whole number from 1 to 1000.";
const TIME = "?since= must be a time with its zone";

test("a query that does not fit its schema is refused, with what to write", async () => {
  const { get } = await serve(project([]));
  const refusals = [
    ...["0", "1001", "1.5", "", "十", "Infinity"].map((limit) => [`/jobs?limit=${limit}`, LIMIT]),
    ...["2030-01-31", "2030-01-31T09:00:00", "2030-12-31T23:59:60Z"].map((time) => [`/calls?since=${time}`, TIME]),
    ["/jobs?limit=1&limit=2", "?limit= must be given only once."],
    ["/skills?q=a&q=b", "?q= must be given only once."],
    ["/jobs?state=done", "?state= must be one of "],
    ["/status?connect=1", "?connect= must be true or false."],
    ["/jobs?stat=queued", 'no ?stat=. Did you mean "state"?'],
    ["/jobs?before=x", "It takes state, limit, cursor, since, until, q."],
  ];
  for (const [path, message] of refusals)
    expect(await get(path), path).toMatchObject({
      status: 400,
      body: { ok: false, error: { code: "INVALID_REQUEST", message: expect.stringContaining(message) } },
    });
  expect((await get("/jobs?state=queued&limit=5&since=2030-01-31T09:00:00%2B08:00")).body).toEqual({ jobs: [] });
});

test("a host app's own validator does not validate the plugin's queries", async () => {
  const { skills } = await open(project([]));
  const app = fastify().setValidatorCompiler(() => () => true);
  app.register(skillRoutes, { dispatcher: skills, prefix: "/tools" });
  expect((await app.inject("/tools/jobs?limit=0")).json().error.message).toBe(LIMIT);
});
