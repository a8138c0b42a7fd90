import { once } from "node:events";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { ASYNC, KEYS, statePlace, withClients } from "../jobs/suite.ts";
import { listen } from "../support/events.ts";
import { client, eventually, project, serve, skill, spawnServer } from "../support/project.ts";

test("responses that are not read are dropped past a total, while readers get theirs whole", async () => {
  const { url, app, call } = await serve(
    project([skill("large", { entry: "a.mjs" })], { "a.mjs": "export const run = () => 'x'.repeat(10e6)" }),
  );
  const responses = [];
  app.server.on("request", ({ headers }, response) => headers["x-idle"] && responses.push(response));
  for (let count = 0; count < 12; count++) {
    const socket = connect(new URL(url).port, "127.0.0.1").on("error", () => {});
    onTestFinished(() => socket.destroy());
    socket.write("POST /skills/large HTTP/1.1\r\nHost: localhost\r\nX-Idle: 1\r\n\r\n");
    await once(socket, "readable");
  }
  const results = await Promise.all(Array.from({ length: 8 }, () => call("large")));
  for (const { result } of results) expect(result).toHaveLength(10e6);
  await eventually(() => expect(responses.filter(({ destroyed }) => !destroyed).length).toBeLessThanOrEqual(6));
});

test("a prompt reader of events outlasts a burst of large ones", async () => {
  const { desk } = withClients(await serve(statePlace(), KEYS));
  const stream = await listen(desk);
  await Promise.all(Array.from({ length: 20 }, () => desk.call("send", { tag: "x".repeat(250_000) }, ASYNC)));
  const succeeded = () => new Set(stream.of("job").flatMap(({ job }) => (job.result ? job.id : [])));
  await eventually(() => expect(succeeded().size).toBe(20), 20_000);
});

test("one client's calls leave room for another's", async () => {
  const { desk, shop, effects, release } = withClients(
    await serve(statePlace(), { ...KEYS, SKILLS_MAX_IN_FLIGHT: "8" }),
  );
  const held = Array.from({ length: 6 }, () => desk.call("send", { hold: true }));
  await eventually(() => expect(effects()).toHaveLength(6));
  expect((await desk.call("send")).error.code).toBe("OVERLOADED");
  expect((await shop.call("send")).ok).toBe(true);
  release();
  await Promise.all(held);
});

test("a client that is still sending too large a body is told why it is refused", async () => {
  const { url } = await spawnServer(project([]));
  const body = JSON.stringify({ text: "x".repeat(20e6) });
  for (let round = 0; round < 10; round++)
    expect((await client(url).post("/skills/a", body)).body.error.code).toBe("TOO_LARGE");
});
