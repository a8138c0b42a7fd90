import { expect, test } from "vitest";
import { shop } from "../mounting/shop.ts";
import { cli, eventually, project, serve, skill, spawnServer } from "../support/project.ts";

const FILES = {
  "a.mjs": "export const run = () => 1;",
  "broken.mjs": "throw new Error('No database');",
  "guides/bad/SKILL.md": "Only words",
  "notes.md": "",
  events: "",
};
const sound = skill("sound", { entry: "a.mjs" });
const needing = (name, variable) => skill(name, { entry: "a.mjs", requires: { env: [variable] } });

test.each([
  ["guides/bad/SKILL.md", { include: ["guides/*/SKILL.md"] }],
  ["broken.mjs", { include: ["broken.mjs"] }],
  ["notes.md", { include: ["notes.md"] }],
  ["rates", { skills: [sound, needing("rates", "RATES_KEY")] }],
  ["the server crm", { mcpServers: { crm: { url: "{{env.CRM_URL}}" } } }],
])("list and call say that %s is not loaded, and point to check", async (name, manifest) => {
  const { root: cwd } = project({ skills: [sound], ...manifest }, FILES);
  const stderr = `Not loaded: ${name}. To see why, run: skill-dispatcher check\n`;
  for (const args of [["list"], ["call", "sound"]]) {
    const outcome = await cli([...args, "--json"], { cwd });
    expect(outcome).toMatchObject({ code: 0, stderr });
    expect(JSON.stringify(JSON.parse(outcome.stdout))).toContain("sound");
  }
});

test("list tells of a mounted tool that is left out, with the manifest to check", async () => {
  const manifest = { mcpServers: { shop: shop(), twin: shop("", { prefix: "shop_" }) } };
  const { root: cwd } = project(undefined, { ...FILES, "my.json": manifest });
  expect((await cli(["list", "--registry", "my.json"], { cwd })).stderr).toContain(
    "Not loaded: some of a server's tools. To see why, run: skill-dispatcher check --registry my.json\n",
  );
});

test("what is disabled or optional is not mentioned", async () => {
  const manifest = {
    include: ["skill-dispatcher/registry/web.json"],
    skills: [{ ...sound, enabled: false }],
    mcpServers: { crm: { command: "x", disabled: true } },
  };
  expect((await cli(["list"], { cwd: project(manifest, FILES).root })).stderr).toBe("");
});

test("one unset variable is one warning, however many skills need it", async () => {
  const names = Array.from({ length: 467 }, (_, index) => `s${index}`);
  const place = project([...names.map((name) => needing(name, "SHOP_KEY")), needing("rates", "RATES_KEY")], FILES);
  const cwd = place.root;
  const line = "warning: s0, s1, s2 and 464 more: Left out until you set SHOP_KEY.";
  expect(await cli(["check", "--strict"], { cwd })).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(line),
    stderr: expect.stringContaining("2 warnings"),
  });
  expect((await cli(["call", "s400"], { cwd })).stderr).toContain("s400: Left out until you set SHOP_KEY.");
  const { problems } = (await (await serve(place)).get("/status")).body;
  expect(problems).toMatchObject([{ skill: "s0", skills: names }, { skill: "rates" }]);
  const { output } = await spawnServer(place);
  await eventually(() => expect(output.text).toContain("RATES_KEY"));
  expect(output.text.match(/SHOP_KEY/g)).toHaveLength(1);
});
