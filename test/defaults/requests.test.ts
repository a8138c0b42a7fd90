import { expect, test } from "vitest";
import { retryAfterMs } from "../../src/net/retry-after.ts";
import { cli, project, skill } from "../support/project.ts";
import { api, handler, outcomeOf, statuses } from "./support.ts";

test.each([
  ["GET", {}, [504, 200], 2, "ok"],
  ["GET", { readOnly: false }, [504, 200], 1, "INTERRUPTED"],
  ["DELETE", {}, [502, 404], 1, "INTERRUPTED"],
  ["DELETE", { idempotent: true }, [502, 404], 2, "INTERRUPTED"],
  ["PUT", {}, [503, 200], 1, "SKILL_ERROR"],
  ["PUT", { idempotent: true }, [502, 200], 2, "ok"],
  ["POST", {}, [429, 200], 2, "ok"],
  ["POST", { readOnly: true }, [504], 3, "SKILL_ERROR"],
])(
  "a %s with %j that is answered %j is sent %i times, and gives %s",
  async (method, fields, answers, count, outcome) => {
    const { it, requests } = await api({ method }, statuses(...answers), fields);
    expect(outcomeOf(await it())).toBe(outcome);
    expect(requests).toHaveLength(count);
  },
);

test("an approved GET that is answered 504 is sent once, and its outcome is unknown", async () => {
  const { it, skills, requests } = await api({ url: "/sms" }, statuses(504), { approval: true });
  const { job } = await it();
  await skills.jobs.approve(job.id);
  const { error } = await skills.jobs.get(job.id, { waitMs: 10_000 });
  expect(error).toEqual({ code: "INTERRUPTED", message: expect.stringMatching(/HTTP 504.*outcome is unknown/) });
  expect(requests).toHaveLength(1);
});

test("a write whose connection is cut is sent once, and keeps its key", async () => {
  const { it, requests } = await api({ method: "PUT" }, (_, response) => response.destroy());
  for (const _ of [1, 2]) expect(outcomeOf(await it({}, { idempotencyKey: "k" }))).toBe("INTERRUPTED");
  expect(requests).toHaveLength(1);
});

const redirecting =
  (status, after = () => ({ id: 1 })) =>
  (request, response, index) =>
    request.url.startsWith("/x")
      ? response.writeHead(status, { location: "/v2/orders?key=secret" }).end()
      : after(request, response, index);

test.each([301, 302])("a POST that is redirected by %i is an error that names the new address", async (status) => {
  const { it, url, requests } = await api({ body: {} }, redirecting(status));
  expect((await it()).error.message).toContain(`to ${url}/v2/orders. `);
  expect(requests).toHaveLength(1);
});

test.each(["PUT", "PATCH", "DELETE"])("a %s is not sent again after a 302, and is after a 301", async (method) => {
  const found = await api({ method }, redirecting(302));
  expect((await found.it()).error.message).toContain("may have carried the request out");
  expect(found.requests).toHaveLength(1);
  const moved = await api({ method }, redirecting(301, statuses(200)));
  expect((await moved.it()).ok).toBe(true);
  expect(moved.requests.map((request) => request.method)).toEqual([method, method]);
});

test.each([
  [{}, 1],
  [{ readOnly: true }, 2],
])(
  "after a GET with %j is answered and a later step is refused, a retry with the same key leaves it sent %i times in all",
  async (fields, sent) => {
    const steps = [
      { id: "sms", skill: "it" },
      { id: "log", skill: "log", args: { unknown: 1 } },
    ];
    const others = [
      handler("log", { parameters: { type: "object", required: ["unknown", "text"] } }),
      skill("notify", { steps }),
    ];
    const { skills, requests } = await api({}, undefined, { ...fields, others });
    for (const _ of [1, 2]) expect((await skills.call("notify", {}, { idempotencyKey: "k" })).ok).toBe(false);
    expect(requests).toHaveLength(sent);
  },
);

test("a write whose reply is too large says that it may have been carried out", async () => {
  const { it } = await api({ body: {} }, () => ({ text: "x".repeat(11e6) }));
  expect((await it()).error.message).toMatch(/is over.*may have carried the request out/);
});

test("a failure after a 303 never sends the POST again, and says that it was carried out", async () => {
  const { it, requests } = await api({ body: {} }, redirecting(303, statuses(429)));
  expect((await it({}, { idempotencyKey: "k" })).error.message).toContain("had already begun");
  await it({}, { idempotencyKey: "k" });
  expect(requests.map(({ method }) => method)).toEqual(["POST", "GET", "GET", "GET"]);
});

test("Retry-After is read with a fraction, and one past the deadline is passed on", async () => {
  expect(["2.0", "0.5", " 3 ", "", "soon"].map(retryAfterMs)).toEqual([2000, 500, 3000, undefined, undefined]);
  const busy = (_, response) => response.writeHead(429, { "retry-after": "2.0" }).end();
  const { it, requests } = await api({}, busy, { timeoutMs: 1500 });
  expect((await it()).error.retryAfterSeconds).toBe(2);
  expect(requests).toHaveLength(1);
});

test("a status listed in accept is a result, not an error", async () => {
  const { it } = await api({ accept: [404, 302], result: "{{response.status}}" }, (_, response, index) =>
    response.writeHead([404, 302, 410][index], { location: "/y" }).end(),
  );
  expect([(await it()).result, (await it()).result, outcomeOf(await it())]).toEqual([404, 302, "SKILL_ERROR"]);
});

const errorIf = "{{response.body.errcode != 0}}";

test.each([
  ["a skill's", { errorIf }, {}, false],
  ["a connection's", {}, { errorIf }, false],
  ["a connection's, beside the skill's", { errorIf: "{{false}}" }, { errorIf }, false],
  ["a connection's, turned off", { errorIf: false }, { errorIf }, true],
])("errorIf: %s", async (_, http, connection, isOk) => {
  const replies = [{ errcode: 0 }, { name: "no code" }, { errcode: 45009, errmsg: "超过限制" }];
  const { it } = await api(http, (_request, _response, index) => replies[index], { connection });
  expect([(await it()).ok, (await it()).ok]).toEqual([true, true]);
  expect(await it()).toMatchObject(isOk ? { ok: true } : { error: { message: expect.stringContaining("超过限制") } });
});

test("a web page is a failure where errorIf reads the body's fields, and a download is not", async () => {
  const types = ["text/html; charset=utf-8", "image/png"];
  const answer = (_, response, index) =>
    response.writeHead(200, { "content-type": types[index] }).end("<h1>维护中</h1>");
  const { it } = await api({}, answer, { connection: { errorIf } });
  expect((await it()).error.message).toContain("维护中");
  expect((await it()).ok).toBe(true);
});

test("errorIf can require a field", async () => {
  const replies = [{ ok: true }, { ok: false }, {}];
  const { it } = await api({ errorIf: "{{(response.body.ok ?? false) != true}}" }, (...[, , index]) => replies[index]);
  expect([(await it()).ok, (await it()).ok, (await it()).ok]).toEqual([true, false, false]);
});

test("check reports a connection's bad errorIf at its line", async () => {
  const connections = { api: { http: { baseUrl: "https://example.com", errorIf: "{{body.errcode}}" } } };
  const { stdout } = await cli(["check"], { cwd: project({ connections, skills: [] }).root });
  expect(stdout).toMatch(/skills.json:6:.*there is no "body" here/);
});

test("idempotentHint follows idempotent", async () => {
  const hintsOf = async (fields) => (await api({}, undefined, fields)).skills.tools("mcp")[0].annotations;
  expect(await hintsOf({ idempotent: true })).toEqual({ readOnlyHint: false, idempotentHint: true });
  expect(await hintsOf({})).toEqual({ readOnlyHint: false });
});
