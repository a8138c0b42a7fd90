import { expect, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { eventually, open, project, skill } from "../support/project.ts";
import { as, effectsIn, FILES, handler, outcomeOf } from "./support.ts";

const records = [
  handler("send"),
  handler("pay", { approval: true }),
  skill("clerk", { agent: { instructions: "Pay.", skills: ["pay"] } }),
];

async function paying() {
  const pay = calls(toolCall("pay", { what: "10 to Bob" }));
  const model = await scriptedModel(({ body }) => (body.messages.at(-1).role === "tool" ? says("Paid") : pay));
  return open(project(records, FILES), model.env);
}

test("two agent jobs that make the same call need two approvals, and make two payments", async () => {
  const place = await paying();
  const { jobs } = place.skills;
  const runs = await Promise.all([1, 2].map(() => place.skills.call("clerk", { message: "Pay" }, { async: true })));
  await eventually(async () => expect(await jobs.list({ state: "awaiting_approval" })).toHaveLength(2));
  for (const { id } of await jobs.list({ state: "awaiting_approval" })) await jobs.approve(id);
  for (const { job } of runs) expect((await jobs.get(job.id, { waitMs: 10_000 })).result).toBe("Paid");
  expect(effectsIn(place)).toHaveLength(2);
});

test("a thread that asks again gets its own waiting job, and another thread gets another", async () => {
  const { skills } = await paying();
  const { job } = await skills.call("pay", { what: "10 to Bob" }, { repair: true });
  const [first, second] = [await skills.chat("Pay"), await skills.chat("Pay")];
  expect(first.job.id).toBe(job.id);
  expect(second.job.id).not.toBe(job.id);
  for (const { threadId, job } of [first, second])
    expect((await skills.chat({ threadId, message: "Pay" })).job.id).toBe(job.id);
});

test("one user under two tenants shares no waiting job and no key, and a new token changes nothing", async () => {
  const place = await open(project(records, FILES));
  const token = (org, jti) =>
    as({ sub: "mei", org, groups: jti === 1 ? ["x", "y"] : ["y", "x"], jti, iat: jti, exp: jti + 60 });
  const waiting = async (who) => (await place.skills.call("pay", {}, { ...who, repair: true })).job.id;
  const keyed = (who) => place.skills.call("send", {}, { ...who, idempotencyKey: "k" });
  const [job, first] = [await waiting(token("acme", 1)), await keyed(token("acme", 1))];
  expect(await waiting(token("acme", 2))).toBe(job);
  expect(await keyed(token("acme", 2))).toEqual(first);
  expect(await waiting(token("beta", 3))).not.toBe(job);
  expect(outcomeOf(await keyed(token("beta", 3)))).toBe("CONFLICT");
  place.save([]);
  await place.skills.reload();
  expect(outcomeOf(await keyed(token("beta", 3)))).toBe("CONFLICT");
  expect(effectsIn(place)).toHaveLength(1);
});
