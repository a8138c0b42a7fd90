import { expect, test } from "vitest";
import { cli, object, open, project, skill } from "../support/project.ts";

const run = { "a.mjs": "export const run = (_, ctx) => ctx.config ?? 'project'" };
const entry = "a.mjs";

test("paths, globs and packages are included, with overrides, aliases and requirements", async () => {
  const manifest = {
    include: ["more/*.json", "more/one.json", "pack/registry/skills.json"],
    overrides: { one: { name: "uno", config: 1, aliases: ["eins"] }, unwanted: { enabled: false } },
    skills: [skill("needy", { entry, requires: { env: ["NOT_SET"], programs: ["node", "no-such-program"] } })],
  };
  const { skills } = await open(
    project(manifest, {
      ...run,
      "more/one.json": { skills: [skill("one", { entry: "../a.mjs" })] },
      "node_modules/pack/package.json": { name: "pack" },
      "node_modules/pack/registry/skills.json": {
        skills: [skill("packed", { entry: "a.ts" }), skill("unwanted", { entry })],
      },
      "node_modules/pack/a.ts": "export const run = (): string => 'pack'",
    }),
  );
  expect(skills.list().map(({ name }) => name)).toEqual(["uno", "packed"]);
  expect(await skills.call("eins")).toMatchObject({ skill: "uno", result: 1 });
  expect((await skills.call("packed")).result).toBe("pack");
  expect(await skills.check()).toMatchObject([
    { severity: "warning", message: "Left out until you set NOT_SET and install no-such-program." },
  ]);
});

test("cycles and clashes name both files", async () => {
  const manifest = { include: ["b.json", "gone.json"], overrides: { sane: {} }, skills: [skill("same", { entry })] };
  const place = project(manifest, {
    ...run,
    "b.json": { include: ["registry/skills.json"], skills: [skill("same", { entry })], clients: [] },
  });
  const message = (await open(place).catch((error) => error)).message.replaceAll(`${place.root}/`, "");
  expect(message).toMatch(/^b.json:\d+:\d+: .*registry\/skills.json -> b.json -> registry\/skills.json/m);
  expect(message).toMatch(/^b.json:\d+:\d+: .*Duplicate name "same": registry\/skills.json:\d+/m);
  expect(message).toMatch(/may have "clients".*no file or package "gone.json".*Did you mean "same"/s);
});

test("check --against names what would break a caller, and only that", async () => {
  const tree = (type) => ({ ...object({ id: { type }, next: { anyOf: [{ $ref: "#" }, { type: "null" }] } }) });
  const older = [
    skill("gone", { entry }),
    skill("kept", {
      entry,
      aliases: ["old"],
      parameters: object({ a: { type: "number" }, b: { enum: [1, 2] }, c: { type: "integer" }, d: { type: "string" } }),
    }),
    skill("tree", { entry, parameters: tree(["string", "number"]) }),
  ];
  const parameters = object(
    {
      a: { type: "integer" },
      b: { enum: [1, 3] },
      c: { type: "number" },
      d: { anyOf: [{ type: "string" }, { type: "null" }] },
      e: {},
      f: { default: 1 },
    },
    ["e", "f"],
  );
  const place = project([skill("kept", { entry, parameters }), skill("tree", { entry, parameters: tree("string") })], {
    ...run,
    "older.json": { skills: older },
  });
  const { code, stdout } = await cli(["check", "--against", "older.json", "--json"], { cwd: place.root });
  expect(code).toBe(1);
  const errors = JSON.parse(stdout).problems.filter(({ severity }) => severity === "error");
  expect(errors.map(({ message }) => /change: (.*)\. Undo/.exec(message)[1])).toEqual([
    '"gone" was removed',
    "/e is newly required",
    "/a no longer takes the type number",
    "/b no longer takes 2",
    '"old" was removed',
    "/id no longer takes the type number",
    "/next/id no longer takes the type number",
  ]);
  expect((await cli(["check", "--against", "registry/skills.json"], { cwd: place.root })).code).toBe(0);
});
