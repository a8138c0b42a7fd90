import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { runExamples } from "../support/docs.ts";
import { ANY_ARGS, cli, eventually, isRunning, object, open, project, skill } from "../support/project.ts";

const source = `import asyncio, os, subprocess, sys, time
from .helper import VALUE

def run(act, value=None):
    if act == "echo":
        print('{"value": "noise"}')
        subprocess.run(["echo", '{"value": "child noise"}'])
    if act == "bad": raise ValueError("金额不能为负")
    if act == "bug": return 1 / 0
    if act == "crash": os._exit(7)
    if act == "hang": time.sleep(60)
    if act == "nan": return float("nan")
    return {"echo": value, "helper": VALUE, "pid": os.getpid(), "prefix": sys.prefix}[act]

async def later(**args):
    await asyncio.sleep(0.01)
    return args
`;
const place = () =>
  project(
    [
      skill("py", { entry: "skills.tool:run", parameters: ANY_ARGS, timeoutMs: 1500 }),
      skill("later", { entry: "skills/tool.py:later", parameters: ANY_ARGS }),
    ],
    { "skills/tool.py": `\ufeff${source.replaceAll("\n", "\r\n")}`, "skills/helper.py": "VALUE = 1" },
  );

test("functions run warm, sync or async, whatever they print", async () => {
  const { skills } = await open(place());
  const value = { text: "你好😀\n", n: [1.5, null] };
  expect((await skills.call("py", { act: "echo", value })).result).toEqual(value);
  expect((await skills.call("later", value)).result).toEqual(value);
  const pid = (await skills.call("py", { act: "pid" })).result;
  expect((await skills.call("py", { act: "bad" })).error).toEqual({ code: "SKILL_ERROR", message: "金额不能为负" });
  expect((await skills.call("py", { act: "bug" })).error).toMatchObject({
    code: "SKILL_FAILED",
    message: expect.stringContaining("ZeroDivisionError"),
  });
  expect((await skills.call("py", { act: "nan" })).error.code).toBe("INVALID_OUTPUT");
  expect((await skills.call("py", { act: "pid" })).result).toBe(pid);
  await skills.close();
  expect(isRunning(pid)).toBe(false);
});

test("a result whose conversion fails with no message is no success", async () => {
  const files = { "a.py": "class Table:\n    def tolist(self): raise NotImplementedError\ndef run(): return Table()" };
  const { skills } = await open(project([skill("py", { entry: "a.py" })], files));
  expect(await skills.call("py")).toMatchObject({
    ok: false,
    error: { code: "INVALID_OUTPUT", message: expect.stringContaining("NotImplementedError") },
  });
});

test("a dataclass is returned with its fields, and no ClassVar or InitVar", async () => {
  const code = `from dataclasses import InitVar, dataclass
from typing import ClassVar

@dataclass
class User:
    TABLE: ClassVar[str] = "users"
    name: str
    password: InitVar[str]

def run(): return User("ann", "pw")`;
  const { skills } = await open(project([skill("py", { entry: "a.py" })], { "a.py": code }));
  const { result, error } = await skills.call("py");
  expect(result ?? error).toEqual({ name: "ann" });
});

test("a crash or a hang fails only that call", async () => {
  const { skills } = await open(place(), { SKILLS_PYTHON_PROCESSES: "2" });
  const outcomes = await Promise.all(["hang", "crash", "helper", "helper"].map((act) => skills.call("py", { act })));
  expect(outcomes.map(({ result, error }) => result ?? error.code)).toEqual(["TIMEOUT", "SKILL_FAILED", 1, 1]);
  expect((await skills.call("py", { act: "helper" })).result).toBe(1);
});

test("an edit of .env reaches an interpreter that is running", async () => {
  const files = { "a.py": "import os\ndef run(): return os.environ['CITY']", ".env": "CITY=北京" };
  const { skills, write } = await open(project([skill("py", { entry: "a.py" })], files));
  expect((await skills.call("py")).result).toBe("北京");
  write(".env", "CITY=上海");
  await eventually(async () => expect((await skills.call("py")).result).toBe("上海"));
});

test("a client's key is rotated without a new interpreter", async () => {
  const manifest = { clients: [{ name: "desk", keyEnv: "DESK_KEY" }], skills: [skill("py", { entry: "a.py" })] };
  const files = { "a.py": "import os\ndef run(): return os.getpid()", ".env": "DESK_KEY=old-key" };
  const { skills, write } = await open(project(manifest, files));
  const { result: pid } = await skills.call("py");
  write(".env", "DESK_KEY=new-key");
  await skills.reload();
  expect((await skills.call("py")).result).toBe(pid);
});

test("an edit reloads, and a broken one keeps the previous version running", async () => {
  const { skills, write } = await open(place());
  const value = async () => (await skills.call("py", { act: "helper" })).result;
  expect(await value()).toBe(1);
  write("skills/helper.py", "VALUE = (");
  await skills.reload();
  expect((await skills.check())[0].message).toMatch(/SyntaxError.*helper.py, line 1/);
  expect(await Promise.all([value(), value(), value()])).toEqual([1, 1, 1]);
  write("skills/helper.py", "VALUE = 2");
  await eventually(async () => expect(await value()).toBe(2));
});

test("the project's .venv is used, unless a setting names another Python", async () => {
  const own = place();
  execFileSync("python3", ["-m", "venv", "--without-pip", own.path(".venv")]);
  expect((await (await open(own)).skills.call("py", { act: "prefix" })).result).toBe(own.path(".venv"));
  expect((await (await open(own, { SKILLS_PYTHON: "no-such-python" })).skills.check())[0].message).toContain(
    "set SKILLS_PYTHON",
  );
});

test("the examples of docs/guides/python.md run", () => runExamples("docs/guides/python.md"));

test("a 64-bit integer arrives as an int, and one past 2^53 comes back as its digits", async () => {
  const parameters = object({ id: { type: "integer", format: "int64" } });
  const { skills } = await open(
    project([skill("next", { entry: "a.py", parameters })], { "a.py": "def run(id):\n    return [id + 1, 1e18]\n" }),
  );
  expect((await skills.call("next", { id: "1800000000000000123" })).result).toEqual(["1800000000000000124", 1e18]);
});

test("a call that waits for an interpreter gets its whole deadline", async () => {
  const place = project([skill("nap", { entry: "a.py", timeoutMs: 1500 })], {
    "a.py": "import time\ndef run():\n    time.sleep(0.6)\n",
  });
  const { skills } = await open(place, { SKILLS_PYTHON_PROCESSES: "1" });
  for (const { error } of await Promise.all([1, 2, 3, 4].map(() => skills.call("nap")))) expect(error).toBeUndefined();
});

test("a module whose first import failed is tried again", async () => {
  const { skills, write } = await open(
    project([skill("a", { entry: "a.py" })], { "a.py": "open('state/up')\ndef run():\n    return 1\n" }),
  );
  expect((await skills.call("a")).error.code).toBe("SKILL_UNAVAILABLE");
  write("state/up", "");
  await eventually(async () => expect((await skills.call("a")).result).toBe(1));
});

test("a hint that cannot be converted gets plain JSON, and the other parameters get their types", async () => {
  const source = `import dataclasses, datetime, socket
@dataclasses.dataclass
class Holder:
    on: socket.socket
def run(a: socket.socket, b: "Undefined", c: Holder, d: list[Holder], day: datetime.date) -> socket.socket:
    return [a, b, c, d, type(day).__name__]
`;
  const args = { a: 1, b: "乙", c: { on: 2 }, d: [{ on: 3 }], day: "2030-01-31" };
  const parameters = object({ a: {}, b: {}, c: {}, d: {}, day: {} }, Object.keys(args));
  const { skills, root } = await open(project([skill("py", { entry: "a.py", parameters })], { "a.py": source }));
  expect((await skills.call("py", args)).result).toEqual([1, "乙", { on: 2 }, [{ on: 3 }], "date"]);
  const { code, stdout } = await cli(["check"], { cwd: root });
  expect(code).toBe(0);
  expect(stdout.match(/(?<=plain JSON, since the hint of ")\w/g)).toEqual(["a", "b", "c", "d"]);
});

test("a decorator may supply an argument, or take one for itself", async () => {
  const source = `import datetime, functools
def with_db(function):
    @functools.wraps(function)
    def wrapper(tenant, **args): return function(db=tenant + ".db", **args)
    return wrapper
def with_fixed_db(function):
    @functools.wraps(function)
    def wrapper(tenant, day): return function(tenant + ".db", day)
    return wrapper
def read(db, day: datetime.date): return [db, day.year]
open_wrapper, fixed_wrapper = with_db(read), with_fixed_db(read)
`;
  const parameters = object({ tenant: { type: "string" }, day: { type: "string" } }, ["tenant", "day"]);
  const names = ["open_wrapper", "fixed_wrapper"];
  const records = names.map((name) => skill(name, { entry: `a.py:${name}`, parameters }));
  const { skills, root } = await open(project(records, { "a.py": source }));
  for (const name of names)
    expect((await skills.call(name, { tenant: "shop", day: "2030-01-31" })).result).toEqual(["shop.db", 2030]);
  expect((await cli(["check"], { cwd: root })).code).toBe(0);
});
