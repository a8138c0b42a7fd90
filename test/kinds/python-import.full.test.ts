import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { mcpClient } from "../support/mcp.ts";
import { cli, object, open, project, serve, skill } from "../support/project.ts";
import { pythonWith, run } from "../support/python.ts";

const env = { SKILLS_PYTHON: pythonWith("pydantic", "numpy", "mypy"), SHOP_TOKEN: "a-secret-of-the-shop" };
const IMPORT = ["import", "python", "shop", "--out", "registry/shop.json"];
const ORDER = { lines: [{ sku: "A1", unitPrice: 19.99, count: 3 }], when: "2030-01-31" };

async function imported() {
  const place = project({ include: ["registry/shop.json"], skills: [] });
  cpSync(join(import.meta.dirname, "hinted-python"), place.root, { recursive: true });
  const command = (...args) => cli(args, { cwd: place.root, env });
  const { stderr } = await command(...IMPORT);
  const records = () => JSON.parse(place.read("registry/shop.json")).skills;
  return { ...place, stderr, command, records, record: (name) => records().find((each) => each.name === name) };
}

test("a folder of functions with hints becomes an MCP server that passes check", async () => {
  const place = await imported();
  expect((await place.command("check")).stderr).toContain("5 skills: 0 errors");
  const { client } = await mcpClient("2025", await serve(place, env));
  const { structuredContent } = await client.callTool({ name: "quote", arguments: { ...ORDER, speed: "加急" } });
  expect(structuredContent).toEqual({ grandTotal: "59.97", due: "2030-02-01" });
});

test("the import names what it skips, and writes no computed default", async () => {
  const { stderr, read, record } = await imported();
  expect(stderr).toMatch(/broken.py: it does not load.*no_such_package/);
  expect(stderr).toMatch(/listen: the hint of "on" cannot be used \(socket has no JSON form/);
  expect(stderr).toContain("stream: it is a generator");
  expect(read("registry/shop.json")).not.toMatch(/a-secret|_private/);
  expect(record("page").parameters.properties.size).toMatchObject({ default: 10, maximum: 50 });
});

test("descriptions come from Google, NumPy and Sphinx docstrings, and from Annotated", async () => {
  const { record } = await imported();
  const noteOf = (name, key) => record(name).parameters.properties[key].description;
  expect(record("quote")).toMatchObject({ description: "Price an order.", returns: { description: /^The total/ } });
  expect(noteOf("quote", "lines")).toBe("What is bought, one line for each product.");
  expect(noteOf("quote", "when")).toBe("下单日期");
  expect(noteOf("kinds", "id")).toBe("The order's id.");
  expect(noteOf("kinds", "price")).toBe("Two at once.");
  expect(noteOf("page", "size")).toBe("How many.");
  expect(noteOf("page", "note")).toBe("A remark");
});

test("arguments arrive as their annotated types", async () => {
  const place = await imported();
  const { skills } = await open(place, env);
  const args = {
    id: "7d444840-9dc0-11d1-b245-5ffdce74fad2",
    at: "2030-01-31T09:00:00",
    price: "1.10",
    tree: { name: "a", children: [{ name: "b" }] },
    address: { floor: null },
    pair: [1, 2],
    either: "2030-01-31",
    by_year: { 2030: ["x"] },
  };
  expect((await skills.call("kinds", args)).result.join(" ")).toBe(
    "UUID datetime Decimal Category dict tuple float date int set str",
  );
  expect((await skills.call("kinds", { ...args, price: "一块", by_year: { x: [] } })).error.details).toEqual([
    { path: "/price", message: "expected a decimal number" },
    { path: "/by_year/x", message: "expected an integer" },
  ]);
  expect((await skills.call("page", { userId: 7 })).result).toEqual({ user: 7, size: 10 });
  expect((await skills.call("changed", { line: { sku: "A1", unitPrice: 1 } })).result).toEqual(["sku", "unit_price"]);
  expect((await skills.call(place.records().find(({ title }) => title === "现在").name)).result).toBe(
    "2030-01-31T09:00:00",
  );
});

test("a value that pydantic refuses is INVALID_ARGS with its path, before anyone is asked to approve it", async () => {
  const place = await imported();
  place.save({ include: ["registry/shop.json"], overrides: { quote: { approval: true } }, skills: [] });
  const { skills } = await open(place, env);
  const { error } = await skills.call("quote", { ...ORDER, lines: [{ sku: "a1", unitPrice: 1 }] });
  expect(error).toMatchObject({
    code: "INVALID_ARGS",
    details: [{ path: "/lines/0/sku", message: "must be in capitals" }],
  });
  expect(await skills.jobs.list()).toEqual([]);
  const { job } = await skills.call("quote", ORDER);
  await skills.jobs.approve(job.id);
  expect((await skills.jobs.get(job.id, { waitMs: 10_000 })).result.grandTotal).toBe("59.97");
});

test("check reports drift, and importing again fixes it and keeps what was added by hand", async () => {
  const { command, read, write, records, record } = await imported();
  write("registry/shop.json", { skills: records().map((each) => ({ ...each, approval: true })) });
  const source = read("shop/orders.py")
    .replace("when: date,", "when: int, shop: str,")
    .replace("default=10", "default=20");
  write("shop/orders.py", source);
  write("shop/models.py", read("shop/models.py").replace("due: date", "paid: bool"));
  const { code, stdout } = await command("check");
  expect(code).toBe(1);
  for (const text of ['not take "string" at /when', "needs /shop", "not give /due", "default for /size is 20"])
    expect(stdout).toContain(text);
  expect((await command(...IMPORT)).stderr).toContain("exists already");
  await command(...IMPORT, "--force");
  expect((await command("check")).stdout).not.toContain("drifted");
  expect(record("quote").approval).toBe(true);
});

const PLAIN = `import decimal, uuid, datetime, numpy, pydantic
class User(pydantic.BaseModel):
    user_id: int = pydantic.Field(alias="userId")
def values(): return [uuid.UUID(int=1), decimal.Decimal("1.10"), numpy.int64(7), {datetime.date(2030, 1, 31): numpy.ones(1)}]
def user(): return User(userId=1)
def when(day: datetime.date): return type(day).__name__
`;

test("a record that was written by hand gets its hinted types, and is compared with its function", async () => {
  const parameters = object({ day: { type: "string" } });
  const records = ["values", "user", "when"].map((name) => skill(name, { entry: `plain.py:${name}`, parameters }));
  const bound = skill("bound", { entry: "plain.py:user", bind: { tenant: "甲" } });
  const place = project([...records, bound], { "plain.py": PLAIN });
  const { skills } = await open(place, env);
  const expected = ["00000000-0000-0000-0000-000000000001", "1.10", 7, { "2030-01-31": [1] }];
  expect((await skills.call("values")).result).toEqual(expected);
  expect((await skills.call("user")).result).toEqual({ userId: 1 });
  expect((await skills.call("when", { day: "2030-01-31" })).result).toBe("date");
  expect((await skills.call("bound")).error.message).toContain("tenant");
  const { code, stdout } = await cli(["check"], { cwd: place.root, env });
  expect(code).toBe(1);
  expect(stdout).toContain("does not take /day");
});

test("the stubs let a type checker check ctx", async () => {
  const source = `from skill_dispatcher import AsyncContext, Context
def who(ctx: Context) -> str: return ctx.caller.name
async def asks(ctx: AsyncContext) -> str: return await ctx.ask("?")
def wrong(ctx: Context) -> int: return ctx.caller.name
`;
  const { root: cwd } = project([skill("who", { entry: "a.py:who" })], { "a.py": source });
  await cli(["types"], { cwd });
  const { stdout } = await run(env.SKILLS_PYTHON, ["-m", "mypy", "--strict", "a.py"], { cwd }).catch((error) => error);
  expect(stdout).toMatch(/^a.py:4: error.*\nFound 1 error/);
  expect(JSON.parse((await cli(["call", "who"], { cwd })).stdout).result).toBe("local");
}, 120_000);

test("importing again keeps the records of a module that does not load just then", async () => {
  const { command, read, write, records, record } = await imported();
  write("registry/shop.json", { skills: records().map((each) => ({ ...each, approval: true })) });
  write("shop/other.py", "def other(): pass");
  write("shop/orders.py", `${read("shop/orders.py")}\nos.environ["ABSENT"]`);
  expect((await command(...IMPORT, "--force")).stderr).toContain("Left as they were: quote");
  expect(record("quote").approval).toBe(true);
});

test("a generic dataclass and an InitVar are converted", async () => {
  const source = `from dataclasses import InitVar, dataclass
from decimal import Decimal
from typing import Generic, TypeVar
T = TypeVar("T")
@dataclass
class Box(Generic[T]):
    item: T
    scale: InitVar[int]
    def __post_init__(self, scale): self.scale = scale
def total(box: Box[Box[Decimal]]) -> Decimal: return box.item.item * box.scale
`;
  const place = project({ include: ["registry/shop.json"], skills: [] }, { "shop/a.py": source });
  await cli(IMPORT, { cwd: place.root, env });
  const { skills } = await open(place, env);
  expect((await skills.call("total", { box: { item: { item: "1.10", scale: 1 }, scale: 2 } })).result).toBe("2.20");
});
