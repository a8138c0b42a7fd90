import fc from "fast-check";
import { expect, test } from "vitest";
import { asPlainCall } from "../../src/mcp-server/plain-call.ts";
import { object, project, serve, skill } from "../support/project.ts";

const META = "io.modelcontextprotocol/";
const usually = (common, ...rare) => fc.oneof({ arbitrary: fc.constant(common), weight: 12 }, fc.constantFrom(...rare));
const image = { type: "image", mimeType: "image/png", data: "cG5n" };
const blocks = [
  image,
  { ...image, data: "!" },
  { ...image, extra: 1 },
  { type: "text", text: "t" },
  { type: "resource", resource: { uri: "a:b", text: "t" } },
  { type: "resource_link", uri: "a:b", name: "n" },
];
const value = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  fc.subarray(blocks).map(($content) => ({ $content })),
);

const request = fc.constantFrom(undefined, "2025-06-18", "2025-11-25", "2026-07-28", "2026-07-28").chain((version) =>
  fc.record({
    version: usually(version, "1999-01-01", "2026-07-28"),
    accept: usually("application/json, text/event-stream", "application/json", "*/*"),
    id: usually(7, "text", 1.5, null, 2 ** 60),
    name: fc.constantFrom("any", "number", "union", "object", "alias"),
    headerName: usually(undefined, "other"),
    args: fc.oneof(
      { arbitrary: fc.record({ value }), weight: 8 },
      fc.constantFrom(undefined, null, [], { n: "1" }, { n: "x" }),
    ),
    meta:
      version !== "2026-07-28"
        ? usually(undefined, {}, { x: 1 }, 1)
        : fc.record({
            [`${META}protocolVersion`]: usually(version, "2025-11-25", undefined),
            [`${META}clientCapabilities`]: usually(
              {},
              undefined,
              { elicitation: { form: {} } },
              { roots: { listChanged: 1 } },
              { sampling: 1 },
            ),
            [`${META}clientInfo`]: usually({ name: "c", version: "1" }, undefined, { name: 1 }),
          }),
  }),
);

test("a call that is answered directly gets what the SDK would have answered", async () => {
  const { skills, post } = await serve(project([]));
  const returns = {
    any: undefined,
    number: { type: "number" },
    union: { anyOf: [{ type: "object" }, { type: "array" }] },
    object: { type: "object" },
  };
  for (const [name, schema] of Object.entries(returns)) {
    skills.register(
      skill(name, {
        returns: schema,
        aliases: name === "any" ? ["alias"] : [],
        parameters: object({ n: { type: "number" } }),
        run: (args) => args.value,
      }),
    );
  }
  const read = ({ status, text }) => [
    status,
    JSON.parse(text.replace(/^event: message\ndata: /, "").replace(/"callId":"[^"]+"/, '"callId":""')),
  ];
  let direct = 0;
  const property = fc.asyncProperty(request, async ({ version, accept, id, name, headerName, args, meta }) => {
    const headers = {
      accept,
      ...(version && { "mcp-protocol-version": version }),
      ...(version === "2026-07-28" && { "mcp-method": "tools/call", "mcp-name": headerName ?? name }),
    };
    const body = JSON.parse(
      JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params: { name, arguments: args, _meta: meta } }),
    );
    if (!asPlainCall(headers, body)) return;
    direct++;
    // A progress token changes nothing for these skills, but sends the call to the SDK.
    const forSdk = { ...body, params: { ...body.params, _meta: { ...body.params._meta, progressToken: 1 } } };
    expect(asPlainCall(headers, forSdk)).toBeUndefined();
    expect(read(await post("/mcp", body, headers))).toEqual(read(await post("/mcp", forSdk, headers)));
  });
  await fc.assert(property, { seed: 6, numRuns: 500 });
  expect(direct).toBeGreaterThan(200);
});
