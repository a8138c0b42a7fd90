import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { startPostgres } from "../support/postgres.ts";
import { eventually, serve } from "../support/project.ts";
import { feedbackSuite, found, shopProject } from "./feedback-suite.ts";

const postgres = await startPostgres();
afterAll(() => postgres.remove());

feedbackSuite(() => postgres.newDatabase());

/** A replica that has not read the one known request, and whose database has stopped answering. */
async function replicaBehind() {
  const [place, env] = [shopProject(), await postgres.newDatabase()];
  const [one, two] = [await serve(place, env), await serve(place, env)];
  await one.post("/feedback", { examples: [{ request: "我要退钱", skill: "refund" }] });
  await two.get("/jobs");
  postgres.pause();
  onTestFinished(() => postgres.resume());
  return two;
}

test("a search waits for a database that is slow for a moment", async () => {
  const searching = found(await replicaBehind(), "退钱");
  await sleep(400);
  postgres.resume();
  expect(await searching).toEqual(["refund"]);
});

test("a search goes on without a database that hangs, and says so", async () => {
  const replica = await replicaBehind();
  for (const _ of ["waits", "does not wait again"])
    expect((await replica.get("/skills?q=parcel")).body).toMatchObject({
      skills: [{ name: "track" }],
      warning: expect.stringContaining("known requests"),
    });
  postgres.resume();
  await eventually(async () => expect(await found(replica, "退钱")).toEqual(["refund"]));
});
