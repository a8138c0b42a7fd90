import { createHook } from "node:async_hooks";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { scriptedModel } from "../support/endpoints.ts";
import { startPostgres } from "../support/postgres.ts";
import { eventually, open } from "../support/project.ts";
import { inState, journalSuite, obedient, shop } from "./journal-suite.ts";

const postgres = await startPostgres();
afterAll(() => postgres.remove());

describe("on PostgreSQL", () =>
  journalSuite(
    () => postgres.newDatabase(),
    (text, env) => postgres.query(env.SKILLS_DATABASE_URL, text),
    ["inline", "worker"],
  ));

/** The timers created from now on that are still pending, including unref'd ones. */
function liveTimers() {
  const live = new Set();
  const init = (id, type) => type === "Timeout" && live.add(id);
  const hook = createHook({ init, destroy: (id) => live.delete(id) }).enable();
  onTestFinished(() => void hook.disable());
  return live;
}

test.each([
  ["SQLite", async () => ({})],
  ["PostgreSQL", () => postgres.newDatabase()],
])(
  "on %s, a thousand waiting agents hold no slot or timer, and all resume",
  async (_, database) => {
    const model = await scriptedModel(obedient);
    const { skills } = await open(shop(), { ...(await database()), ...model.env });
    const timers = liveTimers();
    await Promise.all(Array.from({ length: 1000 }, () => skills.call("clerk", { message: "refund" }, { async: true })));
    await inState(skills, "waiting", 1000);
    expect(await skills.jobs.list({ state: "running" })).toEqual([]);
    // The remaining timers belong to the connection pools and periodic upkeep.
    await eventually(() => expect(timers.size).toBeLessThan(50));
    const { job } = await skills.call("look", {}, { async: true });
    expect((await skills.jobs.get(job.id, { waitMs: 10_000 })).state).toBe("succeeded");

    await skills.jobs.denyAll({ skill: "refund" });
    await inState(skills, "succeeded", 1001);
    expect(model.requests).toHaveLength(2000);
  },
  180_000,
);
