import { expect, test } from "vitest";
import { eventually, object, project, serve, serveStarter, skill } from "../support/project.ts";

const outcomes = async ({ get }, query) => (await get(`/calls?${query}`)).body.calls.map(({ outcome }) => outcome);

test("paging reaches every call once", async () => {
  const served = await serveStarter();
  for (let n = 0; n < 7; n++) await served.call("calculator", { expression: `${n}` });
  const seen = [];
  for (let cursor = ""; cursor !== undefined; ) {
    const { body } = await served.get(`/calls?limit=3${cursor && `&cursor=${cursor}`}`);
    seen.push(...body.calls.map(({ args }) => args.expression));
    cursor = body.nextCursor;
  }
  expect(seen.join("")).toBe("6543210");
});

test("calls are found by a part of a name, by id and by how they ended", async () => {
  const served = await serveStarter();
  served.skills.register(skill("refund", { approval: true, run: () => 1 }));
  const { callId } = await served.call("calculator", {});
  await served.skills.jobs.approve((await served.call("refund")).job.id);
  await eventually(async () => expect(await outcomes(served, "q=EFU")).toHaveLength(3));
  expect(await outcomes(served, "q=EFU&ended=true")).toEqual(["ok"]);
  expect(await outcomes(served, `q=${callId}`)).toEqual(["INVALID_ARGS"]);
  expect(await outcomes(served, "outcome=error")).toEqual(["INVALID_ARGS"]);
});

test.each(["calls", "jobs"])("%s are narrowed by time, which needs a zone", async (list) => {
  const served = await serveStarter();
  await served.call("current_time", {}, { prefer: "respond-async" });
  const isFound = async (query) => (await served.get(`/${list}?${query}`)).body[list].length > 0;
  expect(await isFound("since=2020-01-01T00:00:00Z&until=2999-01-01T00:00:00%2B08:00")).toBe(true);
  expect(await isFound("until=2020-01-01T00:00:00Z")).toBe(false);
  expect(await isFound("since=2999-01-01T00:00:00Z")).toBe(false);
  expect((await served.get(`/${list}?since=2020-01-01T00:00`)).body.error.message).toContain("with its zone");
});

test("a call's page has its parents and children", async () => {
  const served = await serveStarter();
  served.skills.register(skill("outer", { uses: ["current_time"], run: (_, ctx) => ctx.call("current_time") }));
  const { callId } = await served.call("outer");
  const { children } = (await served.get(`/calls/${callId}`)).body;
  expect(children).toMatchObject([{ skill: "current_time" }]);
  expect((await served.get(`/calls/${children[0].id}`)).body.parents).toMatchObject([{ id: callId }]);
  expect((await served.get("/calls/nonsense")).status).toBe(404);
});

test("wrong arguments are logged with their cause, which quotes no value", async () => {
  const served = await serve(project([]));
  served.skills.register(skill("login", { parameters: object({ password: { type: "integer" } }), run: () => 1 }));
  await served.call("login", { password: "hunter-two" });
  const { body, text } = await served.get("/calls");
  expect(body.calls[0].error).toContain("/password expected an integer");
  expect(text).not.toContain("hunter-two");
});

test("connections are tried only on request", async () => {
  const connections = { shop: { sql: "sqlite:missing.db" }, spare: { sql: "sqlite:spare.db" } };
  const served = await serve(
    project({ connections, skills: [skill("one", { sql: { connection: "shop", query: "select 1" } })] }),
  );
  expect((await served.get("/status")).body.health).toBeUndefined();
  expect((await served.get("/status?connect=true")).body.health).toMatchObject([
    { name: "shop", state: "down", skills: 1 },
    { name: "spare", state: "unused" },
  ]);
});
