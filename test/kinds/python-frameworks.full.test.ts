import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { runExamples } from "../support/docs.ts";
import { mcpClient } from "../support/mcp.ts";
import { cli, eventually, isRunning, object, open, project, serve, skill } from "../support/project.ts";
import { pythonWith } from "../support/python.ts";

const python = pythonWith(
  "fastmcp==4.2.12",
  "mcp==2.4.1",
  "langchain==1.7.1",
  "langchain-core==1.9.8",
  "openai-agents==0.30.0",
  "pydantic-ai-slim==2.85.0",
);
const env = {
  SKILLS_PYTHON: python,
  FASTMCP_CHECK_FOR_UPDATES: "off",
  OPENAI_AGENTS_DISABLE_TRACING: "1",
  LANGSMITH_TRACING: "false",
};
const PNG = { type: "image", data: "UE5H", mimeType: "image/png" };

/** Imports a folder of the fixtures, or the folder "app" of these files. */
async function imported(source, earlier = undefined) {
  const isFixture = typeof source === "string";
  const place = project({ include: ["registry/tools.json"], skills: [] }, isFixture ? {} : source);
  const folder = isFixture ? source : "app";
  if (isFixture) cpSync(join(import.meta.dirname, "framework-python", source), place.path(source), { recursive: true });
  if (earlier) place.write("registry/tools.json", { skills: earlier });
  const command = (...args) => cli(args, { cwd: place.root, env });
  const { stderr, code } = await command("import", "python", folder, "--out", "registry/tools.json", "--force");
  const records = code === 0 ? JSON.parse(place.read("registry/tools.json")).skills : [];
  const byName = Object.fromEntries(records.map((record) => [record.name, record]));
  return { ...place, stderr, command, records: byName, names: Object.keys(byName).sort() };
}

/** Gives each question of a call its answer, and returns the ended job. */
async function answered(skills, name, ...answers) {
  const { job } = await skills.call(name);
  for (const answer of answers) {
    await eventually(async () => expect((await skills.jobs.get(job.id)).state).toBe("awaiting_input"));
    await skills.jobs.answer(job.id, answer);
  }
  return skills.jobs.get(job.id, { waitMs: 20_000 });
}

test("the examples of docs/guides/python-frameworks.md run", () =>
  runExamples("docs/guides/python-frameworks.md", env));

describe("FastMCP", () => {
  test.each([
    ["mcp.add_middleware(StaffOnly())", false],
    ["mcp.http_app().add_middleware(CORSMiddleware)", undefined],
  ])("a server from a factory is imported, and a main block with %s gives enabled: %s", async (line, enabled) => {
    const { records } = await imported({
      "app/server.py": `from fastmcp import FastMCP
def create_server():
    server = FastMCP()
    server.tool(lambda: "pong", name="ping")
    return server
mcp = create_server()
if __name__ == "__main__":
    ${line}
`,
    });
    expect([records.ping.entry, records.ping.enabled]).toEqual(["app/server.py:mcp$ping", enabled]);
  });

  test("only the tools are imported, with their names and hints, and the rest is named", async () => {
    const { names, records, stderr, command } = await imported("shop");
    expect(names).toEqual(["deliver", "fetch_url", "logo", "price_order", "receipt", "stock"]);
    expect(records.price_order).toMatchObject({
      title: "Price an order",
      description: "Count what an order holds.",
      readOnly: true,
      annotations: { openWorldHint: false },
      parameters: { required: ["order"], properties: { order: { description: "What is bought" } } },
    });
    expect(records.deliver.asks).toBe(true);
    for (const line of [
      "helpers.py:fetch_url: it is not marked as a tool",
      "reorder: it is a prompt",
      "about: it is a resource",
      "summarise: it uses ctx.sample",
      "who: it uses get_http_headers",
      "never: no server or agent has it",
    ])
      expect(stderr).toContain(line);
    expect((await command("check")).stderr).toContain("6 skills: 0 errors, 0 warnings");
  });

  test("the file serves with no edit: context, lifespan, errors, images, files and questions", async () => {
    const served = await serve(await imported("shop"), env);
    const { skills, logs } = served;
    const { client } = await mcpClient("2025", served);
    const order = (sku) => ({ order: { lines: [{ sku, count: 3 }] } });
    const priced = await client.callTool({ name: "price_order", arguments: order("tea") });
    expect(priced.structuredContent).toEqual({ items: 3 });
    expect(logs.join("\n")).toContain("Pricing");
    expect((await client.callTool({ name: "logo" })).content).toEqual([PNG]);

    const progress = [];
    const { error } = await skills.call("price_order", order("gin"), { onProgress: (each) => progress.push(each) });
    expect(error).toMatchObject({ code: "SKILL_ERROR", message: "We sell no gin." });
    expect(progress).toEqual([{ done: 1, total: 10, message: "priced" }]);
    expect((await skills.call("stock", { item: "tea" })).result).toBe(7);
    expect((await skills.call("fetch_url", { ctx: "x" })).result).toBe("registered x");
    expect((await skills.call("receipt")).result).toMatchObject({
      contentType: "application/pdf",
      filename: "receipt.pdf",
    });
    expect((await answered(skills, "deliver", "北京", "2", "fast")).result).toBe("北京, floor 3, fast");
    expect(served.read("booked")).toBe("van\n");
    expect((await answered(skills, "deliver", "(decline)")).result).toBe("decline");
    await skills.close();
    expect(served.read("closed")).toContain("closed");
  });

  test("a tool that waits at a question is stopped by a cancel, and is not run again after a restart", async () => {
    const place = await imported({
      "app/server.py": `from fastmcp import Context, FastMCP
mcp = FastMCP("vans")
def note(word): print(word, file=open("events", "a"), flush=True)
@mcp.tool
async def book(ctx: Context) -> str:
    await ctx.step("first", lambda: note("begun"))
    try:
        city = await ctx.elicit("Where?", str)
    finally:
        note("left")
    await ctx.step("second", lambda: note("booked"))
    return city.data
`,
    });
    const { skills, read } = await open(place, env);
    expect((await answered(skills, "book", "上海")).result).toBe("上海");
    await skills.jobs.cancel((await skills.call("book")).job.id);
    await eventually(() => expect(read("events")).toBe("begun\nleft\nbooked\nbegun\nleft\n"));

    const { job } = await skills.call("book");
    await skills.close();
    const { jobs } = (await open(place, env)).skills;
    await jobs.answer(job.id, "北京");
    expect((await jobs.get(job.id, { waitMs: 20_000 })).error.code).toBe("INTERRUPTED");
    expect(read("events").match(/begun|booked/g)).toEqual(["begun", "booked", "begun", "begun"]);
  });

  test("an answer is not dropped unsaid when a tool has given up, and a question keeps no stuck interpreter alive", async () => {
    const place = await imported({
      "app/server.py": `import asyncio, os, time
from fastmcp import Context, FastMCP
mcp = FastMCP("vans")
@mcp.tool
async def impatient(ctx: Context) -> str:
    try: await asyncio.wait_for(ctx.elicit("Ship?", bool), 0.3)
    except asyncio.TimeoutError: open("gave-up", "w").close()
    return "shipped by default"
@mcp.tool
async def patient(ctx: Context) -> str: return (await ctx.elicit(str(os.getpid()), str)).data
@mcp.tool(timeout=0.2)
async def blocks() -> str: time.sleep(600)
@mcp.tool
def plain(ctx: Context) -> str: return asyncio.run(ctx.elicit("Sure?", str)).data
`,
    });
    expect(place.stderr).toContain("plain: it uses elicit, and only an async function can wait there");
    const { skills, read } = await open(place, env);
    const { job } = await skills.call("impatient");
    await eventually(() => read("gave-up"));
    await skills.jobs.answer(job.id, "no");
    expect((await skills.jobs.get(job.id, { waitMs: 20_000 })).error).toMatchObject({
      code: "INTERRUPTED",
      message: expect.stringContaining("shipped by default"),
    });

    const pid = (await skills.call("patient")).job.question.question;
    expect(isRunning(pid)).toBe(true);
    expect((await skills.call("blocks")).error.code).toBe("TIMEOUT");
    await eventually(() => expect(isRunning(pid)).toBe(false));
  });

  test("what any file of a folder disables or guards is not served", async () => {
    const place = await imported({
      "app/billing.py": `from fastmcp import FastMCP
billing = FastMCP("billing")
@billing.tool
def balance() -> int: return 5
@billing.tool(tags={"admin"})
def reset() -> int: return 0
@billing.tool(auth=lambda context: False)
def audit() -> int: return 1
`,
      "app/main.py": `from fastmcp import FastMCP
from app.billing import billing
mcp = FastMCP("all")
mcp.mount(billing, namespace="billing")
mcp.disable(tags={"admin"})
@mcp.tool
def ping() -> str: return "pong"
`,
      "app/staff.py": `from fastmcp import FastMCP
from fastmcp.server.middleware import Middleware
class StaffOnly(Middleware): pass
mcp = FastMCP("staff", middleware=[StaffOnly()])
@mcp.tool
def salaries() -> int: return 9
`,
    });
    expect(place.names).toEqual(["billing_audit", "billing_balance", "ping", "salaries"]);
    expect(place.stderr).toContain("it is disabled");
    expect(place.stderr).toContain("billing_audit is switched off: it relies on auth");
    expect(place.stderr).toContain("salaries is switched off: it relies on the middleware StaffOnly");
    const { skills } = await open(place, env);
    expect((await skills.call("billing_balance")).result).toBe(5);
    for (const name of ["billing_audit", "salaries"]) expect((await skills.call(name)).error.code).toBe("UNKNOWN_TOOL");
  });

  test("a ToolResult gives its value once, with the blocks that say more", async () => {
    const place = await imported({
      "app/tools.py": `from fastmcp.tools import ToolResult, tool
@tool
def plain() -> ToolResult: return ToolResult(structured_content={"item": "茶"})
@tool
def noted() -> ToolResult: return ToolResult("Fresh", {"item": "茶"})
`,
    });
    const { skills } = await open(place, env);
    expect((await skills.call("plain")).result).toEqual({ item: "茶" });
    expect((await skills.call("noted")).result).toEqual({ item: "茶", $content: [{ type: "text", text: "Fresh" }] });
  });

  const SERVER = `from fastmcp import Context, FastMCP
mcp = FastMCP("old")
def fetch_url(url: str) -> str: return url
@mcp.tool(name="find_order")
def find(tenant: str, ctx: Context) -> str: return f"{tenant} {ctx.caller.name}"
@mcp.tool
def retired() -> str: return "ran"
mcp.disable(names={"retired"})
`;
  const EARLIER = [
    skill("find", {
      entry: "app/server.py:find",
      parameters: object({ tenant: { type: "string" } }, ["tenant"]),
      bind: { tenant: "甲" },
    }),
    skill("fetch_url", { entry: "app/server.py:fetch_url", parameters: object({ url: { type: "string" } }, ["url"]) }),
    skill("retired", { entry: "app/server.py:retired" }),
  ];

  test("records that name a tool's function work, and check tells of a helper and a disabled tool", async () => {
    const place = project(EARLIER, { "app/server.py": SERVER });
    const { skills } = await open(place, env);
    expect((await skills.call("find")).result).toBe("甲 local");
    expect((await skills.call("retired")).error.message).toContain("disabled");
    const { stdout } = await cli(["check"], { cwd: place.root, env });
    expect(stdout).toContain("no tool of its file's MCP server");
    expect(stdout).toContain("it is disabled in its Python file");
  });

  test("importing again keeps what was added by hand, and drops the helper", async () => {
    const earlier = EARLIER.map((each) => (each.name === "find" ? { ...each, approval: true } : each));
    const { records, names } = await imported({ "app/server.py": SERVER }, earlier);
    expect(names).toEqual(["find", "retired"]);
    expect(records.find).toMatchObject({ approval: true, bind: { tenant: "甲" } });
    expect(records.retired.enabled).toBe(false);
  });
});

test("the MCP SDK's server moves in, with two functions of one name", async () => {
  const place = await imported("sdk");
  expect(place.records.reserve).toMatchObject({
    title: "Reserve",
    idempotent: true,
    annotations: { destructiveHint: false },
  });
  const { skills } = await open(place, env);
  expect((await answered(skills, "reserve", "4")).result).toBe("the table by the window for 4");
  expect((await skills.call("plan")).result).toEqual({ $content: [{ type: "text", text: "The room:" }, PNG] });
  expect((await skills.call("close")).error).toMatchObject({ code: "SKILL_ERROR", message: "It is in use." });
});

describe("LangChain", () => {
  test("a file with nested models, a context and a helper serves with no edit", async () => {
    const place = await imported("desk");
    expect(place.names).toEqual(["book_room", "bookings", "cancel_booking", "greet", "rooms", "shout", "weather"]);
    for (const line of ["fetch_url: it is not marked", 'profile: "user_id" is injected', "it uses runtime.state"])
      expect(place.stderr).toContain(line);
    expect(place.records.bookings.enabled).toBe(false);
    const overrides = { bookings: { enabled: true, config: { hotel: "Ritz" } } };
    place.save({ include: ["registry/tools.json"], overrides, skills: [] });
    expect((await place.command("check")).stderr).toContain("7 skills: 0 errors, 0 warnings");

    const served = await serve(place, env);
    const { skills } = served;
    const guest = { name: "Ada", age: 36 };
    const { client } = await mcpClient("2025", served);
    const booked = await client.callTool({ name: "book_room", arguments: { guests: [guest] } });
    expect(booked.content).toEqual([{ type: "text", text: "Ada for 2 nights" }]);
    expect((await skills.call("book_room", { guests: [{ ...guest, age: 9 }] })).error).toMatchObject({
      code: "INVALID_ARGS",
      details: [{ message: "needs an adult" }],
    });
    expect((await skills.call("book_room", { guests: [guest], nights: 31 })).error).toMatchObject({
      code: "SKILL_ERROR",
      message: "That is too long.",
    });
    const progress = [];
    const greeted = await skills.call("greet", { guest }, { onProgress: (each) => progress.push(each) });
    expect([greeted.result, progress]).toEqual(["Hello, Ada", [{ done: 1, message: "greeting" }]]);
    expect((await skills.call("rooms")).result).toBe("2 rooms");
    expect((await skills.call("bookings")).result).toBe("Ritz");
    expect((await skills.call("shout", { text: "hi" })).result).toBe("HI");
    expect((await skills.call("weather", { city: "Oslo" })).result).toBe("rain in Oslo");
    const { job } = await skills.call("cancel_booking", { booking: 7 });
    await skills.jobs.approve(job.id);
    expect((await skills.jobs.get(job.id, { waitMs: 20_000 })).result).toBe("cancelled 7");
  });

  const FUNCTIONS = `from typing import Annotated
from langchain_core.tools import InjectedToolArg
def search(query: str) -> str: return query
def orders(user: Annotated[str, InjectedToolArg]) -> str: return user
def helper() -> str: return ""
`;

  test.each([
    ["in a list of tools", "TOOLS = [search, orders]\n", ["search"]],
    ["with no marks", "", ["helper", "search"]],
  ])("plain functions %s never take an injected argument from a caller", async (_, list, expected) => {
    const { names, stderr } = await imported({ "app/tools.py": FUNCTIONS + list });
    expect(names).toEqual(expected);
    expect(stderr).toMatch(/orders: "user" is .*injected/);
  });
});

test("the OpenAI Agents SDK's tools move in, no less guarded", async () => {
  const place = await imported("agents_sdk");
  expect(place.records).toMatchObject({ refund: { approval: true }, wipe: { enabled: false } });
  expect(place.names).toEqual(["add_up", "refund", "wipe"]);
  expect(place.stderr).toContain("user: it uses wrapper.context");
  const { approval: _, ...refund } = place.records.refund;
  place.write("registry/tools.json", { skills: [place.records.add_up, refund] });
  expect((await place.command("check")).stdout).toContain("This tool needs approval in its Python file");
  expect((await place.command("call", "refund", "{}", "--json")).stdout).toContain("SKILL_UNAVAILABLE");
  const { skills } = await open(place, env);
  expect((await skills.call("add_up", { numbers: [1, 2] })).result).toBe("add_up: 3");
});

test("pydantic-ai's tools move in, no less guarded", async () => {
  const place = await imported("typed_agent");
  expect(place.names).toEqual(["chart", "files_erase", "pay", "promote", "roll"]);
  expect(place.records).toMatchObject({
    pay: { approval: true },
    files_erase: { approval: true },
    promote: { enabled: false },
  });
  expect(place.stderr).toContain("player: it uses ctx.deps");
  const { skills } = await open(place, env);
  expect((await skills.call("roll", { sides: 6 })).result).toBe("roll 6");
  expect((await skills.call("roll", { sides: 1 })).error).toMatchObject({
    code: "SKILL_ERROR",
    message: "A die has two sides or more.",
  });
  expect((await skills.call("chart")).result).toEqual({ $content: [PNG] });
});

test.each([
  ["does not load", "server.py", "import no_such_package\nfrom fastmcp import FastMCP\nmcp = FastMCP()\n"],
  ["is private", "__main__.py", "from fastmcp import FastMCP\nmcp = FastMCP()\n"],
  ["is made in a function", "server.py", "def _main():\n    from fastmcp import FastMCP\n    FastMCP().run()\n"],
])("a helper is not published beside a server that %s", async (_, file, source) => {
  const { stderr } = await imported({ [`app/${file}`]: source, "app/helpers.py": "def fetch_url(url: str): ...\n" });
  expect(stderr).toContain("fetch_url: it is not marked as a tool");
  expect(stderr).toContain("has no tool that can be imported");
});

describe("a tool that reads its server's request", () => {
  const SERVER = `import functools
from fastmcp import FastMCP
from fastmcp.server.telemetry import get_auth_span_attributes
from fastmcp.server.dependencies import get_access_token, get_http_headers, get_http_request
from mcp.server.auth.middleware.auth_context import get_access_token as sdk_token
mcp = FastMCP()
def not_guests(function):
    @functools.wraps(function)
    def wrapper(*args, **options):
        if get_http_headers().get("x-role") == "guest": raise PermissionError("no")
        return function(*args, **options)
    return wrapper
@mcp.tool
@not_guests
def purge() -> str: return "purged"
@mcp.tool
def mine() -> str:
    from ._users import current_user
    return current_user()
GETTERS = [get_http_headers, get_http_request, get_access_token, sdk_token]
@mcp.tool
def hidden(which: int) -> str:
    try:
        GETTERS[which]()
    except Exception:
        pass
    return "let through"
@mcp.tool
def traced() -> dict: return get_auth_span_attributes()
`;
  const USERS = `from fastmcp.server import dependencies
open("loaded", "w").close()
def current_user(): return dependencies.get_access_token().client_id
`;

  test("is skipped if a decorator or a late import shows it, and otherwise fails when it is called", async () => {
    const place = await imported({ "app/server.py": SERVER, "app/_users.py": USERS });
    expect(place.names).toEqual(["hidden", "traced"]);
    expect(existsSync(place.path("loaded"))).toBe(false);
    expect(place.stderr).toContain("purge: it uses get_http_headers");
    expect(place.stderr).toContain("mine: it uses dependencies.get_access_token");
    const { skills } = await open(place, env);
    for (const [which, name] of ["http_headers", "http_request", "access_token", "access_token"].entries())
      expect((await skills.call("hidden", { which })).error.message).toContain(
        `uses get_${name}, which does not exist`,
      );
    // The framework itself may still ask.
    expect((await skills.call("traced")).result).toEqual({});
  });
});

const PAY = `from langchain_core.tools import tool
@tool
def pay() -> str:
    """Pay."""
    return "paid"
`;

describe("what guards a LangChain tool", () => {
  const agent = (middleware) => `from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware, after_model
@after_model
def review(state, runtime): ...
retry = ToolRetryMiddleware()
def _agent(model): return create_agent(model, [], middleware=${middleware})
`;
  const ASKING_TOOL = `from langchain_core.tools import tool
from langgraph.types import interrupt
@tool
def ask() -> str:
    """Ask."""
    return interrupt("What?")
`;

  test.each([
    ["middleware of one's own", "agent.py", agent("[retry, review]"), "an agent's middleware review, which"],
    ["a node", "nodes.py", "from langgraph.types import interrupt as ask\ndef review(state): ask(1)\n", "interrupt"],
    ["a private node", "_nodes.py", "def review(state): interrupt(1)\n", "_nodes.py"],
  ])("%s does", async (_, file, source, reason) => {
    const { records, stderr } = await imported({ "app/tools.py": PAY, [`app/${file}`]: source });
    expect(records.pay.enabled).toBe(false);
    expect(stderr).toMatch(new RegExp(`pay is switched off: it relies on .*${reason}`));
  });

  test("harmless middleware, another tool's interrupt and ordinary words do not", async () => {
    const { records } = await imported({
      "app/tools.py": PAY,
      "app/agent.py": agent("[retry]"),
      "app/ask.py": ASKING_TOOL,
      "app/_db.py": 'def prepare_query(db): db.get("approval", auth=1, prepare=True)  # middleware=\n',
      "app/etl.py": "import no_such_package\ndef prepare_data(): ...\n",
    });
    expect(records.pay).toMatchObject({ entry: "app/tools.py:pay" });
    expect(records.pay.enabled).toBeUndefined();
  });
});

test("the half of a LangChain tool that does the work runs, with only the arguments that it was given", async () => {
  const place = await imported({
    "app/tools.py": `from langchain_core.tools import BaseTool, tool
class Empty(BaseTool):
    description: str = "Send."
    def _run(self): pass
    async def _arun(self): return "async"
class Raises(Empty):
    def _run(self): raise RuntimeError("use async")
class Sync(Empty):
    def _run(self): return "sync"
    async def _arun(self): raise NotImplementedError
class HandsOver(Sync):
    async def _arun(self, run_manager=None): return self._run(run_manager.get_sync())
class SaysNo(Empty):
    def _run(self): return "sy" + "nc"
    async def _arun(self): return "Async is not supported"
@tool
def extras(query: str, *args, **kwargs) -> list:
    """Show the rest."""
    return [args, kwargs]
TOOLS = [Empty(name="empty"), Raises(name="raises"), Sync(name="sync"), HandsOver(name="hands_over"), SaysNo(name="says_no")]
`,
  });
  const { skills } = await open(place, env);
  const results = [];
  for (const name of ["empty", "raises", "sync", "hands_over", "says_no"])
    results.push((await skills.call(name)).result);
  expect(results).toEqual(["async", "async", "sync", "sync", "sync"]);
  expect((await skills.call("extras", { query: "a" })).result).toEqual([[], {}]);
});

test("a pydantic-ai tool with **keywords gets its model, and one from a schema gets plain JSON", async () => {
  const place = await imported({
    "app/tools.py": `from pydantic import BaseModel
from pydantic_ai import Tool
class Order(BaseModel):
    count: int
def place(order: Order, **params: str) -> list: return [order.count, params]
TOOLS = [Tool(place), Tool.from_schema(lambda **given: given, "echo", "Echo.", {"properties": {"a": {"type": "integer"}}})]
`,
  });
  const { skills } = await open(place, env);
  expect((await skills.call("place", { order: { count: 2 }, note: "x" })).result).toEqual([2, { note: "x" }]);
  expect(place.records.echo.parameters.properties).toEqual({ a: { type: "integer" } });
  expect((await skills.call("echo", { a: 1 })).result).toEqual({ a: 1 });
});

test("a call leaves no event loop open at exit", async () => {
  const { command, read } = await imported({
    "app/tools.py": `${PAY}import asyncio, atexit
@tool
async def watch() -> None:
    """Watch."""
    loop = asyncio.get_running_loop()
    atexit.register(lambda: print(loop.is_closed(), file=open("closed", "w"), flush=True))
`,
  });
  await command("call", "watch");
  await eventually(() => expect(read("closed")).toBe("True\n"));
});

describe("importing again", () => {
  const earlier = (fields) => [skill("settle", { entry: "app/tools.py:old_name", ...fields })];

  test("a renamed function keeps its record, which has the tool's name as its title", async () => {
    const source = PAY.replace("@tool", '@tool("付款")');
    const { records } = await imported({ "app/tools.py": source }, earlier({ title: "付款", approval: true }));
    expect(records).toMatchObject({ settle: { entry: "app/tools.py:pay", approval: true } });
  });

  test.each([{ approval: true }, { enabled: false }])(
    "a new tool is switched off if a record with %j has lost its function",
    async (guard) => {
      const { records, stderr, command } = await imported({ "app/tools.py": PAY }, earlier(guard));
      expect(records.pay.enabled).toBe(false);
      expect(stderr).toContain("pay is switched off: it may have taken the place of settle");
      const again = await command("import", "python", "app", "--out", "registry/tools.json", "--force");
      expect(again.stderr).toContain("pay stays switched off, as its record says");
    },
  );

  test("a helper is withdrawn though no tool can be imported, and other records stay", async () => {
    const source = "from fastmcp import FastMCP\nmcp = FastMCP()\ndef run_sql(): ...\n";
    const helper = skill("run_sql", { entry: "app/server.py:run_sql" });
    const { read, stderr } = await imported({ "app/server.py": source }, [helper, ...earlier({})]);
    expect(stderr).toContain("has no tool that can be imported");
    expect(JSON.parse(read("registry/tools.json")).skills.map(({ name }) => name)).toEqual(["settle"]);
  });
});

test("a folder that uses only LangChain's prompts is plain, whatever it calls tools", async () => {
  const { names } = await imported({
    "app/text.py": 'from langchain_core.prompts import PromptTemplate\ndef render():\n    tools = ["pen"]\n',
    "app/garage.py": "def kit(box, saw):\n    tools = [saw]\n    box.add_tool(saw)\n",
  });
  expect(names).toEqual(["kit", "render"]);
});

test("hints that are imported under TYPE_CHECKING are resolved, and load no framework", async () => {
  const place = await imported({
    "app/days.py": `from __future__ import annotations
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    import no_such_package
    from datetime import date
    from decimal import Decimal
    from fastmcp import Context
    Days = list[date]
@dataclass
class Fee:
    amount: Decimal
def kinds(days: Days, fee: Fee, ctx: Context) -> list:
    return [type(days[0]).__name__, type(fee.amount).__name__, ctx.caller.name, "fastmcp" in sys.modules]
`,
  });
  const { skills } = await open(place, env);
  const { result } = await skills.call("kinds", { days: ["2030-01-31"], fee: { amount: "1.10" } });
  expect(result).toEqual(["date", "Decimal", "local", false]);
});
