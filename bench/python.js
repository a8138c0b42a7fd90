// A trivial Python function from the warm pool, beside starting Python for each call.
import { execFileSync } from "node:child_process";
import { createDispatcher } from "skill-dispatcher";
import { scratchProject } from "./support.js";

// The real interpreter, since a version manager's shim would flatter the ratio.
const python = execFileSync("python3", ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" }).trim();
const common = { description: "Add one", parameters: { type: "object", properties: { n: { type: "number" } } } };
const script = "import json, sys, add; print(json.dumps(add.run(**json.load(sys.stdin))))";
const place = scratchProject(
  [
    { name: "pool", ...common, entry: "add:run" },
    { name: "spawn", ...common, command: { argv: [python, "-c", script], stdin: "{{args}}", output: "json" } },
  ],
  { "add.py": "def run(n):\n    return n + 1\n" },
);
const skills = await createDispatcher({ registry: place.registry, env: { ...process.env, SKILLS_PYTHON: python } });

async function rate(name) {
  await skills.call(name, { n: 0 });
  const began = performance.now();
  let n = 0;
  while (performance.now() - began < 3000)
    if ((await skills.call(name, { n })).result !== ++n) throw new Error("Wrong result");
  return (n * 1000) / (performance.now() - began);
}

const [pool, spawn] = [await rate("pool"), await rate("spawn")];
console.log(
  `pool ${pool.toFixed(0)} calls/s, a process for each call ${spawn.toFixed(0)} calls/s: ${(pool / spawn).toFixed(0)} times`,
);
await skills.close();
