// A warm run_code of ten trivial calls beside the same /batch, and what a model reads to total 1,000 rows.
import { createDispatcher, createServer } from "skill-dispatcher";
import { median, scratchProject } from "./support.js";

const ROUNDS = 300;
const { registry } = scratchProject({ include: ["skill-dispatcher/registry/code.json"], skills: [] });
const skills = await createDispatcher({ registry, watch: false });
const parameters = { type: "object", properties: { n: { type: "number" } } };
const rows = Array.from({ length: 1000 }, (_, id) => ({
  id,
  customer: `customer ${id % 97}`,
  status: "paid",
  total: id % 50,
}));
const properties = {
  id: { type: "integer" },
  customer: { type: "string" },
  status: { type: "string" },
  total: { type: "number" },
};
const returns = { type: "array", items: { type: "object", properties } };
skills.register({ name: "next", description: "Add one", parameters, readOnly: true, run: ({ n }) => n + 1 });
skills.register({ name: "orders", description: "List the orders", returns, readOnly: true, run: () => rows });
const app = createServer(skills);
const url = await app.listen({ port: 0, host: "127.0.0.1" });

async function timed(path, body, resultsOf) {
  const began = performance.now();
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  if (resultsOf(await (await fetch(url + path, request)).json()).at(-1) !== 10) throw new Error("Wrong result");
  return performance.now() - began;
}

const numbers = [...Array(10).keys()];
const code = `return Promise.all([${numbers}].map((n) => skills.next({ n })))`;
const calls = numbers.map((n) => ({ skill: "next", args: { n } }));
const inCode = () => timed("/skills/run_code", { code }, ({ result }) => result.result);
const inBatch = () => timed("/batch", { calls }, ({ results }) => results.map(({ result }) => result));
const first = await inCode();
const rounds = [];
for (let round = 0; round < ROUNDS; round++) rounds.push([await inCode(), await inBatch()]);
const [codeMs, batchMs] = [0, 1].map((index) => median(rounds.map((round) => round[index])));
console.log(
  `run_code ${codeMs.toFixed(1)} ms (the first ${first.toFixed(0)}), /batch ${batchMs.toFixed(1)} ms: ${(codeMs / batchMs).toFixed(1)} times`,
);

const read = async (name, args) => JSON.stringify((await skills.call(name, args)).result).length;
const total = { code: "return (await skills.orders()).reduce((sum, { total }) => sum + total, 0)" };
const [types, answer] = [await read("skill_types", { names: ["orders"] }), await read("run_code", total)];
console.log(
  `To total 1,000 rows a model reads ${await read("orders")} characters, or with code ${types} of types and ${answer} of result`,
);
await Promise.all([app.close(), skills.close()]);
