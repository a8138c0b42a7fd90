import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { says, scriptedModel } from "../support/endpoints.ts";
import { ANY_ARGS, eventually, isRunning, open, project, skill } from "../support/project.ts";

const SOURCE = `import asyncio, os, pathlib, time
arrived, everyone = 0, None

def who(ctx, **rest):
    ctx.log.warn("你好", {"odd": object})
    ctx.progress(1, 2, "half")
    return [ctx.caller.name, ctx.caller.claims.org, ctx.config.size, ctx.call_id, rest]

def double(n: int): return 2 * n
def nested(n: int, ctx): return ctx.call("double", {"n": n})
def refused(ctx): return ctx.call("double", {"n": "x"})
def confirm(ctx): return ctx.ask("Sure?", ["yes", "no"])

def note(text):
    with open("effects", "a") as file: file.write(text + " ")
    return {"id": 2 ** 60 + 1}
def fail():
    note("fail")
    raise FileNotFoundError("gone")
def order(ctx):
    printed = ctx.step("打印", lambda: [note("print"), ctx.call("charge", {"at": time.time()}), ctx.step("inner", lambda: note("inner"))])
    ctx.call("charge")
    try: ctx.step("risky", fail)
    except FileNotFoundError as error: caught = str(error)
    answer = ctx.ask("Sure?")
    ctx.step("ship", lambda: note("ship"))
    return [str(printed[0].id), caught, answer]
async def order_async(ctx):
    async def work(): return [note("print"), await ctx.call("charge", {"at": time.time()}), await ctx.step("inner", lambda: note("inner"))]
    printed = await ctx.step("打印", work)
    await ctx.call("charge")
    try: await ctx.step("risky", fail)
    except FileNotFoundError as error: caught = str(error)
    answer = await ctx.ask("Sure?")
    await asyncio.to_thread(ctx.step, "ship", lambda: note("ship"))
    return [str(printed[0].id), caught, answer]
def charge(**rest): note("charge")

async def fan_out(ctx):
    doubled = await asyncio.gather(*(ctx.call("double", {"n": n}) for n in range(3)))
    in_thread = await asyncio.to_thread(ctx.call, "double", {"n": 5})
    reply = await ctx.llm.complete(messages=[{"role": "user", "content": "hi"}])
    return [doubled, in_thread, reply.text, await ctx.jobs.list()]

async def meet(count: int):
    global arrived, everyone
    everyone = everyone or asyncio.Event()
    arrived += 1
    if arrived == count: everyone.set()
    await everyone.wait()
    return os.getpid()

async def hang(ctx):
    try: await asyncio.sleep(60)
    finally: pathlib.Path("aborted").write_text(str(ctx.signal.aborted))

async def block(seconds: float = 0):
    time.sleep(seconds)
    return os.getpid()

async def forget():
    async def later():
        await asyncio.sleep(0.1)
        pathlib.Path("later").touch()
    forget.task = asyncio.create_task(later())
`;
const python = (name, fields) =>
  skill(name, { entry: `a.py:${name}`, parameters: ANY_ARGS, uses: ["double"], ...fields });
const NAMES = ["double", "nested", "refused", "confirm", "fan_out", "meet", "forget"];
const place = () =>
  project(
    [
      ...NAMES.map((name) => python(name)),
      ...["order", "order_async"].map((name) => python(name, { uses: ["charge"] })),
      python("charge"),
      python("who", { config: { size: 3 } }),
      ...["hang", "block"].map((name) => python(name, { timeoutMs: 1000 })),
    ],
    { "a.py": SOURCE },
  );

test("ctx has the caller, and no argument can fill it", async () => {
  const { skills, logs } = await open(place());
  const heard = [];
  const options = { caller: { name: "mei", claims: { org: "甲" } }, onProgress: (each) => heard.push(each) };
  const { result, callId } = await skills.call("who", { ctx: { caller: { name: "admin" } }, other: 1 }, options);
  expect(result).toEqual(["mei", "甲", 3, callId, { other: 1 }]);
  expect(heard).toEqual([{ done: 1, total: 2, message: "half" }]);
  expect(logs.join()).toMatch(/warn .*你好/);
});

test.each(["order", "order_async"])("%s runs each call and step once, across a restart", async (name) => {
  const shop = place();
  const first = (await open(shop)).skills;
  const { job } = await first.call(name);
  await first.close();
  const { skills } = await open(shop);
  await skills.jobs.answer(job.id, "好");
  expect((await skills.jobs.get(job.id, { waitMs: 20_000 })).result).toEqual(["1152921504606846977", "gone", "好"]);
  expect(shop.read("effects")).toBe("print charge inner charge fail ship ");
});

test("functions that hold every interpreter can still call skills of their own module", async () => {
  const { skills } = await open(place(), { SKILLS_PYTHON_PROCESSES: "2" });
  const outcomes = await Promise.all([1, 2, 3, 4, 5].map((n) => skills.call("nested", { n })));
  expect(outcomes.map(({ result }) => result)).toEqual([2, 4, 6, 8, 10]);
});

test("a nested call's refusal is not its caller's", async () => {
  const { skills } = await open(place());
  expect((await skills.call("refused")).error).toMatchObject({
    code: "SKILL_ERROR",
    message: expect.stringContaining("/n expected an integer"),
  });
});

test("an async function awaits the service, also from a thread", async () => {
  const { skills } = await open(place(), (await scriptedModel(says("你好"))).env);
  expect((await skills.call("fan_out")).result).toEqual([[0, 2, 4], 10, "你好", []]);
});

test("a function asks a person, and runs again with the answer", async () => {
  const { skills } = await open(place());
  const { job } = await skills.call("confirm");
  await skills.jobs.answer(job.id, "yes");
  expect((await skills.jobs.get(job.id, { waitMs: 10_000 })).result).toBe("yes");
});

test("200 async calls wait together in one interpreter, and a deadline cancels only its own task", async () => {
  const { skills, read } = await open(place());
  const meet = () => skills.call("meet", { count: 200 });
  const early = Array.from({ length: 199 }, meet);
  expect((await skills.call("hang")).error.code).toBe("TIMEOUT");
  await eventually(() => expect(read("aborted")).toBe("True"));
  const pids = (await Promise.all([...early, meet()])).map(({ result }) => result);
  expect(pids).toEqual(Array(200).fill(pids[0]));
  expect(isRunning(pids[0])).toBe(true);
});

test("an async function that blocks past its deadline has its interpreter killed", async () => {
  const { skills } = await open(place());
  const { result: pid } = await skills.call("block");
  expect((await skills.call("block", { seconds: 60 })).error.code).toBe("TIMEOUT");
  await eventually(() => expect(isRunning(pid)).toBe(false));
  expect((await skills.call("block")).ok).toBe(true);
});

test("a background task keeps running after its call ends", async () => {
  const { skills, path } = await open(place());
  await skills.call("forget");
  await eventually(() => expect(existsSync(path("later"))).toBe(true));
});
