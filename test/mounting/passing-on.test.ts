import { expect, test } from "vitest";
import { mcpClient } from "../support/mcp.ts";
import { bankProject, KEYS } from "./bank.ts";
import { giving, mount, scriptedServer } from "./scripted.ts";
import { serveReady } from "./shop.ts";

const annotations = { readOnlyHint: false, destructiveHint: false, idempotentHint: true, openWorldHint: false };
const icons = [{ src: "data:image/png;base64,cG5n", sizes: ["48x48"] }];
const ui = { resourceUri: "ui://orders" };
const EXTRAS = { annotations, icons, _meta: { ui, "skill-dispatcher/approval": true } };
const runIn = async ({ list }) => (await list()).find(({ name }) => name === "run");

test.each(["1.x", "2026"])("a %s client gets a tool's hints and instructions if they are trusted", async (kind) => {
  const entry = await scriptedServer("2025 stdio", EXTRAS);
  const trusting = await mcpClient(kind, await mount({ ...entry, trustHints: true }));
  const tool = await runIn(trusting);
  expect([tool.annotations, tool.icons, tool._meta]).toEqual([annotations, icons, { ui }]);
  expect(trusting.client.getInstructions()).toBe('The server "scripted" says of its tools:\nRun first, then look.');

  const wary = await mcpClient(kind, await mount(entry));
  const same = await runIn(wary);
  expect([same.annotations, same.icons, same._meta]).toEqual([{ readOnlyHint: false }, icons, { ui }]);
  expect(wary.client.getInstructions()).toBeUndefined();
});

test("malformed icons and hints are left out, and a secret is redacted", async () => {
  const extras = {
    icons: [{ src: 1 }],
    annotations: { destructiveHint: "no" },
    _meta: { url: "?k=secret-0123456789" },
  };
  const entry = { ...(await scriptedServer("2025 stdio", extras)), trustHints: true };
  const tool = await runIn(await mcpClient("1.x", await mount(entry, {}, {}, { CRM_TOKEN: "secret-0123456789" })));
  expect([tool.annotations, tool.icons, tool._meta]).toEqual([
    { readOnlyHint: false },
    undefined,
    { url: "?k=[redacted]" },
  ]);
});

test.each(["1.x", "2026"])("a %s client gets the _meta of a result and of its blocks", async (kind) => {
  const { call } = await mcpClient(kind, await mount(await scriptedServer("2026 stdio")));
  const content = [
    { type: "text", text: "See", _meta: { style: "bold" } },
    { type: "resource_link", uri: "a://b", name: "b", icons },
  ];
  const result = await call("run", giving({ content, _meta: { ui, "skill-dispatcher/call": "forged" } }));
  expect(result.content).toEqual(content);
  expect(result._meta).toMatchObject({ ui, "skill-dispatcher/call": { ok: true, skill: "run" } });
});

test("a result loses its _meta where a hook could not mask it, or where it is too deep", async () => {
  const entry = await scriptedServer("2025 stdio");
  const hooked = await mount(
    entry,
    { hooks: [{ entry: "a.mjs" }] },
    { "a.mjs": "export const run = (_, next) => next();" },
  );
  const result = await (await mcpClient("2026", hooked)).call("run", giving({ content: [], _meta: { card: 4242 } }));
  expect([result.isError, result._meta.card]).toEqual([undefined, undefined]);

  const deep = await (await mcpClient("2026", await mount(entry))).call("run", {
    ...giving({ content: [] }),
    metaDepth: 100,
  });
  expect([deep.isError, deep._meta.deep]).toEqual([undefined, undefined]);
});

test("a text beside an empty structured result is kept, unless it only repeats that", async () => {
  const { skills } = await mount(await scriptedServer("2025 stdio"));
  const resultWith = async (content) =>
    (await skills.call("run", giving({ content, structuredContent: { content: "" } }))).result;
  const note = { type: "text", text: "The file is locked, so nothing was read." };
  expect(await resultWith([note])).toEqual({ content: "", $content: [note] });
  expect(await resultWith([{ type: "text", text: "" }])).toEqual({ content: "" });
});

test("a server of the older HTTP transport needs no type, unless its entry names the other", async () => {
  const stateWith = async (fields) => {
    const served = await serveReady(await bankProject("2025 sse", {}, fields), KEYS);
    return (await served.as("admin-key").get("/status")).body.servers[0].state;
  };
  expect(await Promise.all([{}, { type: "http" }, { type: "streamable-http" }].map(stateWith))).toEqual([
    "connected",
    "connected",
    "down",
  ]);
});
