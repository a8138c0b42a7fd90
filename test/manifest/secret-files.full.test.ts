import { mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { mockServer, says, scriptedModel } from "../support/endpoints.ts";
import { eventually, open, project, serve, skill, spawnServer } from "../support/project.ts";

/** As Kubernetes does it: each file is a link through `..data`, which is swapped. */
function mount(place, version, values) {
  for (const [name, value] of Object.entries(values)) place.write(`secrets/..${version}/${name}`, value);
  symlinkSync(`..${version}`, place.path("secrets/..next"));
  renameSync(place.path("secrets/..next"), place.path("secrets/..data"));
  if (version === 1)
    for (const name of Object.keys(values)) symlinkSync(`..data/${name}`, place.path(`secrets/${name}`));
}

test("mounted secrets reach connections, code, clients and the model, are rotated live, and are redacted", async () => {
  const [api, model] = [
    await mockServer(({ headers }) => ({ got: headers.authorization })),
    await scriptedModel(says("Hi")),
  ];
  const reads = { requires: { env: ["MAGIC"] } };
  const manifest = {
    include: ["top.skill.mjs"],
    clients: [{ name: "desk", keyEnv: "DESK" }],
    connections: { crm: { http: { baseUrl: api.url, headers: { authorization: "Bearer {{env.MAGIC}}" } } } },
    skills: [
      skill("crm", { http: { connection: "crm", url: "/" } }),
      skill("worker", { entry: "a.mjs", isolation: "worker", ...reads }),
    ],
  };
  const place = project(manifest, {
    "a.mjs": "export const run = () => process.env.MAGIC.at(-1);",
    "top.skill.mjs": `const magic = process.env.MAGIC; export default { ...${JSON.stringify(skill("top", reads))}, run: () => magic.at(-1) };`,
  });
  const secrets = (n) => ({ crm: `\ufeffa-long-crm-token-${n}\r\n`, desk: `desk-key-${n}\n`, llm: `model-key-${n}` });
  mount(place, 1, secrets(1));
  const files = { MAGIC_FILE: "secrets/crm", DESK_FILE: place.path("secrets/desk"), LLM_API_KEY_FILE: "secrets/llm" };
  const served = await spawnServer(place, { ...model.env, LLM_API_KEY: "", ...files });
  for (const n of [1, 2]) {
    if (n > 1) mount(place, n, secrets(n));
    const desk = served.as(`desk-key-${n}`);
    await eventually(async () =>
      expect([(await desk.call("worker")).result, (await desk.call("top")).result]).toEqual([`${n}`, `${n}`]),
    );
    expect((await desk.call("crm")).result).toEqual({ got: "Bearer [redacted]" });
    await desk.post("/chat", { message: "Hi" });
    const sent = [api, model].map(({ requests }) => requests.at(-1).headers.authorization);
    expect(sent).toEqual([`Bearer a-long-crm-token-${n}`, `Bearer model-key-${n}`]);
  }
  expect((await served.as("desk-key-1").get("/skills")).status).toBe(401);
  expect(served.output.text).not.toMatch(/Restart|crm-token/);
});

test.each([
  ["is missing", undefined, {}, "There is no such file."],
  ["is empty", "\n", {}, "It is empty."],
  ["is UTF-16", Buffer.from("\ufeffkey", "utf16le"), {}, "is not UTF-8"],
  ["is too large", "x".repeat(2 ** 20 + 1), {}, "over 1 MiB"],
  ["differs from the variable", "one", { SKILLS_API_KEY: "two", CRM: "two" }, "are set. Remove one."],
])("the service does not start if a secret's file %s", async (_, content, env, message) => {
  const place = project([skill("a", { entry: "a.mjs", requires: { env: ["CRM"] } })], content ? { key: content } : {});
  for (const name of ["SKILLS_API_KEY", "CRM"])
    await expect(open(place, { ...env, [`${name}_FILE`]: "key" })).rejects.toThrow(
      new RegExp(`${name}_FILE.*${message}`),
    );
});

test("another program's variable is left alone", async () => {
  const place = project([skill("a", { entry: "a.mjs", description: "Reads the LOG" })], {
    "a.mjs": "export const run = () => 1",
  });
  mkdirSync(place.path("folder"));
  expect(await (await open(place, { LOG_FILE: "none", SSL_CERT_FILE: "folder" })).skills.check()).toEqual([]);
});

test("a key whose file goes missing stays in force, and is reported until the file is back", async () => {
  const place = project([], { key: "first-key" });
  const served = await serve(place, { SKILLS_API_KEY_FILE: "key" });
  const problemsFor = async (key) => (await served.as(key).get("/status")).body.problems?.map(({ message }) => message);
  rmSync(place.path("key"));
  await eventually(async () =>
    expect(await problemsFor("first-key")).toEqual([expect.stringContaining("SKILLS_API_KEY_FILE")]),
  );
  expect((await served.get("/skills")).status).toBe(401);
  place.write("key", "second-key");
  await eventually(async () => expect(await problemsFor("second-key")).toEqual([]));
});

test.each([
  ["the manifest is broken", "registry/skills.json", "{"],
  [".env is broken", ".env", "FOO＝1"],
  [".env sets the variable too", ".env", "MAGIC=stale-value"],
])("a rotation takes effect while %s", async (_, file, text) => {
  const api = await mockServer(() => ({}));
  const manifest = {
    clients: [{ name: "desk", keyEnv: "MAGIC" }],
    connections: { crm: { http: { baseUrl: api.url, headers: { "x-key": "{{env.MAGIC}}" } } } },
    skills: [
      skill("crm", { http: { connection: "crm", url: "/" } }),
      skill("worker", { entry: "a.mjs", isolation: "worker" }),
    ],
  };
  const place = project(manifest, { "a.mjs": "export const run = () => process.env.MAGIC.at(-1);", key: "the-key-1" });
  const served = await spawnServer(place, { MAGIC_FILE: "key" });
  for (const n of [1, 2]) {
    const desk = served.as(`the-key-${n}`);
    await eventually(async () => expect((await desk.call("worker")).result).toBe(`${n}`));
    await desk.call("crm");
    expect(api.requests.at(-1).headers["x-key"]).toBe(`the-key-${n}`);
    if (n === 2) break;
    place.write(file, text);
    place.write("key", "the-key-2");
  }
  for (const old of ["the-key-1", "stale-value"]) expect((await served.as(old).get("/skills")).status).toBe(401);
  expect(served.output.text.split("The reload failed").length).toBeLessThan(5);
});

test("code that is edited while the manifest is broken waits for it, even through a rotation", async () => {
  const source = (n) => `export const run = () => [${n}, process.env.MAGIC];`;
  const place = project([skill("a", { entry: "a.mjs" })], { "a.mjs": source(1), ".env": "MAGIC=1" });
  const { skills } = await open(place);
  await skills.call("a");
  place.write("registry/skills.json", "{");
  place.write("a.mjs", source(2));
  place.write(".env", "MAGIC=2");
  await skills.reload();
  expect((await skills.call("a")).result[0]).toBe(1);
});

test("a model's new key is not sent to its old URL", async () => {
  const [old, next] = [await scriptedModel(says("Hi")), await scriptedModel(says("Hi"))];
  const settings = ({ url }, key) => `LLM_BASE_URL=${url}/v1\nLLM_MODEL=m\nLLM_API_KEY=${key}\n`;
  const { skills, write } = await open(project([], { ".env": settings(old, "old-key") }));
  write(".env", settings(next, "next-key"));
  await skills.reload();
  await skills.chat("Hi");
  expect(old.requests[0].headers.authorization).toBe("Bearer old-key");
});

test("a value from a file is redacted whatever its name, and has no spaces at its end", async () => {
  const source = 'export const run = () => { throw new Error("Refused <" + process.env.STRIPE + ">"); };';
  const records = [skill("a", { entry: "a.mjs", requires: { env: ["STRIPE"] } })];
  const place = project(records, { "a.mjs": source, key: "plainvalueXYZ123 \n \n" });
  const served = await spawnServer(place, { STRIPE_FILE: "key", OTEL_CONFIG_FILE: "none.yaml" });
  expect(JSON.stringify(await served.call("a")) + served.output.text).toContain("Refused <[redacted]>");
  expect(served.output.text).not.toContain("plainvalue");
});

test("a malformed manifest and a missing secret's file are reported together", async () => {
  const place = project([skill("a", { entry: "a.mjs", timeoutMs: "soon", requires: { env: ["CRM"] } })]);
  await expect(open(place, { CRM_FILE: "key" })).rejects.toThrow(/^(?=.*timeoutMs)(?=.*CRM_FILE)/s);
});
