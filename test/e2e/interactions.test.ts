import { expect, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { listen } from "../support/events.ts";
import { ANY_ARGS, cli, open, project, serve, skill } from "../support/project.ts";

const files = { "a.mjs": "export const run = () => 'done'" };
const record = (name, fields) => skill(name, { entry: "a.mjs", ...fields });
const lastToolText = (model) => model.requests.at(-1).body.messages.findLast(({ role }) => role === "tool").content;

test("a thread's next message tells the model of a call that was approved meanwhile", async () => {
  const model = await scriptedModel(calls(toolCall("pay", {})), says("Paid"));
  const { skills } = await open(project([record("pay", { approval: true })], files), model.env);
  const { threadId, job } = await skills.chat("Pay");
  await skills.jobs.approve(job.id);
  await skills.jobs.get(job.id, { waitMs: 10_000 });
  await skills.chat({ threadId, message: "Well?" });
  expect(lastToolText(model)).toBe("done");
});

test("a thread's next message tells the model not to repeat an approved call that has not ended", async () => {
  const model = await scriptedModel(calls(toolCall("pay", {})), says("Wait"));
  const env = { ...model.env, SKILLS_JOB_CONCURRENCY: "0" };
  const { skills } = await open(project([record("pay", { approval: true })], files), env);
  const { threadId, job } = await skills.chat("Pay");
  await skills.jobs.approve(job.id);
  await skills.chat({ threadId, message: "Well?" });
  expect(lastToolText(model)).toContain("Do not call it again");
});

test("the chat command runs a call that its user approves", async () => {
  const model = await scriptedModel(calls(toolCall("pay", {})), says("Paid"));
  const { root } = project([record("pay", { approval: true })], files);
  const { stderr } = await cli(["chat", "Pay"], { cwd: root, env: model.env, input: "是\n" });
  expect(stderr).toContain("← done");
});

test("a nested agent loses a skill that a reload removes in mid-run", async () => {
  let opened;
  const removeAndCall = async () => {
    opened.save([]);
    await opened.skills.reload();
    return calls(toolCall("pay", {}));
  };
  const model = await scriptedModel(removeAndCall, says("Gone"));
  opened = await open(project([record("pay")], files), model.env);
  opened.skills.register(skill("helper", { run: (_, { agent }) => agent.run({ prompt: "Pay" }) }));
  await opened.skills.call("helper");
  expect(lastToolText(model)).toContain("UNKNOWN_TOOL");
});

test("a model that fails once a stream has begun ends it with an error event", async () => {
  const model = await scriptedModel((_, response) => response.writeHead(400).end("{}"));
  const stream = await listen(await serve(project([]), model.env), "/chat", { message: "Hi" });
  await stream.ended;
  expect(stream.of("error")).toMatchObject([{ error: { code: "LLM_ERROR" } }]);
});

test("a queued job whose skill comes to need approval does not run without it", async () => {
  const place = project([record("pay")], files);
  const intake = await open(place, { SKILLS_JOB_CONCURRENCY: "0" }, { watch: false });
  const { job } = await intake.skills.call("pay", {}, { async: true });
  await intake.skills.close();
  place.save([record("pay", { approval: true })]);
  const { skills } = await open(place, { SKILLS_REPLICA_WAIT_SECONDS: "1" });
  expect(await skills.jobs.get(job.id, { waitMs: 15_000 })).toMatchObject({ error: { code: "CONFLICT" } });
});

test("a retried keyed call gets its stored outcome after a reload has tightened the schema", async () => {
  const { skills, save } = await open(project([record("pay", { parameters: ANY_ARGS })], files));
  const first = await skills.call("pay", { n: 1 }, { idempotencyKey: "k" });
  save([record("pay")]);
  await skills.reload();
  expect(await skills.call("pay", { n: 1 }, { idempotencyKey: "k" })).toEqual(first);
});

test("check --against reports a scope that has lost a skill", async () => {
  const manifest = (deny) => ({ skills: [record("pay")], scopes: { desk: { deny } } });
  const { root } = project(manifest(["pay"]), { ...files, "old.json": manifest([]) });
  expect((await cli(["check", "--against", "old.json"], { cwd: root })).stdout).toContain('"desk" no longer sees it');
});
