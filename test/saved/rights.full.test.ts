import { expect, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { eventually, open, serve } from "../support/project.ts";
import { CLIENTS, DOUBLE, echo, KEYS, manifest, program, savedProject } from "./project.ts";

const tenant = (claims) => ({ caller: { name: "sam", claims } });

test("a tenant of the same name has its own, and a new token keeps them", async () => {
  const { skills } = await open(savedProject());
  await skills.call("save_skill", DOUBLE, tenant({ org: "a", exp: 1 }));
  expect((await skills.call("double", { n: 1 }, tenant({ org: "a", exp: 2 }))).result).toBe(2);
  expect((await skills.call("double", { n: 1 }, tenant({ org: "b" }))).error.code).toBe("UNKNOWN_TOOL");
  expect((await skills.search("quantity", tenant({ org: "a" }))).skills[0].name).toBe("double");
  expect((await skills.search("quantity", tenant({ org: "b" }))).skills).toEqual([]);
});

test("it has its caller's scope of the day, and stops without the pack", async () => {
  const scoped = (deny) => ({ scopes: { team: { deny } }, clients: [{ ...CLIENTS[0], scope: "team" }] });
  const service = await serve(savedProject(scoped(["pay"])), KEYS);
  const ann = service.as(KEYS.ANN);
  const reload = (fields) => {
    service.save(manifest(fields));
    return service.skills.reload();
  };
  const refusalOf = async (name) => (await ann.call("save_skill", { ...DOUBLE, name })).error.message.replace(name, "");
  expect(await refusalOf("pay")).toBe(await refusalOf("echo"));
  await ann.call("save_skill", DOUBLE);
  await reload(scoped(["echo"]));
  expect((await ann.call("double", { n: 1 })).error.message).toContain('no skill named "echo"');
  for (const fields of [scoped(["save_skill"]), scoped(["run_code"]), { ...scoped([]), include: [] }]) {
    await reload(fields);
    expect((await ann.call("double", { n: 1 })).error.code).toBe("UNKNOWN_TOOL");
  }
  await reload(scoped([]));
  expect((await ann.call("double", { n: 1 })).result).toBe(2);
  await reload({ clients: [CLIENTS[1]] });
  await eventually(async () => expect((await service.skills.saved.list()).skills).toEqual([]));
});

test("it gives way to a skill that gets its name later", async () => {
  const { skills, save } = await open(savedProject());
  await skills.call("save_skill", DOUBLE);
  save(manifest({ skills: [echo("twice", { aliases: ["double"] })] }));
  await skills.reload();
  expect(await skills.call("double", { n: 1 })).toMatchObject({ skill: "twice", result: { n: 1 } });
  expect(skills.list().map(({ name }) => name)).not.toContain("double");
  expect((await skills.call("delete_skill", { name: "double" })).ok).toBe(true);
});

test("a chat with fewer skills gains none through it, and plan mode does not run it", async () => {
  const model = await scriptedModel(({ body }) =>
    body.messages.at(-1).role === "tool" ? says("Done") : calls(toolCall("double", { n: 1 })),
  );
  const { skills } = await open(savedProject(), model.env);
  await skills.call("save_skill", DOUBLE);
  const callIn = async (fields) => (await skills.chat({ message: "Go", ...fields })).calls[0];
  expect((await callIn({ toolIds: ["double"] })).error.message).toContain('no skill named "echo"');
  expect((await callIn({ toolIds: ["double", "echo"] })).result).toBe(2);
  expect((await callIn({ toolIds: ["echo"] })).error.code).toBe("UNKNOWN_TOOL");
  expect((await callIn({ plan: true })).ok).toBe(false);
});

test("a call inside it waits for approval", async () => {
  const { skills } = await open(savedProject());
  await skills.call("save_skill", program("settle", "await skills.pay({ sum: 5 }); return 'paid'"));
  const { error, job } = await skills.call("settle");
  expect([error.code, job.skill]).toEqual(["APPROVAL_REQUIRED", "pay"]);
  await skills.jobs.approve(job.id);
  expect((await skills.jobs.get(job.id, { waitMs: 10_000 })).result).toEqual({ sum: 5 });
});

test("an approval of run_code applies, and is for the code as it was", async () => {
  const { skills } = await open(savedProject({ overrides: { run_code: { approval: true } } }));
  await skills.call("save_skill", program("which", "return 'old'"));
  const { job } = await skills.call("which");
  await skills.call("save_skill", program("which", "return 'new'"));
  await skills.jobs.approve(job.id);
  expect((await skills.jobs.get(job.id, { waitMs: 10_000 })).result.result).toBe("old");
});

test("saved skills call each other, but never in a circle or without end", async () => {
  const { skills } = await open(savedProject());
  await skills.call("save_skill", program("ping", "return skills.pong()"));
  await skills.call("save_skill", program("pong", "return skills.ping()"));
  expect((await skills.call("ping")).error.message).toContain('no skill named "ping"');
  await skills.call("save_skill", program("level_0", "return 0"));
  for (let n = 1; n < 8; n++)
    await skills.call("save_skill", program(`level_${n}`, `return 1 + await skills.level_${n - 1}()`));
  expect((await skills.call("level_6")).result).toBe(6);
  const code =
    "await skills.save_skill({ name: 'fresh', description: 'New', code: 'return 7' }); return skills.fresh()";
  expect((await skills.call("run_code", { code })).result.result).toBe(7);
  await skills.call("save_skill", program("level_8", "return skills.level_7()"));
  expect((await skills.call("level_8")).error.message).toContain("levels deep");
});

test("a repeat of a failed call with the same key does not run it again", async () => {
  const { skills } = await open(savedProject());
  const made = [];
  skills.register({ name: "count", description: "Counts", run: () => made.push(1) });
  await skills.call("save_skill", program("half", "await skills.count(); throw new Error('Half way')"));
  for (const _ of [1, 2])
    expect((await skills.call("half", {}, { idempotencyKey: "once" })).error.message).toContain("Half way");
  expect(made).toEqual([1]);
});

test("arguments reach the code as they are, up to a size", async () => {
  const { skills } = await open(savedProject());
  await skills.call("save_skill", { ...program("same", "return args"), parameters: { type: "object" } });
  const args = { text: "\"')); `1` \\ \n \u2028 你好", list: [null, 1.5] };
  expect((await skills.call("same", args)).result).toEqual(args);
  expect((await skills.call("same", { text: "x".repeat(100_000) })).error.message).toContain("Send less");
});

test("code that does not await its calls fails", async () => {
  const { skills } = await open(savedProject());
  await skills.call("save_skill", program("hasty", "skills.echo({}); return 1"));
  expect((await skills.call("hasty")).error.message).toContain("without awaiting");
});

test("a caller has room for 50, and may still replace one", async () => {
  const { skills } = await open(savedProject());
  const save = (index) => skills.call("save_skill", program(`one_${index}`, "return 1"));
  const outcomes = await Promise.all(Array.from({ length: 52 }, (_, index) => save(index)));
  expect(outcomes.flatMap(({ error }) => error?.code ?? [])).toEqual(["SKILL_ERROR", "SKILL_ERROR"]);
  expect((await save(outcomes.findIndex(({ ok }) => ok))).result.replaced).toBe(true);
});

test("the pack works under other names, and when a reload brings it", async () => {
  const { skills, save } = await open(savedProject({ include: [] }));
  const added = [];
  skills.on("tools/change", (change) => added.push(...change.added));
  save(manifest({ overrides: { save_skill: { name: "my_save_skill" }, run_code: { name: "my_run_code" } } }));
  await skills.reload();
  await skills.call("my_save_skill", DOUBLE);
  expect((await skills.call("double", { n: 3 })).result).toBe(6);
  expect(added.at(-1)).toBe("double");
});
