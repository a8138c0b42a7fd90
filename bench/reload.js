// Reloads under load: no call may fail, and the heap must stay flat. Usage: node --expose-gc bench/reload.js
import { createDispatcher, createServer } from "skill-dispatcher";
import { median, scratchProject } from "./support.js";

const RELOADS = 200;
const records = (round) =>
  Array.from({ length: 100 }, (_, index) => ({
    name: `skill_${index}`,
    description: "Add one",
    entry: "add.ts",
    parameters: { type: "object", properties: { n: { type: "number", maximum: 1000 + round } }, required: ["n"] },
  }));
const handler = (
  round,
) => `${"export const pad$ = (text: string) => text.padEnd(40);\n".repeat(100).replace(/\$/g, (_, at) => at)}
export const run = ({ n }: { n: number }) => n + 1; // ${round}`;
const place = scratchProject(records(0), { "add.ts": handler(0) });
const skills = await createDispatcher({ registry: place.registry, watch: false, log: () => {} });
const app = createServer(skills);
const url = await app.listen({ port: 0, host: "127.0.0.1" });

const tally = { calls: 0, failed: 0, done: false };
const load = Array.from({ length: 8 }, async () => {
  while (!tally.done) {
    const request = { method: "POST", headers: { "content-type": "application/json" }, body: '{"n":1}' };
    const { result } = await (await fetch(`${url}/skills/skill_${tally.calls++ % 100}`, request)).json();
    if (result !== 2) tally.failed++;
  }
});

function heapMb() {
  globalThis.gc();
  return process.memoryUsage().heapUsed / 2 ** 20;
}

async function measure(label, edit) {
  for (let round = 1; round <= 5; round++) await edit(-round).then(() => skills.reload());
  const [heap, calls, times] = [heapMb(), tally.calls, []];
  for (let round = 1; round <= RELOADS; round++) {
    await edit(round);
    const began = performance.now();
    await skills.reload();
    times.push(performance.now() - began);
  }
  const growth = heapMb() - heap;
  console.log(
    `${label}: ${tally.calls - calls} calls, ${tally.failed} failed, heap +${growth.toFixed(1)} MB, median ${median(times).toFixed(0)} ms`,
  );
  return growth;
}

const growth = await measure(`${RELOADS} reloads of 100 changed schemas`, async (round) => place.save(records(round)));
await measure(`${RELOADS} reloads of a 6 kB handler behind 100 skills`, async (round) =>
  place.write("add.ts", handler(round)),
);
tally.done = true;
await Promise.all(load);
await Promise.all([app.close(), skills.close()]);
process.exitCode = tally.failed === 0 && growth < 25 ? 0 : 1;
