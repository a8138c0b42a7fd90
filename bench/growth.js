// Under a 256 MB heap: time and memory at the usual size of an input, and at ten times that. Needs Linux.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { median, post, scratchProject, spawnService, statusOf } from "./support.js";

const properties = { text: { pattern: "^(a+)+$" }, rows: { uniqueItems: true, items: { required: ["id"] } } };
const echo = { name: "echo", description: "d", entry: "a.mjs", parameters: { type: "object", properties } };
const source = "export const run = (args) => args;";
const place = scratchProject(
  {
    include: ["skill-dispatcher/registry/skills.json"],
    skills: [
      echo,
      { ...echo, name: "worker", isolation: "worker" },
      { ...echo, name: "python", entry: "a.py" },
      { ...echo, name: "command", entry: undefined, command: { argv: ["cat"], stdin: "{{args.text}}" } },
    ],
  },
  { "a.mjs": source, "a.py": "def run(**args):\n    return args\n" },
);
const { child, url } = await spawnService(place, { NODE_OPTIONS: "--max-old-space-size=256" });

const rows = (count) => Array.from({ length: count }, (_, id) => ({ id }));
const text = (n) => ({ text: "a".repeat(300_000 * n) });
/** The path and the body at `n` times the usual size, and the error's code if there should be one. */
const GROWING = {
  "300 kB against a pattern": (n) => ["/skills/echo", text(n)],
  "300 kB through a worker": (n) => ["/skills/worker", text(n)],
  "300 kB through Python": (n) => ["/skills/python", text(n)],
  "300 kB through a command": (n) => ["/skills/command", text(n)],
  "10,000 unique objects": (n) => ["/skills/echo", { rows: rows(10_000 * n) }],
  "10,000 invalid items": (n) => ["/skills/echo", { rows: Array(10_000 * n).fill({}) }, "INVALID_ARGS"],
  "a batch of 10": (n) => ["/batch", { calls: Array(10 * n).fill({ skill: "echo" }) }],
  "a 200-character sum": (n) => ["/skills/calculator", { expression: `${"1+".repeat(99 * n)}1` }],
  "counting 300 kB": (n) => ["/skills/text_stats", { text: "word 字\n".repeat(30_000 * n) }],
  "writing 300 kB": (n) => ["/skills/write_file", { path: "a", content: "line\n".repeat(60_000 * n) }],
};

async function measure([path, body, code], rounds) {
  const json = JSON.stringify(body);
  const times = [];
  // Starts the count of peak memory afresh.
  writeFileSync(`/proc/${child.pid}/clear_refs`, "5");
  for (let round = 0; round < rounds; round++) {
    const began = performance.now();
    assert.equal((await post(url + path, json)).error?.code, code);
    times.push(performance.now() - began);
  }
  // The mean, so that small inputs pay their share of garbage collection too.
  return { ms: times.reduce((sum, ms) => sum + ms) / rounds, mb: statusOf(child, "VmHWM") };
}

for (const [label, request] of Object.entries(GROWING)) {
  await measure(request(1), 10);
  const pairs = [];
  for (let pair = 0; pair < 5; pair++) pairs.push([await measure(request(1), 20), await measure(request(10), 2)]);
  const growth = median(pairs.map(([usual, large]) => large.ms / usual.ms));
  const peak = (side) => Math.max(...pairs.map((both) => both[side].mb)).toFixed(0);
  console.log(
    `${label}: ten times the input took ${growth.toFixed(1)} times as long; ${peak(0)} MB, then ${peak(1)} MB`,
  );
}
process.exit();
