// Trivial Python functions, called one at a time: from the warm pool, and by starting Python for each call.
// Given the folder of another build, it also compares each with that build's pool.
import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { createDispatcher } from "skill-dispatcher";
import { median, scratchProject } from "./support.js";

const ROUNDS = 21;
const ROUND_MS = 250;
const SOURCE = `import asyncio
def run(n: int): return n + 1
async def later(n: int): return n + 1
async def wait(n: int): await asyncio.sleep(1)
`;

// The real interpreter, since a version manager's shim would flatter the ratio.
const python = execFileSync("python3", ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" }).trim();
const common = { description: "Add one", parameters: { type: "object", properties: { n: { type: "number" } } } };
const script = "import json, sys, add; print(json.dumps(add.run(**json.load(sys.stdin))))";
const pooled = ["run", "later", "wait"].map((name) => ({ name, ...common, entry: `add:${name}` }));
const spawn = {
  name: "spawn",
  ...common,
  command: { argv: [python, "-c", script], stdin: "{{args}}", output: "json" },
};
const open = (create, records) =>
  create({
    registry: scratchProject(records, { "add.py": SOURCE }).registry,
    env: { ...process.env, SKILLS_PYTHON: python },
  });

async function rate(skills, name) {
  await skills.call(name, { n: 0 });
  const began = performance.now();
  let n = 0;
  while (performance.now() - began < ROUND_MS)
    if ((await skills.call(name, { n })).result !== ++n) throw new Error("Wrong result");
  return (n * 1000) / (performance.now() - began);
}

async function compare(label, ours, theirs) {
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push([await rate(...ours), await rate(...theirs)]);
  const ratio = median(rounds.map(([a, b]) => a / b));
  console.log(`${label}: ${median(rounds.map(([a]) => a)).toFixed(0)} calls/s, ${ratio.toFixed(2)} times`);
}

const skills = await open(createDispatcher, [...pooled, spawn]);
for (const name of ["run", "later"])
  await compare(`${name}: pool / a process for each call`, [skills, name], [skills, "spawn"]);
const other =
  process.argv[2] && (await open((await import(resolve(process.argv[2], "dist/index.js"))).createDispatcher, pooled));
if (other)
  for (const name of ["run", "later"]) await compare(`${name}: this / the other build`, [skills, name], [other, name]);

const began = performance.now();
const outcomes = await Promise.all(Array.from({ length: 200 }, () => skills.call("wait", { n: 0 })));
console.log(
  `${outcomes.filter(({ ok }) => ok).length} async calls that wait a second: ${(performance.now() - began).toFixed(0)} ms`,
);
await Promise.all([skills.close(), other?.close()]);
