import { once } from "node:events";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import jsonata from "jsonata";
import { expect, onTestFinished, test, vi } from "vitest";
import { Placeholder } from "../../src/templates/placeholder.ts";
import { mockServer, says, scriptedModel } from "../support/endpoints.ts";
import { mcpClient } from "../support/mcp.ts";
import { cli, eventually, object, open, project, serve, skill } from "../support/project.ts";

const parameters = { ...object({}), additionalProperties: true };

async function api(http, answer, connection = () => ({}), env = {}) {
  const upstream = await mockServer(answer);
  const manifest = {
    connections: { crm: { http: { baseUrl: `${upstream.url}/v2/`, ...connection(upstream.url) } } },
    skills: [skill("it", { parameters, http: { connection: "crm", url: "/x", ...http } })],
  };
  const served = await serve(project(manifest), env);
  return { ...served, manifest, requests: upstream.requests, it: (args) => served.call("it", args) };
}

test("a connection gives the base URL, headers and query, and its variables are secret", async () => {
  const connection = () => ({ headers: { "X-Key": "{{env.MAGIC}}", "x-b": "shared" }, query: { v: "1" } });
  const echo = ({ headers }, response) => response.writeHead(400).end(headers["x-key"]);
  const { it, requests } = await api({ url: "/c/{{args.id}}", headers: { "x-b": "own" } }, echo, connection, {
    MAGIC: "opensesame",
  });
  expect((await it({ id: "a/b" })).error.message).toMatch(/400: \[redacted\]$/);
  expect(requests).toMatchObject([{ url: "/v2/c/a%2Fb?v=1", headers: { "x-key": "opensesame", "x-b": "own" } }]);
});

test.each(["https://other.example.com/", "{{args.path}}"])("with a connection, the URL %s is refused", async (url) => {
  const { skills } = await api({ url }, () => ({}));
  expect((await skills.check())[0].message).toContain('Start it with "/"');
});

test.each(["", "密码"])("Basic takes the password %j", async (PW) => {
  const { it, requests } = await api(
    {},
    () => ({}),
    () => ({ basic: { username: "u", password: "{{env.PW}}" } }),
    { PW },
  );
  await it();
  expect(requests[0].headers.authorization).toBe(`Basic ${Buffer.from(`u:${PW}`).toString("base64")}`);
});

async function withOAuth() {
  const state = { issued: 0, refused: new Set(), isDown: false };
  const answer = ({ url, headers: { authorization } }, response) => {
    if (url !== "/token")
      return state.refused.has(authorization) ? response.writeHead(401).end() : { seen: authorization };
    return state.isDown
      ? response.writeHead(401).end('{"error":"invalid_client"}')
      : { access_token: `token-number-${++state.issued}`, expires_in: 600 };
  };
  const oauth = (url) => ({
    oauth: { tokenUrl: `${url}/token`, clientId: "id", clientSecret: "{{env.MAGIC}}", scope: "read" },
  });
  const served = await api({ method: "POST" }, answer, oauth, { MAGIC: "s3cret" });
  const many = () => Promise.all(Array.from({ length: 20 }, () => served.it()));
  return { ...served, state, many };
}

test("all calls share one token, which outlives a reload and is never shown", async () => {
  const { many, requests, state, save, manifest, skills } = await withOAuth();
  expect((await many())[0].result).toEqual({ seen: "Bearer [redacted]" });
  save({ ...manifest, skills: [{ ...manifest.skills[0], title: "Edited" }] });
  await skills.reload();
  await many();
  expect(state.issued).toBe(1);
  expect(requests[0]).toMatchObject({
    text: "grant_type=client_credentials&scope=read",
    headers: { authorization: `Basic ${btoa("id:s3cret")}` },
  });
});

test("a token is renewed before it expires", async () => {
  const { it, state, requests } = await withOAuth();
  await it();
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 570_000 });
  onTestFinished(() => vi.useRealTimers());
  await eventually(async () => {
    expect((await it()).ok).toBe(true);
    expect(requests.at(-1).headers.authorization).toBe("Bearer token-number-2");
  });
  expect(state.issued).toBe(2);
});

test("a 401 renews the token once for all calls, and a second one is an error", async () => {
  const { it, many, state } = await withOAuth();
  await it();
  state.refused.add("Bearer token-number-1");
  expect((await many()).filter(({ ok }) => ok)).toHaveLength(20);
  expect(state.issued).toBe(2);
  state.refused.add("Bearer token-number-2").add("Bearer token-number-3");
  expect((await it()).error.message).toContain("HTTP 401");
  expect(state.issued).toBe(3);
});

test("refused client credentials are named by a call and by check --connect", async () => {
  const { it, state, root } = await withOAuth();
  state.isDown = true;
  expect((await it()).error).toEqual({ code: "SKILL_UNAVAILABLE", message: expect.stringContaining("invalid_client") });
  expect((await cli(["check", "--connect"], { cwd: root, env: { MAGIC: "s3cret" } })).stdout).toContain(
    "invalid_client",
  );
});

test("an empty token is no token, and the request is not sent", async () => {
  const oauth = (url) => ({ oauth: { tokenUrl: `${url}/token` } });
  const { it, requests } = await api({}, () => ({ access_token: "" }), oauth);
  expect((await it()).error).toEqual({ code: "SKILL_UNAVAILABLE", message: expect.stringContaining("with none") });
  expect(requests.map(({ url }) => url)).toEqual(["/token"]);
});

test("a 401 from where a request was redirected to does not send it again", async () => {
  const other = await mockServer((_, response) => response.writeHead(401).end());
  const answer = ({ url }, response) =>
    url === "/token" ? { access_token: "a-long-token" } : response.writeHead(303, { location: other.url }).end();
  const { it, requests } = await api({ method: "POST" }, answer, (url) => ({ oauth: { tokenUrl: `${url}/token` } }));
  expect((await it()).error.message).toContain("HTTP 401");
  expect(requests.map(({ url }) => url)).toEqual(["/token", "/v2/x"]);
});

async function received(http, args) {
  let request;
  const server = createServer(async (incoming, response) => {
    request = new Response(Buffer.concat(await incoming.toArray()), { headers: incoming.headers });
    response.end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const { error } = await (await open(project([skill("it", { parameters, http: { url, ...http } })]))).skills.call(
    "it",
    args,
  );
  return error ?? request;
}

test("a multipart body has fields and files as they were given", async () => {
  const multipart = {
    note: "{{args.note}}",
    tags: ["a", "b"],
    about: { text: "hello" },
    file: { filename: "{{args.name}}", contentType: "image/png", base64: "{{args.data}}" },
    absent: { filename: "x", base64: "{{args.none}}" },
  };
  const form = await (
    await received({ multipart }, { note: "一\n二", name: '报告"\r\n.png', data: "AP+A" })
  ).formData();
  expect([...form.keys()]).toEqual(["note", "tags", "tags", "about", "file"]);
  expect(form.get("about")).toBe('{"text":"hello"}');
  expect(form.get("note")).toBe("一\n二");
  expect(form.get("file")).toMatchObject({ name: '报告"\r\n.png', type: "image/png" });
  expect(Buffer.from(await form.get("file").arrayBuffer())).toEqual(Buffer.from([0, 255, 128]));
});

test.each([
  [{ body: "{{args.a}}", headers: { "Content-Type": "text/plain" } }, "text/plain", "5L2g"],
  [{ body: "{{args.a}}" }, "application/json", '"5L2g"'],
  [
    { body: ["{{args.a}}"], headers: { "content-type": "application/json-patch+json" } },
    "application/json-patch+json",
    '["5L2g"]',
  ],
  [{ binary: "{{args.a}}" }, "application/octet-stream", "你"],
])("the body %j is sent as %s", async (http, type, text) => {
  const request = await received(http, { a: "5L2g" });
  expect(request.headers.get("content-type")).toBe(type);
  expect(await request.text()).toBe(text);
});

test("bytes that are not base64 are refused", async () => {
  expect((await received({ binary: "{{args.a}}" }, { a: "你好" })).code).toBe("SKILL_ERROR");
});

const XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
const GBK = Buffer.from([0xc4, 0xe3]);
test.each([
  [{ "content-type": XLSX }, Buffer.from("PK"), { contentType: XLSX, base64: "UEs=" }],
  [{ "content-type": "text/plain; charset=cp936" }, GBK, "你"],
  [{}, GBK, { contentType: "application/octet-stream", base64: "xOM=" }],
  [{ "content-type": "application/json" }, Buffer.from('{"id":7,"a":"\xe9"}', "latin1"), { id: 7, a: "\ufffd" }],
  [{ "content-type": "application/problem+json", "content-encoding": "gzip" }, gzipSync('{"a":1}'), { a: 1 }],
])("a reply with %j is read whole", async (headers, bytes, result) => {
  const { it } = await api({}, (_, response) => response.writeHead(200, headers).end(bytes));
  expect((await it()).result).toEqual(result);
});

test.each([
  ["image/png", { type: "image", mimeType: "image/png", data: "UEs=" }],
  ["application/pdf", { type: "resource", resource: { mimeType: "application/pdf", blob: "UEs=" } }],
])("MCP renders a reply of %s as a block", async (contentType, block) => {
  const served = await api({}, (_, response) => response.writeHead(200, { "content-type": contentType }).end("PK"));
  const result = await (await mcpClient("1.x", served)).call("it", {});
  expect(result.content).toMatchObject([block]);
  expect(result.structuredContent).toBeUndefined();
});

/** Three pages of two items, by a cursor, a number or a link alike. */
function paged({ url, body }, response) {
  const page = Number(body?.at ?? new URL(url, "http://a").searchParams.get("at") ?? 1);
  if (page < 3) response.setHeader("link", `</v2/x?at=3>; rel="last", </v2/x?at=${page + 1}>; rel="next"`);
  return { data: page > 3 ? [] : [2 * page - 1, 2 * page], next: page < 3 ? page + 1 : null };
}

test.each([
  [{ by: "cursor", param: "at", next: "{{response.body.next}}" }, {}],
  [{ by: "cursor", param: "at", in: "body", next: "{{response.body.next}}" }, { body: {} }],
  [{ by: "page", param: "at" }, {}],
  [{ by: "link" }, {}],
])("pages are followed %j, up to a bound", async (how, http) => {
  const pages = { ...how, items: "{{response.body.data}}" };
  const whole = await api({ ...http, pages }, paged, () => ({ query: { key: "k" } }));
  expect((await whole.it()).result).toEqual({ items: [1, 2, 3, 4, 5, 6], more: false });
  expect(whole.requests.filter(({ url }) => url.match(/key=k/g)?.length !== 1)).toEqual([]);
  const bounded = await api({ ...http, pages: { ...pages, max: 2 } }, paged);
  expect((await bounded.it()).result).toEqual({
    items: [1, 2, 3, 4],
    more: true,
    next: how.by === "link" ? undefined : 3,
  });
});

test("pages say that more remain where the API says so and gives no cursor", async () => {
  const pages = {
    by: "cursor",
    next: "{{response.body.nxt}}",
    more: "{{response.body.next}}",
    items: "{{response.body.data}}",
  };
  expect((await (await api({ pages }, paged)).it()).result).toEqual({ items: [1, 2], more: true });
});

test("a link to another origin is not followed, and a cursor that is ignored is an error", async () => {
  const elsewhere = (_, response) => response.setHeader("link", '<http://localhost:1/>; rel="next"') && [];
  expect((await (await api({ pages: { by: "link" } }, elsewhere)).it()).error.message).toContain("another origin");
  const pages = { by: "cursor", next: "{{response.body.next}}", items: "{{response.body.data}}" };
  expect((await (await api({ pages }, paged)).it()).error.message).toContain("same page twice");
});

test("proxy variables apply to skills, the model and commands, but not for loopback", async () => {
  const [proxy, local] = [await scriptedModel(says("by proxy")), await mockServer(() => "direct")];
  const records = [
    skill("far", {
      http: { url: "http://api.invalid/x", body: {}, result: "{{response.body.choices[0].message.content}}" },
    }),
    skill("near", { http: { url: local.url } }),
    skill("command", { command: { argv: ["printenv", "HTTP_PROXY"] } }),
  ];
  const { skills } = await open(project(records), {
    ...proxy.env,
    LLM_BASE_URL: "http://model.invalid/v1",
    HTTP_PROXY: proxy.url,
  });
  expect((await skills.call("far")).result).toBe("by proxy");
  expect((await skills.call("near")).result).toBe("direct");
  expect((await skills.call("command")).result.trim()).toBe(proxy.url);
  expect((await skills.route("Hi")).text).toBe("by proxy");
  expect(proxy.requests.map(({ url }) => url)).toEqual([
    "http://api.invalid/x",
    "http://model.invalid/v1/chat/completions",
  ]);
});

test("an https request asks its proxy for a tunnel, unless NO_PROXY names the host", async () => {
  const tunnels = [];
  const proxy = createServer().on(
    "connect",
    ({ url }, socket) => tunnels.push(url) && socket.end("HTTP/1.1 403 No\r\n\r\n"),
  );
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close());
  // The second is this machine too, by an address that is not written as loopback.
  const urls = { far: "https://api.invalid/", inner: `https://0.0.0.0:${proxy.address().port}/` };
  const records = Object.entries(urls).map(([name, url]) => skill(name, { http: { url, method: "POST" } }));
  const { skills } = await open(project(records), {
    https_proxy: `127.0.0.1:${proxy.address().port}`,
    NO_PROXY: "0.0.0.0",
  });
  expect((await skills.call("far")).error.message).toContain("PROXY_HTTP_403");
  await skills.call("inner");
  expect(tunnels).toEqual(["api.invalid:443"]);
});

test("a plain path gives what JSONata would", async () => {
  const key = fc.constantFrom("a", "b", "length", "constructor");
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 0, "", "text", false),
      fc.array(tie("value"), { maxLength: 2 }),
      fc.dictionary(key, tie("value")),
    ),
  }));
  const agree = async (args, keys) => {
    const source = ["args", ...keys].join(".");
    const expected = await jsonata(source).evaluate({ args });
    expect(JSON.stringify(await new Placeholder(source).evaluate({ args }))).toBe(JSON.stringify(expected));
  };
  await fc.assert(fc.asyncProperty(fc.dictionary(key, value), fc.array(key, { maxLength: 3 }), agree), {
    seed: 1,
    numRuns: 1000,
  });
});
