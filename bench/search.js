// Recall of search on labelled requests, and its speed. With LLM_EMBEDDING_MODEL set, it measures hybrid search.
// Usage: node bench/search.js <folder of sets, each with tools.json and queries.jsonl> [set...]

import { readdirSync } from "node:fs";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { median, openWithTools, readSet } from "./support.js";

const [folder, ...named] = process.argv.slice(2);
const sets = (named.length > 0 ? named : readdirSync(folder)).map((name) => ({ name, ...readSet(folder, name) }));
const expected = process.env.LLM_EMBEDDING_MODEL ? "hybrid" : "keywords";

for (const { name, tools, queries } of sets) {
  const skills = await openWithTools(tools);
  // The first search does not wait for every vector.
  for (let tries = 0; tries < 60 && (await skills.search("warm up")).ranking !== expected; tries++)
    await new Promise((done) => setTimeout(done, 5000));
  const ranks = [];
  for (const { query, tool } of queries) {
    const found = await skills.search(query);
    if (found.ranking !== expected) throw new Error(found.warning);
    ranks.push(found.skills.findIndex((skill) => skill.name === tool));
  }
  const recall = (at) => ((100 * ranks.filter((rank) => rank >= 0 && rank < at).length) / ranks.length).toFixed(1);
  console.log(`${name}, ${expected}: recall at 1 ${recall(1)}, at 5 ${recall(5)}, at 20 ${recall(20)}`);
  await skills.close();
}

if (expected === "keywords") {
  const pool = sets.flatMap(({ tools }) => tools);
  const skills = await openWithTools(
    Array.from({ length: 10_000 }, (_, index) => ({
      ...pool[index % pool.length],
      name: `${pool[index % pool.length].name.slice(0, 58)}_${index}`,
    })),
  );
  const times = [];
  const delays = monitorEventLoopDelay();
  delays.enable();
  for (const { query } of sets.flatMap(({ queries }) => queries)) {
    const began = performance.now();
    await skills.search(query);
    times.push(performance.now() - began);
    if (times.length === 1) delays.disable();
  }
  console.log(
    `10,000 skills: first search ${times[0].toFixed(0)} ms, holding the thread ${(delays.max / 1e6).toFixed(0)} ms at most; median ${median(times).toFixed(2)} ms`,
  );
  await skills.close();
}
