import { expect, test } from "vitest";
import { eventually, isRunning, object, open, project, skill } from "../support/project.ts";

async function commandSkill(command, fields = {}) {
  const files = { "show.cjs": "console.log(JSON.stringify(process.argv.slice(2)))" };
  const place = await open(
    project([skill("it", { parameters: object({ a: {}, b: {} }), command, ...fields })], files),
    { MY_TOKEN: "hidden", WANTED: "yes" },
  );
  return { ...place, call: (args) => place.skills.call("it", args) };
}
const showing = (...argv) => commandSkill({ argv: ["node", "show.cjs", ...argv], output: "json" });

test("values are arguments, never shell text or options", async () => {
  const { call } = await showing("{{args.a}}", ["-n", "{{args.b}}"], "--a={{args.a}}", "{{args.b = 1 ? '-v'}}");
  expect((await call({ a: "$(id); 你好 *" })).result).toEqual(["$(id); 你好 *", "--a=$(id); 你好 *"]);
  expect((await call({ b: [] })).result).toEqual([]);
  expect((await call({ b: 1 })).result).toEqual(["-n", "1", "-v"]);
  for (const args of [{ a: "-rf" }, { a: ["ok", "--evil"] }, { b: -1 }, { a: "--" }, { a: "x\0" }])
    expect((await call(args)).error.code).toBe("SKILL_ERROR");
  expect((await (await showing("{{args.a}}{{args.b}}")).call({ a: "", b: "-x" })).error.code).toBe("SKILL_ERROR");
  expect((await (await showing("--", "{{args.a}}")).call({ a: ["-x", "y"] })).result).toEqual(["--", "-x", "y"]);
});

test("the environment is minimal, and stdin is passed", async () => {
  const { call } = await commandSkill(
    { argv: ["sh", "-c", 'echo "[$MY_TOKEN] $WANTED $A"; cat'], env: { A: "{{args.a}}" }, stdin: "{{args}}" },
    { requires: { env: ["WANTED"] } },
  );
  expect((await call({ a: 1 })).result).toBe('[] yes 1\n{"a":1}');
});

test("a null sets no variable and no folder, as it gives no argument", async () => {
  const argv = ["sh", "-c", "printenv A || ls show.cjs"];
  const { call } = await commandSkill({ argv, env: { A: "{{args.a}}" }, cwd: "{{args.b}}" });
  expect((await call({ a: null })).result).toBe("show.cjs\n");
  expect((await call({ b: null })).result).toBe("show.cjs\n");
});

test.each([
  [{ argv: ["sh", "-c", "seq 5000 >&2; exit 3"] }, "SKILL_ERROR", /code 3: [\d\n]{1900,2000}$/],
  [{ argv: ["yes"] }, "SKILL_ERROR", /printed over/],
  [{ argv: ["echo", "no"], output: "json" }, "INVALID_OUTPUT", /not JSON/],
  [{ argv: ["no-such-program"] }, "SKILL_FAILED", /cannot be started/],
])("%o fails with %s", async (command, code, message) => {
  expect((await (await commandSkill(command)).call()).error).toMatchObject({
    code,
    message: expect.stringMatching(message),
  });
});

test("the whole process group ends at the deadline, even if it ignores SIGTERM", async () => {
  const { call, read } = await commandSkill(
    { argv: ["sh", "-c", "trap '' TERM; sleep 60 & echo $! > pid; wait"] },
    { timeoutMs: 500 },
  );
  expect((await call()).error.code).toBe("TIMEOUT");
  expect(isRunning(read("pid"))).toBe(true);
  await eventually(() => expect(isRunning(read("pid"))).toBe(false));
});
