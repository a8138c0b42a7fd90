// How near replicas on PostgreSQL come to their limit, with a backlog of jobs that each take 250 ms.
// Usage: node bench/replicas.js [<pattern of the rows to run>]. BASELINE names another built checkout to run beside ours.

import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { post, REPO, scratchProject, sharedPostgres, spawnService } from "./support.js";

const [JOB_MS, BACKLOG] = [250, 7000];
const [WARM_UP_MS, MEASURED_MS] = [3000, 10_000];
const wanted = new RegExp(process.argv[2] ?? "", "i");

/** With no keys there is one caller, who may use all 16 slots. Otherwise one caller's share is 12. */
const ROWS = {
  "Four replicas": { replicas: 4, callers: 0, slots: 16 },
  "Four replicas, one caller at its share": { replicas: 4, callers: 1, slots: 12 },
  "Four replicas, fifty callers": { replicas: 4, callers: 50, slots: 16 },
};

const postgres = await sharedPostgres();

async function measure({ replicas, callers }, checkout) {
  const names = Array.from({ length: callers }, (_, index) => `caller_${index}`);
  const project = scratchProject(
    {
      skills: [{ name: "wait", description: "Wait", entry: "wait.mjs", parameters: { type: "object" } }],
      clients: names.map((name) => ({ name, keyEnv: name.toUpperCase() })),
    },
    { "wait.mjs": `export const run = () => new Promise((done) => setTimeout(done, ${JOB_MS}, null));` },
  );
  const keyOf = (name) => `the-key-of-${name}-0123456789`;
  const keys = Object.fromEntries(names.map((name) => [name.toUpperCase(), keyOf(name)]));
  // Beside an admin, a single client is not the only caller.
  const admin = callers > 0 && { SKILLS_API_KEY: keyOf("admin") };
  const env = { ...keys, ...admin, ...(await postgres.newDatabase()) };
  const stop = ({ child }) => child.kill("SIGKILL") && once(child, "exit");

  const front = await spawnService(project, { ...env, SKILLS_JOB_CONCURRENCY: "0" }, checkout);
  let sent = 0;
  async function submit() {
    while (sent < BACKLOG) {
      const name = names[sent++ % callers];
      const headers = { prefer: "respond-async", ...(name && { authorization: `Bearer ${keyOf(name)}` }) };
      const { job, error } = await post(`${front.url}/skills/wait`, {}, headers);
      if (!job) throw new Error(error.message);
    }
  }
  await Promise.all(Array.from({ length: 32 }, submit));
  await stop(front);

  const services = await Promise.all(Array.from({ length: replicas }, () => spawnService(project, env, checkout)));
  const from = Date.now() + WARM_UP_MS;
  await sleep(WARM_UP_MS + MEASURED_MS + JOB_MS);
  await Promise.all(services.map(stop));
  const [{ ended, queued }] = await postgres.query(
    env.SKILLS_DATABASE_URL,
    `select count(*) filter (where state = 'succeeded' and updated_at between ${from} and ${from + MEASURED_MS}) as ended,
       count(*) filter (where state = 'queued') as queued from skills_jobs`,
  );
  if (Number(queued) === 0) throw new Error("The backlog ran out.");
  return (1000 * ended) / MEASURED_MS;
}

for (const [label, row] of Object.entries(ROWS).filter(([label]) => wanted.test(label))) {
  const limit = (row.replicas * row.slots * 1000) / JOB_MS;
  const rate = await measure(row, REPO);
  const baseline = process.env.BASELINE ? ` ${(await measure(row, process.env.BASELINE)).toFixed(0)}/s |` : "";
  console.log(`| ${label} | ${(rate / limit).toFixed(2)} | ${rate.toFixed(0)}/s | ${limit}/s |${baseline}`);
}
process.exit();
