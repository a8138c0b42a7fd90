import { Client, ProtocolError, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { version } from "../../package.json";
import { resultOf } from "../../src/sources/mcp/tool-result.ts";
import { eventually } from "../support/project.ts";
import { mount, saying, scriptedServer } from "./scripted.ts";

const words = fc.oneof(fc.string({ unit: "grapheme" }), fc.constantFrom("订单\n\r\u2028", "data: {}\n\n", '{"a":1}'));
const value = fc.oneof(words, fc.integer(), fc.boolean(), fc.constant(null), fc.array(words, { maxLength: 2 }));
const values = fc.dictionary(fc.constantFrom("a", "result", "名"), value, { noNullPrototype: true });
const block = fc.oneof(
  fc.record(
    { type: fc.constant("text"), text: words, _meta: values, unknown: value },
    { requiredKeys: ["type", "text"] },
  ),
  fc.constant({ type: "resource", resource: { uri: "a://b", text: "c", size: 1 } }),
  fc.constant({ type: "image", mimeType: "image/png", data: "cG5n" }),
  fc.constant({ type: "resource_link", uri: "a://b", name: "b", icons: [{ src: "data:," }] }),
);
const wellFormed = fc.record(
  {
    resultType: fc.constant("complete"),
    content: fc.array(block, { maxLength: 3 }),
    structuredContent: values,
    isError: fc.boolean(),
  },
  { requiredKeys: ["resultType", "content"] },
);
const odd = fc.record(
  {
    resultType: fc.constantFrom("complete", "complete", "complete", "task", "input_required", 7),
    content: fc.constantFrom(
      [],
      "text",
      null,
      [null],
      [{}],
      [{ type: "text" }],
      [{ type: "image" }],
      [{ type: "new" }],
    ),
    task: fc.constant({ taskId: "1" }),
  },
  { requiredKeys: [] },
);
const reply = fc.oneof(
  { weight: 3, arbitrary: fc.record({ result: wellFormed }) },
  { weight: 2, arbitrary: fc.record({ result: odd }) },
  fc.record({ error: fc.record({ code: fc.constantFrom(-32602, -32603, 1), message: fc.constant("No: 不行") }) }),
);
const script = fc.record({
  reply,
  progress: fc.array(fc.nat(), { maxLength: 2 }),
  status: fc.constantFrom(200, 200, 200, 200, 200, 400, 503),
  stream: fc.boolean(),
  lineEnd: fc.constantFrom("\n", "\r\n"),
  chunkBytes: fc.constantFrom(5, 50, 1e6),
});

async function officialClient({ url, ...program }) {
  const options = { versionNegotiation: { mode: "auto" }, capabilities: { elicitation: { form: {} } } };
  const client = new Client({ name: "skill-dispatcher", version }, options);
  await client.connect(url ? new StreamableHTTPClientTransport(new URL(url)) : new StdioClientTransport(program));
  onTestFinished(() => client.close());
  return client;
}

/** What the server was sent, less what a client may choose freely. */
function requestIn({ params: { _meta: { progressToken, ...meta } = {}, ...params }, headers = {} }) {
  const named = Object.entries(headers).filter(([name]) => /^(mcp-|accept$|content-type$)/.test(name));
  return { params, meta, hasToken: progressToken !== undefined, headers: Object.fromEntries(named) };
}

async function outcomeOf(calling) {
  const answer = await calling.catch((error) => ({ error }));
  if (answer.error) return { ok: false, isAnswered: answer.error instanceof ProtocolError };
  return answer.isError ? { ok: false, isAnswered: true } : { ok: true, result: resultOf(answer) };
}

test.each(["2025 stdio", "2025 http", "2026 stdio", "2026 http"])(
  "a call to a server of %s is sent and read as by the official client",
  async (kind) => {
    const entry = await scriptedServer(kind);
    const [ours, client] = await Promise.all([mount(entry), officialClient(entry)]);
    const property = fc.asyncProperty(script, fc.boolean(), async (generated, wantsProgress) => {
      const args = JSON.parse(JSON.stringify(generated));
      const progress = [];
      const onProgress = wantsProgress ? ({ done }) => progress.push(done) : undefined;
      const { ok, result, error } = await ours.skills.call("run", args, { onProgress });
      const ourRequest = requestIn(await ours.seen());
      const options = { onprogress: onProgress && (() => {}), timeout: 5000 };
      const expected = await outcomeOf(client.callTool({ name: "run", arguments: args }, options));

      expect(ok ? { ok, result } : { ok, isAnswered: error.code === "SKILL_ERROR" }).toEqual(expected);
      expect(ourRequest).toEqual(requestIn((await client.callTool({ name: "seen" })).structuredContent));
      const hasNotices = wantsProgress && (kind.includes("stdio") || (args.stream && args.status === 200));
      expect(progress).toEqual(hasNotices ? args.progress : []);
    });
    await fc.assert(property, { seed: 33, numRuns: 80 });
  },
);

describe.each(["2025 http", "2026 http"])("a server of %s", (kind) => {
  test.each(["end", "destroy", "resume"])(
    "that has its stream %s with no answer leaves the outcome unknown",
    async (ending) => {
      const { call, seen } = await mount(await scriptedServer(kind));
      expect((await call("run", { stream: true, ending })).error.code).toBe("INTERRUPTED");
      expect((await seen()).runs).toBe(1);
    },
  );

  test("may compress its stream unasked", async () => {
    const { call } = await mount(await scriptedServer(kind));
    expect((await call("run", { ...saying("好"), stream: true, ending: "gzip" })).result).toBe("好");
  });

  test("is followed through a redirect, and to the stream that resumes its first", async () => {
    const { url } = await scriptedServer(kind);
    const { call, seen } = await mount({ url: url.replace("/mcp", "/moved") });
    expect((await call("run", { ...saying("好"), stream: true, ending: "resume" })).result).toBe("好");
    expect((await seen()).runs).toBe(1);
  });

  test("cannot keep a stream open after its answer, or after the deadline", async () => {
    for (const [script, expected] of [
      [saying("好"), { result: "好" }],
      [{}, { error: { code: "TIMEOUT" } }],
    ]) {
      const { call, seen } = await mount(await scriptedServer(kind), { overrides: { run: { timeoutMs: 500 } } });
      expect(await call("run", { ...script, stream: true, ending: "never" })).toMatchObject(expected);
      const cancellations = Number(kind === "2025 http" && !script.reply);
      await eventually(async () => expect(await seen()).toMatchObject({ isClosed: true, cancellations }));
    }
  });
});

test("an argument that a 2026 server wants as a header is sent as one", async () => {
  const inputSchema = { type: "object", properties: { region: { type: "string", "x-mcp-header": "Region" } } };
  const { call, seen } = await mount(await scriptedServer("2026 http", { inputSchema }));
  expect((await call("run", { ...saying("好"), region: "eu" })).result).toBe("好");
  expect((await seen()).headers["mcp-param-region"]).toBe("eu");
});
