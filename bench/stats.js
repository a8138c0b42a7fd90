// Sums a call log of a million lines, and one of a tenth of that, with the built command under a 256 MB heap.
// Needs Linux. Usage: node bench/stats.js
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { createDispatcher } from "skill-dispatcher";
import { REPO, scratchProject, statusOf } from "./support.js";

const SKILLS = 150;
const CALLS = 1000;

const parameters = { type: "object", properties: { state: { enum: ["open"] }, note: { type: "string" } } };
const records = Array.from({ length: SKILLS }, (_, n) => ({
  name: `s${n}`,
  description: "A",
  parameters,
  entry: "a.mjs",
}));
const { root, registry } = scratchProject(records, { "a.mjs": "export const run = () => 1;" });

// The lines are real ones: of every ten calls, one is repaired and one refused.
const skills = await createDispatcher({ registry, watch: false, log: () => {} });
for (let n = 0; n < CALLS; n++) {
  const args = { state: ["OPEN", "shut"][n % 10] ?? "open", note: `第 ${n} 个订单的备注` };
  await skills.call(`s${n % SKILLS}`, args, { repair: true });
}
await skills.close();
const logs = join(root, ".data/logs");
const file = join(logs, readdirSync(logs)[0]);
const block = readFileSync(file);

for (const lines of [100_000, 1_000_000]) {
  writeFileSync(file, "");
  for (let written = 0; written < lines; written += CALLS) appendFileSync(file, block);
  const began = performance.now();
  const argv = ["--max-old-space-size=256", join(REPO, "dist/cli.js"), "stats", "--json", "--registry", registry];
  const child = spawn(process.execPath, argv);
  const output = text(child.stdout);
  let peak = 0;
  const watching = setInterval(() => {
    try {
      peak = statusOf(child, "VmHWM");
    } catch {
      // It has ended.
    }
  }, 20);
  await once(child, "exit");
  clearInterval(watching);
  const seconds = (performance.now() - began) / 1000;
  const counted = JSON.parse(await output).skills.reduce((sum, { calls }) => sum + calls, 0);
  assert.equal(counted, lines);
  const mb = Math.round((block.length * lines) / CALLS / 1e6);
  console.log(`${lines} lines, ${mb} MB: ${seconds.toFixed(1)} s, peak ${Math.round(peak)} MB`);
}
