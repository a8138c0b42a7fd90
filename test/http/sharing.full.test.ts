import { once } from "node:events";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { ASYNC, KEYS, statePlace, withClients } from "../jobs/suite.ts";
import { listen } from "../support/events.ts";
import { eventually, project, serve, skill } from "../support/project.ts";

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

test("a client that reads events promptly stays connected through a burst of large ones", async () => {
  const { desk } = withClients(await serve(statePlace(), KEYS));
  const stream = await listen(desk);
  await Promise.all(Array.from({ length: 20 }, () => desk.call("send", { tag: "x".repeat(250_000) }, ASYNC)));
  const succeeded = () => new Set(stream.of("job").flatMap(({ job }) => (job.result ? job.id : [])));
  await eventually(() => expect(succeeded().size).toBe(20), 20_000);
});
