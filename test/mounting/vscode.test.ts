import { expect, test } from "vitest";
import { cli, open, project } from "../support/project.ts";
import { SHOP_KEY, shop, shopOverHttp, shopProject } from "./shop.ts";

const variable = (name) => `\${${name}}`;
const serversOf = (skills) => [...new Set(skills.list().map(({ name }) => name.split("_")[0]))].sort();

test("a whole .vscode/mcp.json is a manifest, and its inputs are variables", async () => {
  const place = project(undefined, {
    events: "",
    "tools/start.mjs": `await import(${JSON.stringify(shop().args[0])});`,
  });
  const { entry } = await shopOverHttp(place);
  const script = `${variable("workspaceFolder")}${variable("/")}${variable("input:path")}/start.mjs`;
  place.write(
    ".vscode/mcp.json",
    `{
  // Asked for at the first start
  "inputs": [
    { "type": "promptString", "id": "shop-pat", "description": "Key", "password": true },
    { "type": "pickString", "id": "path", "options": ["tools"], "default": "tools" },
  ],
  "servers": {
    "local": ${JSON.stringify({ type: "stdio", command: process.execPath, args: [script], dev: { watch: "*.js" } })},
    "remote": { "type": "http", "url": "${entry.url}", "gallery": true, "version": "1.0.0",
      "headers": { "Authorization": "Bearer ${variable("input:shop-pat")}" } },
  },
}`,
  );
  const registry = place.path(".vscode/mcp.json");
  const { stdout } = await cli(["check", "--json", "--registry", registry]);
  expect(JSON.parse(stdout).problems).toContainEqual(
    expect.objectContaining({ line: 9, message: 'The MCP server "remote" is left out until you set INPUT_SHOP_PAT.' }),
  );
  expect(stdout).not.toContain("no effect");

  place.write(".env", `INPUT_SHOP_PAT=${SHOP_KEY}`);
  const { skills } = await open({ ...place, registry });
  await skills.ready();
  expect(serversOf(skills)).toEqual(["local", "remote"]);
});

test("a password input is kept out of messages", async () => {
  const servers = { crm: { command: `./${variable("input:pin")}` } };
  const place = project({ inputs: [{ id: "pin", password: true }], servers });
  const { stdout } = await cli(["check"], { cwd: place.root, env: { INPUT_PIN: "open-sesame-1234" } });
  expect(stdout).toContain('"crm" is down');
  expect(stdout).not.toContain("sesame");
});

test("a password's default is kept out of messages", async () => {
  const servers = { crm: { command: `./${variable("input:pin")}` } };
  const place = project({ inputs: [{ id: "pin", password: true, default: "open-sesame-1234" }], servers });
  const { stdout, stderr } = await cli(["check"], { cwd: place.root });
  expect(stdout).toContain('"crm" is down');
  expect(stdout + stderr).not.toContain("sesame");
});

test.each([
  ["密钥", "地址", "INPUT_u5BC6u94A5", "INPUT_u5730u5740"],
  ["api-key", "api_key", "INPUT_APIu002DKEY", "INPUT_APIu005FKEY"],
])("the inputs %s and %s have a variable each", async (one, other, first, second) => {
  const servers = { crm: { command: `./${variable(`input:${one}`)}`, args: [variable(`input:${other}`)] } };
  const place = project({ inputs: [{ id: one }, { id: other }], servers });
  const { stdout } = await cli(["check"], { cwd: place.root, env: { [first]: "set" } });
  expect(stdout).toContain(`"crm" is left out until you set ${second}.`);
});

test("both keys are served, with overrides, and each finding is under the key that has it", async () => {
  const place = shopProject({
    mcpServers: { a: shop("", { timeot: 1 }), same: shop() },
    servers: { b: shop("", { evn: {} }), same: shop() },
    overrides: { "b_*": { tags: ["vscode"] } },
    sandbox: {},
  });
  const { skills } = await open(place);
  await skills.ready();
  expect(serversOf(skills)).toEqual(["a", "b", "same"]);
  expect(skills.list().find(({ name }) => name.startsWith("b_")).tags).toEqual(["vscode"]);
  const lines = place.read("registry/skills.json").split("\n");
  const ignored = (await skills.check()).filter(({ message }) => message.includes("no effect"));
  expect(ignored.map(({ line }) => /\w+/.exec(lines[line - 1])[0])).toEqual(["timeot", "evn", "sandbox"]);
});

test.each([
  ['{"mcpServers": {"a": {"command": "x"}},\n"servers": {\n"a": {"command": "y"}}}', /has a different "a"/],
  ['{"servers": {\n"a": {\n"args": "x"}}}', /expected an array/],
])("the manifest %j is refused at its line", async (text, message) => {
  const { problems } = await open(project(text)).catch((error) => error);
  expect(problems).toMatchObject([{ line: 3, message: expect.stringMatching(message) }]);
});
