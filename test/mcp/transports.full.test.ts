import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { mcpClient } from "../support/mcp.ts";
import { eventually, object, project, serve, skill } from "../support/project.ts";

const source = `import { content } from "skill-dispatcher";
import { execSync } from "node:child_process";
import { writeFileSync, writeSync } from "node:fs";
export const double = ({ n }) => n * 2;
export const long = () => ({ text: "😀".repeat(9000) });
export const image = () => content("look", { type: "image", mimeType: "image/png", data: Buffer.from("png") });
export function noisy() { console.log("a"); writeSync(1, "b\\n"); execSync("echo c; cat", { stdio: "inherit" }) }
export const wait = (_, ctx) => new Promise(() => { ctx.progress(1, 2); ctx.signal.onabort = () => writeFileSync(ctx.paths.root + "/cancelled", "") });`;
const records = [
  skill("double", {
    entry: "a.mjs:double",
    readOnly: true,
    parameters: object({ n: { type: "number" }, any: true }, ["n"]),
    returns: { type: "number" },
  }),
  ...["long", "image", "noisy", "wait"].map((name) => skill(name, { entry: `a.mjs:${name}` })),
  skill("broken", { entry: "a.mjs:long", returns: { $ref: "#/nowhere" } }),
];

test.each(
  ["1.x", "2025", "2026"].flatMap((kind) => [
    [kind, "HTTP"],
    [kind, "stdio"],
  ]),
)("the %s client over %s", async (kind, transport) => {
  const place = project(records, { "a.mjs": source });
  const { list, call, seen } = await mcpClient(
    kind,
    transport === "HTTP" ? await serve(place) : ["--registry", place.registry],
    { probes: true },
  );
  const tools = await list();
  expect(tools.map(({ name }) => name)).toEqual(["double", "long", "image", "noisy", "wait"]);
  expect(tools[0]).toMatchObject({ annotations: { readOnlyHint: true }, outputSchema: expect.any(Object) });
  expect(await call("double", { n: "21" })).toMatchObject({
    content: [{ text: "42" }],
    structuredContent: kind === "2026" ? 42 : { result: 42 },
  });
  expect(await call("double", {})).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("/n is required") }],
  });
  await expect(call("nope")).rejects.toMatchObject({ code: -32602 });
  expect((await call("image")).content).toEqual([
    { type: "text", text: "look" },
    { type: "image", mimeType: "image/png", data: "cG5n" },
  ]);
  const {
    content: [{ text }],
    structuredContent,
  } = await call("long");
  expect(text.length <= 8000).toBe(true);
  expect(text.isWellFormed()).toBe(true);
  expect(structuredContent.text.length).toBe(18_000);
  expect(text).toMatch(/Cut after \d+ of 18011 characters/);
  if (transport === "stdio") {
    expect((await call("noisy")).isError).toBe(undefined);
    expect(seen.errors).toEqual([]);
  }

  const controller = new AbortController();
  await expect(
    call("wait", {}, { signal: controller.signal, onprogress: () => controller.abort("progress came") }),
  ).rejects.toSatisfy((error) => `${error}`.includes("progress came"));
  if (transport === "HTTP" && kind !== "2026") return;
  await eventually(() => expect(existsSync(place.path("cancelled"))).toBe(true));
  place.save(records.slice(1));
  await eventually(() => expect(seen.changes).toBe(1));
});

test("MCP has the guards of every route", async () => {
  const served = await serve(project([]), { SKILLS_API_KEY: "admin-key" });
  const admin = served.as("admin-key");
  expect((await served.post("/mcp", {})).status).toBe(401);
  expect((await admin.post("/mcp", {}, { origin: "https://evil.example" })).status).toBe(403);
  expect((await admin.post("/mcp", "{oops")).body.error.code).toBe(-32700);
});
