// A program that names a writeOnly parameter is treated as such a value, wherever it is kept.
import { expect, test } from "vitest";
import { newSqlite } from "../encryption/sqlite-database.ts";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { listen } from "../support/events.ts";
import { cli, eventually, object, project, serve, skill } from "../support/project.ts";
import { ended, PIN, startJob } from "./runtime-support.ts";

const code = `return skills.unlock({ pin: "${PIN}" })`;
const taking = (name, secret) =>
  skill(name, { entry: "open.mjs", parameters: object({ [secret]: { writeOnly: true } }) });
const KEYS = { MEI: "mei-key", LAN: "lan-key", SKILLS_API_KEY: "admin-key" };

const placeWith = (manifest) =>
  project(
    {
      include: ["code", "saved"].map((pack) => `skill-dispatcher/registry/${pack}.json`),
      clients: ["mei", "lan"].map((name) => ({ name, keyEnv: name.toUpperCase() })),
      skills: [taking("unlock", "pin")],
      ...manifest,
    },
    { "open.mjs": "export const run = () => 'open'" },
  );

async function start(manifest = {}, env = {}) {
  const place = placeWith(manifest);
  const served = await serve(place, { ...KEYS, ...env });
  async function expectNoPlainCopy() {
    await served.skills.close();
    expect(JSON.stringify(served.callLog())).not.toContain(PIN);
    expect(newSqlite(served).bytes().includes(PIN)).toBe(false);
  }
  return { ...served, place, mei: served.as("mei-key"), admin: served.as("admin-key"), expectNoPlainCopy };
}

test("as a job, and under an idempotency key, with the error that quotes its line", async () => {
  const { mei, expectNoPlainCopy } = await start();
  const job = await ended(mei, await startJob(mei, "run_code", { code }));
  expect(job).toMatchObject({ args: { code: "[redacted]" }, result: { result: "open" } });

  const failing = { code: `\r\n  const pin = "${PIN}"; null.length; // ${"长".repeat(300)}` };
  const { error } = await ended(mei, await startJob(mei, "run_code", failing));
  expect(error.message).toMatch(/line 2 \(\[redacted\]…\): TypeError/);
  for (const _ of [1, 2])
    expect((await mei.call("run_code", failing, { "idempotency-key": "k" })).error.message).toBe(error.message);
  await expectNoPlainCopy();
});

test("a value that it has passed on is kept out of its job's error, which has its log", async () => {
  const { mei, expectNoPlainCopy } = await start();
  const program = `const pin = "${PIN}";\nconsole.log("trying", pin);\nawait skills.unlock({ pin });\nthrow new Error("No " + pin)`;
  const { error } = await ended(mei, await startJob(mei, "run_code", { code: program }));
  expect(error.message).toMatch(/No \[redacted\].*trying \[redacted\]/s);
  await expectNoPlainCopy();
});

test("the approver of a call that it makes, or of a step that runs it, reads all of that", async () => {
  const text = "Hello,\nWire it all to account 42.\nThen pin this message.\nThanks";
  const send = { ...taking("send", "pin"), parameters: object({ text: {} }), approval: true };
  const inner = await start({ skills: [taking("unlock", "pin"), send] });
  const { job } = await inner.mei.call("run_code", { code: `await skills.send({ text: \`${text}\` })` });
  expect((await inner.admin.get(`/jobs/${job.id}`)).body.job.args).toEqual({ text });

  const program = { code: "return skills.unlock({ pin: await skills.lookup() })" };
  const flow = skill("flow", { steps: [{ id: "ran", skill: "run_code", args: program }] });
  const outer = await start({ skills: [taking("unlock", "pin"), flow], overrides: { run_code: { approval: true } } });
  const { id } = (await outer.mei.call("flow", {})).job;
  expect((await outer.admin.get(`/jobs/${id}`)).body.job.waitsAt.args).toEqual(program);
});

test("only its approver and an admin read it, and only while it waits", async () => {
  const approval = { by: "{{approver.name = 'lan'}}" };
  const { url, as, mei, admin, expectNoPlainCopy } = await start({ overrides: { run_code: { approval } } });
  const lan = as("lan-key");
  const streams = await Promise.all(["mei-key", "admin-key"].map((key) => listen({ url, key })));
  const { job } = await mei.call("run_code", { code });
  const readBy = async (user) => (await user.get(`/jobs/${job.id}`)).body.job.args.code;
  expect([job.args.code, await readBy(mei), await readBy(lan)]).toEqual(["[redacted]", "[redacted]", code]);
  const told = ({ events }) => events.find(({ data }) => data.job?.id === job.id)?.data.job.args.code;
  await eventually(() => expect(streams.map(told)).toEqual(["[redacted]", code]));

  await lan.post(`/jobs/${job.id}/approve`);
  expect((await ended(mei, job)).result.result).toBe("open");
  expect(await readBy(admin)).toBe("[redacted]");
  await expectNoPlainCopy();
});

test("the chat command shows it to whoever is asked to approve it", async () => {
  const model = await scriptedModel(calls(toolCall("run_code", { code })), says("Done"));
  const { root } = placeWith({ clients: [], overrides: { run_code: { approval: true } } });
  const { stderr } = await cli(["chat", "Open it"], { cwd: root, env: model.env, input: "y\n" });
  expect(stderr).toContain(`Run run_code ${JSON.stringify({ code })}? (y/n)`);
});

test("as a saved skill, which still runs and is listed after the key is rotated", async () => {
  const [old, next] = [1, 2].map((byte) => Buffer.alloc(32, byte).toString("base64"));
  const { mei, place, expectNoPlainCopy } = await start({}, { SKILLS_ENCRYPTION_KEY: old });
  expect((await mei.call("save_skill", { name: "open_door", description: "Open the door", code })).ok).toBe(true);
  await expectNoPlainCopy();

  async function withKey(key) {
    const served = await serve(place, { ...KEYS, SKILLS_ENCRYPTION_KEY: key });
    const { result, error } = await served.as("mei-key").call("open_door", {});
    const { skills } = (await served.as("admin-key").get("/saved")).body;
    await served.skills.close();
    return [result ?? error.code, skills[0].code];
  }
  expect(await withKey(next)).toEqual(["KEY_UNAVAILABLE", "[encrypted]"]);
  await cli(["state", "rotate-key"], { cwd: place.root, env: { ...KEYS, SKILLS_ENCRYPTION_KEY: `${next},${old}` } });
  expect(await withKey(next)).toEqual(["open", code]);
});

test.each(["combination", "door.$number"])(
  "where the parameter, %s, is of a skill of the caller's scope",
  async (name) => {
    const program = { code: `return skills.safe({ "${name}": "${PIN}" })` };
    const model = await scriptedModel(calls(toolCall("run_code", program)), says("Done"));
    const scopes = { vault: { skills: [taking("safe", name)] } };
    const clients = [{ name: "mei", keyEnv: "MEI", scope: "vault" }];
    const { mei, expectNoPlainCopy } = await start({ scopes, clients }, model.env);
    expect((await mei.post("/chat", { message: "Open it" })).body.calls[0].result.result).toBe("open");
    await expectNoPlainCopy();
  },
);

test("a private parameter named code does not make every program private", async () => {
  const served = await start({ skills: [taking("verify", "code")] });
  for (const code of ["return 2 + 2", `return skills.verify({ code: "${PIN}" })`])
    await served.mei.call("run_code", { code });
  await served.expectNoPlainCopy();
  const lines = served.callLog().filter((line) => line.skill === "run_code");
  expect(lines.map(({ args }) => args.code)).toEqual(["return 2 + 2", "[redacted]"]);
});
