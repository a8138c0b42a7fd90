import { Pool } from "undici";

const CLIENTS = 32;

/** Each client submits a job, waits for its result and checks it, again and again. Every result is different. */
export async function runJobs(url, seconds) {
  const pool = new Pool(url, { connections: CLIENTS });
  const ask = async (request) => (await (await pool.request(request)).body.json()).job;
  const headers = { "content-type": "application/json", prefer: "respond-async" };
  const began = performance.now();
  const times = [];
  let [sent, failed] = [0, 0];
  async function client() {
    for (let at = began; at < began + seconds * 1000; at = performance.now()) {
      const a = sent++;
      const job = await ask({ method: "POST", path: "/skills/add", headers, body: JSON.stringify({ a, b: 2 }) });
      const ended = job && (await ask({ method: "GET", path: `/jobs/${job.id}?wait=30` }));
      if (ended?.result?.sum !== a + 2) failed++;
      times.push(performance.now() - at);
    }
  }
  await Promise.all(Array.from({ length: CLIENTS }, client));
  const rate = (1000 * times.length) / (performance.now() - began);
  await pool.close();
  return { rate, failed, p99: times.sort((a, b) => a - b)[Math.floor(times.length * 0.99)] };
}
