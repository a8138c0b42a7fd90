// Recall of search on labelled requests, and its speed. With LLM_EMBEDDING_MODEL set, it measures hybrid search.
// Usage: node bench/search.js <folder of sets, each with tools.json and queries.jsonl> [set...]
// A set may also have model-written.jsonl, as `feedback list` prints it.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { median, openWithTools, readSet } from "./support.js";

const FOLDS = 5;
const [folder, ...named] = process.argv.slice(2);
const sets = (named.length > 0 ? named : readdirSync(folder)).map((name) => ({ name, ...readSet(folder, name) }));
const expected = process.env.LLM_EMBEDDING_MODEL ? "hybrid" : "keywords";

async function ranksOf(skills, queries) {
  // A search does not wait for every vector.
  for (let tries = 0; tries < 60 && (await skills.search("warm up")).ranking !== expected; tries++) await sleep(5000);
  const ranks = [];
  for (const { query, tool } of queries) {
    const found = await skills.search(query);
    if (found.ranking !== expected) throw new Error(found.warning);
    ranks.push(found.skills.findIndex((skill) => skill.name === tool));
  }
  return ranks;
}

/** Five-fold cross-validation: each fold is searched for with the other four stored as known requests. */
async function crossValidated(skills, queries) {
  const ranks = [];
  for (let fold = 0; fold < FOLDS; fold++) {
    const known = queries.filter((_, index) => index % FOLDS !== fold);
    const heldOut = queries.filter((_, index) => index % FOLDS === fold);
    await skills.feedback.add(known.map(({ query, tool }) => ({ request: query.slice(0, 4000), skill: tool })));
    ranks.push(...(await ranksOf(skills, heldOut)));
    await skills.feedback.remove({ source: "admin" });
  }
  return ranks;
}

function report(label, ranks) {
  const recall = (at) => ((100 * ranks.filter((rank) => rank >= 0 && rank < at).length) / ranks.length).toFixed(1);
  console.log(`${label}: recall at 1 ${recall(1)}, at 5 ${recall(5)}, at 20 ${recall(20)}`);
}

for (const { name, tools, queries } of sets) {
  const skills = await openWithTools(tools);
  report(`${name}, ${expected}`, await ranksOf(skills, queries));
  report(`${name}, ${expected}, with known requests`, await crossValidated(skills, queries));
  const written = join(folder, name, "model-written.jsonl");
  if (existsSync(written)) {
    const lines = readFileSync(written, "utf8").trim().split("\n");
    await skills.feedback.add(lines.map((line) => ({ ...JSON.parse(line), source: "model" })));
    report(`${name}, ${expected}, with model-written requests`, await ranksOf(skills, queries));
  }
  await skills.close();
}

if (expected === "keywords") {
  const pool = sets.flatMap(({ tools }) => tools);
  const requests = sets.flatMap(({ queries }) => queries.map(({ query }) => query.slice(0, 4000)));
  const tools = Array.from({ length: 10_000 }, (_, index) => ({
    ...pool[index % pool.length],
    name: `${pool[index % pool.length].name.slice(0, 58)}_${index}`,
  }));
  const skills = await openWithTools(tools);
  for (let round = 0; round < 5; round++)
    await skills.feedback.add(
      tools.map(({ name }, index) => ({ request: requests[(5 * index + round) % requests.length], skill: name })),
    );
  const timed = async (query) => {
    const began = performance.now();
    await skills.search(query);
    return performance.now() - began;
  };
  const delays = monitorEventLoopDelay();
  delays.enable();
  const first = await timed("warm up");
  delays.disable();
  const times = [];
  for (const request of requests) times.push(await timed(request));
  await skills.feedback.add([{ request: "One more request", skill: tools[0].name }]);
  const afterChange = await timed("warm up");
  const p99 = times.toSorted((a, b) => a - b)[Math.floor(times.length * 0.99)];
  console.log(
    `10,000 skills with five requests each: first search ${first.toFixed(0)} ms, holding the thread ${(delays.max / 1e6).toFixed(0)} ms at most; median ${median(times).toFixed(2)} ms, p99 ${p99.toFixed(2)} ms; ${afterChange.toFixed(1)} ms after a new request`,
  );
  await skills.close();
}
