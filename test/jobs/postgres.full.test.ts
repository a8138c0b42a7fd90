import { afterAll, expect, test } from "vitest";
import { threadSuite } from "../agent/chat-suite.ts";
import { threadPackSuite } from "../skills/thread-packs-suite.ts";
import { startPostgres } from "../support/postgres.ts";
import { eventually, serve } from "../support/project.ts";
import { deploySuite } from "./deploy-suite.ts";
import { sharingSuite } from "./sharing-suite.ts";
import { ASYNC, ended, KEYS, record, statePlace, stateSuite, withClients } from "./suite.ts";

const postgres = await startPostgres();
afterAll(() => postgres.remove());

for (const suite of [stateSuite, deploySuite, sharingSuite]) {
  suite(async () => {
    const env = await postgres.newDatabase();
    return { env, query: (text) => postgres.query(env.SKILLS_DATABASE_URL, text) };
  });
}

threadSuite(() => postgres.newDatabase());
threadPackSuite(() => postgres.newDatabase());

test("replicas share a rate limit and a canary's rollback", async () => {
  const canary = {
    version: "2.0.0",
    returns: { type: "null" },
    canary: { percent: 100, maxErrorRate: 0, minCalls: 1 },
  };
  const [place, env] = [
    statePlace([record("v", { version: "1.0.0" }), record("v", canary)]),
    { ...KEYS, ...(await postgres.newDatabase()) },
  ];
  const [one, two] = [withClients(await serve(place, env)), withClients(await serve(place, env))];
  for (const [{ desk }, ok] of [
    [one, true],
    [two, true],
    [one, false],
  ])
    expect((await desk.call("rated")).ok).toBe(ok);
  expect((await one.desk.call("v")).error.code).toBe("INVALID_OUTPUT");
  await eventually(async () =>
    expect((await two.admin.get("/status")).body.canaries).toMatchObject([{ calls: 0, withdrawn: true }]),
  );
});

test("while the database is down, stateless calls work and the rest get 503, until it is back", async () => {
  const place = statePlace();
  const { desk } = withClients(await serve(place, { ...KEYS, ...(await postgres.newDatabase()) }));
  const { job } = await desk.call("send", { hold: true }, ASYNC);
  await eventually(() => expect(place.effects()).toHaveLength(1));
  postgres.stop();
  place.release();
  const during = [
    await desk.post("/skills/read", {}),
    await desk.post("/skills/send", {}, ASYNC),
    await desk.get("/jobs"),
  ];
  postgres.start();
  expect(during.map(({ status, body }) => [status, body.error?.code])).toEqual([
    [200, undefined],
    [503, "STORE_UNAVAILABLE"],
    [503, "STORE_UNAVAILABLE"],
  ]);
  await eventually(async () => expect((await ended(desk, job)).state).toBe("succeeded"));
});
