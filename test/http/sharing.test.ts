import { expect, test } from "vitest";
import { KEYS, statePlace, withClients } from "../jobs/suite.ts";
import { client, eventually, project, serve, spawnServer } from "../support/project.ts";

test("one client's calls leave capacity for another's", async () => {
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
