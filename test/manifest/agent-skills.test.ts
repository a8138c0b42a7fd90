import { existsSync, symlinkSync } from "node:fs";
import { SkillsClient } from "@modelcontextprotocol/client/ext/skills";
import { expect, test } from "vitest";
import { mcpClient, textOf } from "../support/mcp.ts";
import { cli, eventually, open, project, serve } from "../support/project.ts";

const markdown = (fields = "description: 退款政策 for orders", body = "Refund within 30 days.") =>
  `---\nname: refunds\n${fields}\n---\n${body}\n`;
const FILE = "guides/refunds/SKILL.md";
const guides = (files, manifest) =>
  project({ skills: [], include: ["guides/*/SKILL.md"], ...manifest }, { [FILE]: markdown(), ...files });

test.each(
  Object.entries({
    plain: markdown(),
    "keys that are no ASCII words": markdown("description: 退款政策 for orders\n$schema: x\n作者: 王"),
    "CRLF and a byte-order mark": `\ufeff${markdown().replaceAll("\n", "\r\n")}`,
    "folded YAML": markdown("description: >\n  退款政策\n  for orders"),
    "quotes, a comment and other fields": markdown(
      'description: "退款政策 for orders" # why\nmetadata:\n  since: 2026-01-01',
    ),
  }),
)("a file with %s is a skill, and the official client verifies it", async (_, text) => {
  const served = await serve(guides({ [FILE]: text }));
  expect(await served.skills.check()).toEqual([]);
  expect((await served.skills.search("退款")).skills).toMatchObject([
    { description: "退款政策 for orders", readOnly: true },
  ]);
  expect((await served.call("refunds")).result).toBe("Refund within 30 days.");
  const reader = new SkillsClient((await mcpClient("2026", served)).client);
  const [entry] = (await reader.list()).skills;
  expect(await reader.read(entry)).toMatchObject({ verified: true, frontmatter: { name: "refunds" } });
});

test.each([
  ["Only words", 1, /no frontmatter/],
  ["---\nname: refunds\n", 1, /never ends/],
  ["---\nOnly words\n---\n", 2, /not valid YAML/],
  [markdown("description: # to do"), 3, /"description" that is text/],
  [markdown("description: One\ndescription: Two"), 4, /"description" twice/],
  [Buffer.from(`\ufeff${markdown()}`, "utf16le"), 1, /not UTF-8/],
])("the file %j is reported with its line, and the other skill still loads", async (text, line, message) => {
  const place = guides({ "guides/bad/SKILL.md": text });
  const { skills } = await open(place);
  expect(await skills.check()).toMatchObject([
    { severity: "error", file: place.path("guides/bad/SKILL.md"), line, message: expect.stringMatching(message) },
  ]);
  expect((await skills.call("refunds")).ok).toBe(true);
});

test("a length past the specification's is only a warning", async () => {
  const { skills } = await open(guides({ [FILE]: markdown(`description: ${"长".repeat(1025)}`) }));
  expect(await skills.check()).toContainEqual(expect.objectContaining({ severity: "warning", line: 3 }));
  expect((await skills.call("refunds")).ok).toBe(true);
});

test.each([
  ["description: Plans a trip. Use for: flights", "Plans a trip. Use for: flights"],
  ["description: Handles order #12", "Handles order #12"],
  ["description: #1 for refunds", "#1 for refunds"],
  ["description: [Beta] Refunds", "[Beta] Refunds"],
  ["description: [Beta]", "[Beta]"],
  ["description: **Always** use", "**Always** use"],
  ["description: @alice's rules", "@alice's rules"],
  ["description: `refund` explained", "`refund` explained"],
  ["description: &more refunds", "&more refunds"],
  ["description: 2026", "2026"],
  ["description: 'It's for refunds'", "It's for refunds"],
  ['description: "refund" or "return"', '"refund" or "return"'],
  ['description: "Reads C:\\data"', "Reads C:\\data"],
  ["description：退款：三十天", "退款：三十天"],
  ["description:\u00a0Refunds", "Refunds"],
  ["description:Refunds", "Refunds"],
  ["description: Refunds.\n  Use for: orders\nlicense: MIT", "Refunds. Use for: orders"],
  ["description:\n  Refunds. Use for: orders", "Refunds. Use for: orders"],
  ["description: Refunds, as in\nhttps://example.com\n# a note\nlicense: MIT", "Refunds, as in https://example.com"],
  ["description: Refunds.\nUse for: orders", "Refunds. Use for: orders"],
  ["description: |\n  One\n  Two\nargument-hint: [order] [reason]", "One\nTwo"],
])("the frontmatter %j is read as it was meant, with one warning", async (fields, description) => {
  for (const text of [markdown(fields), `\ufeff${markdown(fields).replaceAll("\n", "\r\n")}`]) {
    const { skills } = await open(guides({ [FILE]: text }));
    expect(skills.list()).toMatchObject([{ name: "refunds", description }]);
    expect(await skills.check()).toMatchObject([
      { severity: "warning", message: expect.stringMatching(/strict YAML/i) },
    ]);
  }
});

test("the Skills extension lists only the files that the official client can verify", async () => {
  const loose = markdown("description: Use for: returns").replace("refunds", "returns");
  const served = await serve(guides({ [FILE]: markdown("description: Order #12"), "guides/returns/SKILL.md": loose }));
  expect((await served.call("returns")).result).toBe("Refund within 30 days.");
  const reader = new SkillsClient((await mcpClient("2026", served)).client);
  const { skills } = await reader.list();
  expect(skills).toHaveLength(1);
  expect(await reader.read(skills[0])).toMatchObject({ verified: true, frontmatter: { name: "refunds" } });
});

test("a Chinese name becomes the title", async () => {
  const { skills } = await open(guides({ [FILE]: markdown().replace("refunds", "退款") }));
  expect(skills.list()).toMatchObject([{ name: "refunds", title: "退款" }]);
});

test("a save, a new folder and a new file are live, and a bad save keeps the previous version", async () => {
  const served = await serve(guides());
  served.write(FILE, markdown(undefined, "Refund within 60 days."));
  served.write("guides/returns/SKILL.md", markdown().replace("refunds", "returns"));
  await eventually(async () => expect(await served.names()).toEqual(["refunds", "returns"]));
  served.write("guides/refunds/表格.md", "Form");
  await eventually(async () => expect((await served.call("refunds")).result).toMatch(/60 days.*- 表格\.md$/s));
  served.write(FILE, "---\nname: ref");
  await served.skills.reload();
  expect((await served.call("refunds")).result).toMatch(/60 days/);
});

test("files are read and never run, as tools and by the extension", async () => {
  const script = "#!/bin/sh\ntouch ran\n";
  const image = Buffer.from([0x89, 0x50, 0, 0xff]);
  const files = { "scripts/run.sh": script, "assets/图 1.png": image, "notes.md": "\ufeff备注\r\n" };
  const served = await serve(
    guides(Object.fromEntries(Object.entries(files).map(([name, content]) => [`guides/refunds/${name}`, content]))),
  );
  const { client, call } = await mcpClient("2026", served);
  expect(textOf(await call("refunds", { file: ".\\scripts\\run.sh" }))).toBe(script);
  expect((await call("refunds", { file: "assets/图 1.png" })).content).toMatchObject([
    { type: "image", mimeType: "image/png" },
  ]);
  const reader = new SkillsClient(client);
  const { skill } = await reader.get("skill://refunds/SKILL.md");
  for (const [name, content] of Object.entries(files))
    expect(Buffer.from((await reader.read(skill, name)).bytes)).toEqual(Buffer.from(content));
  expect(existsSync(served.path("ran"))).toBe(false);
});

test("nothing outside the folder, and nothing hidden, is listed or read", async () => {
  const place = guides({ "secret.txt": "private", "guides/refunds/.env": "private" });
  symlinkSync(place.path("secret.txt"), place.path("guides/refunds/link.txt"));
  symlinkSync(place.root, place.path("guides/refunds/up"));
  symlinkSync(".env", place.path("guides/refunds/env.txt"));
  const served = await serve(place);
  const { client } = await mcpClient("2026", served);
  expect((await served.call("refunds")).result).toBe("Refund within 30 days.");
  for (const file of ["../../secret.txt", place.path("secret.txt"), "link.txt", "up/secret.txt", ".env", "env.txt"]) {
    expect((await served.call("refunds", { file })).error?.message, file).toMatch(/has no file/);
    await expect(client.readResource({ uri: `skill://refunds/${encodeURIComponent(file)}` })).rejects.toThrow(
      /not found/i,
    );
  }
});

test("a SKILL.md in the project's root is refused", async () => {
  const { skills } = await open(project({ skills: [], include: ["SKILL.md"] }, { "SKILL.md": markdown() }));
  expect(skills.list()).toEqual([]);
  expect((await skills.check())[0].message).toMatch(/whole project/);
});

test("a scope that hides a skill hides its files", async () => {
  const place = guides({}, { scopes: { none: { deny: ["refunds"] } } });
  const { client } = await mcpClient("2026", ["--registry", place.registry, "--scope", "none"]);
  expect((await new SkillsClient(client).list()).skills).toEqual([]);
  await expect(client.readResource({ uri: "skill://refunds/SKILL.md" })).rejects.toThrow(/not found/i);
});

test.each(
  Object.entries({
    "too many files": Object.fromEntries(Array.from({ length: 512 }, (_, index) => [`guides/refunds/${index}.md`, ""])),
    "too large a file": { "guides/refunds/large.bin": Buffer.alloc(2 ** 24) },
  }),
)("both check and the skill tell of %s", async (_, files) => {
  const { root } = guides(files);
  expect(await cli(["check"], { cwd: root })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/SKILL\.md.*warning.*left out/),
  });
  expect((await cli(["call", "refunds"], { cwd: root })).stdout).toMatch(/left out/);
});

test("an include that matches only files that it cannot use says so", async () => {
  const { skills } = await open(
    project({ skills: [], include: ["guides/*/*.md"] }, { "guides/a/skill.md": markdown() }),
  );
  expect((await skills.check())[0].message).toMatch(/SKILL\.md/);
});
