import { expect, test } from "vitest";
import { ended, PIN, plan, startJob, tenants, WITH_PIN } from "../combinations/runtime-support.ts";
import { skill } from "../support/project.ts";
import { newSqlite } from "./sqlite-database.ts";

test("a subagent's thread is encrypted once a call with a writeOnly value sends it a message", async () => {
  const served = await tenants({
    packs: ["agent"],
    skills: [skill("tell", { entry: "tell.mjs", parameters: { ...WITH_PIN, additionalProperties: true } })],
    files: {
      "tell.mjs": `export async function run({ id, pin }, ctx) {
        await ctx.agent.send(id, pin);
        await ctx.agent.run({ id });
      }`,
    },
  });
  const id = (await served.mei.call("subagent", { prompt: plan(["sales"]) })).result.agent_id;
  const job = await startJob(served.mei, "tell", { id, pin: PIN });
  expect((await ended(served.mei, job)).state).toBe("succeeded");
  expect((await served.mei.get(`/threads/${id}`)).text).toContain(PIN);
  expect(newSqlite(served).bytes().includes(PIN)).toBe(false);
});
