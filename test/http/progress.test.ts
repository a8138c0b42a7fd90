import { expect, test } from "vitest";
import { listen } from "../support/events.ts";
import { eventually, project, serve, skill } from "../support/project.ts";

test("a call streams its latest progress, and then its result", async () => {
  const served = await serve(project([]));
  const finish = {};
  const run = (_, { progress }) => {
    for (let done = 1; done <= 5000; done++) progress(done, 5000, "复制中");
    return new Promise((resolve) => Object.assign(finish, { resolve }));
  };
  served.skills.register(skill("copy", { run }));
  const stream = await listen(served, "/skills/copy", {});
  await eventually(() => expect(stream.of("progress")).toEqual([{ done: 5000, total: 5000, message: "复制中" }]));
  finish.resolve("copied");
  expect(await stream.ended).toBe("ended");
  expect(stream.of("result")).toMatchObject([{ ok: true, result: "copied" }]);
});

test("a call with no progress to report is answered as usual, and hanging up cancels one that streams", async () => {
  const served = await serve(project([]));
  const signals = [];
  const run = (_, { progress, signal }) => new Promise(() => [signals.push(signal), progress(1)]);
  served.skills.register(skill("copy", { run }));
  const refused = await served.post("/skills/copy", { odd: 1 }, { accept: "text/event-stream" });
  expect([refused.status, refused.body.error.code]).toEqual([400, "INVALID_ARGS"]);
  (await listen(served, "/skills/copy", {})).hangUp();
  await eventually(() => expect(signals[0].aborted).toBe(true));
});
