import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { gzipSync } from "node:zlib";
import iconv from "iconv-lite";
import { expect, onTestFinished, test } from "vitest";
import { createTestDispatcher } from "../../dist/testing.js";
import { addressesFor, isPublic } from "../../skills/web/address-rule.ts";
import { mockServer } from "../support/endpoints.ts";
import { BASE_ENV, open, spawnServer } from "../support/project.ts";
import { shared } from "../support/shared.ts";
import { withPacks } from "./pack-project.ts";

// The rule is tested as a function: nothing here is ever sent to these addresses.
test.each(
  `127.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 198.18.0.1 224.0.0.1 255.255.255.255
   :: ::1 ::ffff:10.0.0.1 ::a00:1 fd00::1 fe80::1 fec0::1 64:ff9b::a00:1 2002:a00:1:: 2001::1`.split(/\s+/),
)("%s is not public", (address) => expect(isPublic(address)).toBe(false));

test("every address of a name must be public, or allowed", async () => {
  const judge = (url, found, allowed = []) => addressesFor(new URL(url), allowed, async () => found);
  expect(await judge("https://a.example", ["93.184.216.34", "2606:2800::1"])).toEqual([
    "93.184.216.34",
    "2606:2800::1",
  ]);
  await expect(judge("https://a.example", ["93.184.216.34", "10.0.0.1"])).rejects.toThrow("no public address");
  for (const url of ["http://0x7f.1", "http://2130706433", "http://[::ffff:127.0.0.1]"])
    await expect(judge(url, ["93.184.216.34"])).rejects.toThrow("no public address");
  await expect(judge("file:///etc/hosts", [])).rejects.toThrow("Only http");
  expect(await judge("https://a.example", ["10.0.0.1"], ["10.0.0.0/8"])).toEqual(["10.0.0.1"]);
  expect(await judge("https://wiki.corp.example", [], ["*.corp.example"])).toBeUndefined();
  await expect(judge("https://evilcorp.example", ["10.0.0.1"], ["*.corp.example"])).rejects.toThrow();
});

const allowing = (allowHosts) => withPacks(["web"], { overrides: { web_fetch: { config: { allowHosts } } } });
const sending = (type, body, more) => (_, response) =>
  response.writeHead(200, { "content-type": type, ...more }).end(body);

// The skill's worker is slow to start, so it reads every page, each at a path of its own.
const answers = [];
const web = shared(async () => {
  const site = await mockServer((...exchange) => answers.at(-1)(...exchange));
  return { site, ...(await open(allowing([new URL(site.url).host]))) };
});

function fetcher(answer) {
  const { site, skills } = web;
  const url = `${site.url}/a/${answers.push(answer)}`;
  site.requests.length = 0;
  return { site, fetchPage: (args) => skills.call("web_fetch", { url, ...args }) };
}

const article = (
  meta = "",
) => `<html><head>${meta}<title>退货说明</title></head><body><nav><a href="/">首页导航</a></nav>
<article><h2>七天无理由</h2><p>${"商品签收后七天内，可以申请退货。".repeat(40)}<a href="../form">申请表</a></p></article><script>hidden()</script></body></html>`;

test.each([
  ["a header", sending("text/html; charset=GBK", iconv.encode(article(), "gbk"))],
  ["a meta tag", sending("text/html", iconv.encode(article('<meta charset="gb2312">'), "gbk"))],
  ["nothing, and gzip", sending("text/html", gzipSync(article()), { "content-encoding": "gzip" })],
])("a page's main text comes as Markdown, where %s gives the charset", async (_, answer) => {
  const { fetchPage, site } = fetcher(answer);
  const { title, text } = (await fetchPage()).result;
  expect(title).toBe("退货说明");
  expect(text).toContain("## 七天无理由");
  expect(text).toContain(`[申请表](${site.url}/form)`);
  expect(text).not.toMatch(/首页导航|hidden/);
});

test("what a page marks as its main text is kept whole, and the rest can be asked for", async () => {
  const html = `<html><body><nav>菜单</nav><main><p>10<sup>6</sup> <A HREF="c">link</A></p><aside>警告</aside>
    <table><tr><th>n</th></tr><tr><td>2<sup>8</sup></td></tr></table></main></body><p>附注</p></html>`;
  const { fetchPage, site } = fetcher(sending("text/html", html));
  const { text, note } = (await fetchPage()).result;
  for (const part of ["10<sup>6</sup>", "2<sup>8</sup>", `[link](${site.url}/a/c)`, "警告"])
    expect(text).toContain(part);
  expect(note).toContain("whole: true");
  expect((await fetchPage({ whole: true })).result.text).toMatch(/菜单.*警告.*附注/s);
});

test("a long page comes in parts, from one download", async () => {
  const whole = '行 "😀"\n'.repeat(4000);
  const { fetchPage, site } = fetcher(sending("text/plain", whole));
  let text = "";
  for (let offset = 0; offset !== undefined; ) {
    const { result } = await fetchPage({ offset });
    expect(JSON.stringify(result).length).toBeLessThan(8000);
    text += result.text;
    offset = result.next_offset;
  }
  expect(text).toBe(whole);
  expect(site.requests).toHaveLength(1);
});

test.each([
  [sending("application/pdf", "%PDF"), "application/pdf"],
  [sending("text/plain", gzipSync(Buffer.alloc(6e6)), { "content-encoding": "gzip" }), "too large"],
  [(_, response) => response.writeHead(404).end(), "HTTP 404"],
  [(_, response) => response.writeHead(302, { location: "/again" }).end(), "redirected more than"],
])("what cannot be read is a clear error (%#)", async (answer, message) => {
  expect((await fetcher(answer).fetchPage()).error).toMatchObject({
    code: "SKILL_ERROR",
    message: expect.stringContaining(message),
  });
});

test("a host that is not allowed is refused, by name and after a redirect", async () => {
  const inside = await mockServer(() => "secret");
  const { fetchPage } = fetcher((_, response) => response.writeHead(302, { location: inside.url }).end());
  for (const args of [{}, { url: inside.url }, { url: inside.url.replace("127.0.0.1", "localhost") }])
    expect((await fetchPage(args)).error.message).toContain("no public address");
  expect(inside.requests).toEqual([]);
});

test("a proxy is given the address that was checked, and nothing that is refused", async () => {
  const site = await mockServer(sending("text/plain", "hello"));
  const { port } = new URL(site.url);
  const asked = [];
  const proxy = createServer().listen(0, "127.0.0.1");
  proxy.on("connect", ({ url }, socket) => {
    asked.push(url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(port, "127.0.0.1").on("error", () => {})).pipe(socket.on("error", () => {}));
  });
  await once(proxy, "listening");
  onTestFinished(() => void proxy.close());
  const env = { HTTP_PROXY: `http://127.0.0.1:${proxy.address().port}` };
  const args = { url: `http://localhost:${port}/` };
  expect((await (await spawnServer(allowing([]), env)).call("web_fetch", args)).error.message).toContain(
    "no public address",
  );
  expect(
    (await (await spawnServer(allowing(["127.0.0.0/8", "::1/128"]), env)).call("web_fetch", args)).result.text,
  ).toBe("hello");
  expect(asked).toEqual([`127.0.0.1:${port}`]);
  expect(site.requests[0].headers.host).toBe(`localhost:${port}`);
});

test("web_search is SearXNG's where that is set, and absent where nothing is", async () => {
  const searxng = await mockServer(({ url }) => ({
    results: url.includes("pageno=1") ? [{ title: "杭州", url: "https://a.example", content: "西湖" }] : [],
  }));
  const { skills } = await open(withPacks(["web"]), { SEARXNG_URL: searxng.url, BRAVE_API_KEY: "unused" });
  const results = [{ title: "杭州", url: "https://a.example", snippet: "西湖" }];
  expect((await skills.call("web_search", { query: "杭州 & x" })).result).toEqual({ results, next_page: 2 });
  expect(new URL(searxng.requests[0].url, searxng.url).searchParams.get("q")).toBe("杭州 & x");
  expect((await skills.call("web_search", { query: "x", page: 2 })).result).toEqual({ results: [] });
  expect((await open(withPacks(["web"]))).skills.get("web_search")).toBeUndefined();
});

test("web_search is Brave's where only its key is set", async () => {
  const skills = await createTestDispatcher({
    registry: withPacks(["web"]).registry,
    env: { ...BASE_ENV, BRAVE_API_KEY: "brave-key" },
  });
  onTestFinished(() => skills.close());
  const body = { web: { results: [{ title: "T", url: "https://a.example", description: "D" }] } };
  const { calls } = skills.mock({
    http: [{ url: "https://api.search.brave.com/res/v1/web/search?q=x&offset=0", body }],
  });
  expect((await skills.call("web_search", { query: "x" })).result.results).toEqual([
    { title: "T", url: "https://a.example", snippet: "D" },
  ]);
  expect(calls.http[0].headers["x-subscription-token"]).toBe("brave-key");
});
