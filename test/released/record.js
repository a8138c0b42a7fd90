// Has a release write its state, once on each database, and keeps that beside the project that it served.
// Usage: node test/released/record.js <the release's built checkout> <folder with skills.json and its handlers>
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Sqlite from "libsql";

const [release, folder] = process.argv.slice(2);
const { RECORD_DATABASE_URL } = process.env;
if (!RECORD_DATABASE_URL) throw new Error("Set RECORD_DATABASE_URL to an empty PostgreSQL database.");

const pay = { id: "call_1", type: "function", function: { name: "pay", arguments: '{"tag":"chat"}' } };
const model = createServer(({ url }, response) => {
  if (url === "/hook") return response.writeHead(503).end();
  const choices = [{ message: { content: "", tool_calls: [pay] }, finish_reason: "tool_calls" }];
  response.setHeader("content-type", "application/json").end(JSON.stringify({ choices }));
}).listen(0, "127.0.0.1");
await once(model, "listening");

async function serve(root, settings) {
  const env = {
    PATH: process.env.PATH,
    DESK: "desk-key",
    SHOP: "shop-key",
    CLERK: "clerk-key",
    BOSS: "boss-key",
    HOOK_URL: `http://127.0.0.1:${model.address().port}/hook`,
    SKILLS_API_KEY: "admin-key",
    SKILLS_APPROVAL_SECONDS: "2147483647",
    LLM_BASE_URL: `http://127.0.0.1:${model.address().port}`,
    LLM_MODEL: "scripted",
    ...settings,
  };
  const args = [join(release, "dist/cli.js"), "serve", "--port", "0", "--registry", join(root, "skills.json")];
  const child = spawn(process.execPath, args, { env });
  const [url] = /http:\S+/.exec((await once(child.stderr, "data"))[0]);
  const ask = async (path, body, headers) => {
    const all = { authorization: "Bearer desk-key", "content-type": "application/json", ...headers };
    return (
      await fetch(url + path, { method: body ? "POST" : "GET", body: JSON.stringify(body), headers: all })
    ).json();
  };
  return { ask, kill: () => child.kill("SIGKILL") && once(child, "exit") };
}

async function writeState(root, settings) {
  const ids = {};
  let service = await serve(root, { ...settings, SKILLS_APPROVAL_SECONDS: "1" });
  const start = async (name, args, headers) =>
    (await service.ask(`/skills/${name}`, args, { prefer: "respond-async", ...headers })).job.id;
  ids.expired = await start("pay", { tag: "expired" });
  ids.interrupted = await start("send", { tag: "hang" });
  await sleep(1500);
  await service.kill();

  service = await serve(root, { ...settings, SKILLS_JOB_CONCURRENCY: "1" });
  await service.ask(`/jobs/${ids.interrupted}?wait=20`);
  ids.succeeded = await start("send", { tag: "寄出" });
  ids.failed = await start("send", { tag: "fail" });
  ids.awaiting_approval = await start("pay", { tag: "waiting", pin: "1234" }, { "idempotency-key": "job" });
  ids.awaiting_input = await start("ask_user_question", { question: "哪一个？" });
  ids.denied = await start("pay", { tag: "denied" });
  ids.cancelled = await start("pay", { tag: "cancelled" });
  const admin = { authorization: "Bearer admin-key" };
  await service.ask(`/jobs/${ids.denied}/deny`, {}, admin);
  await service.ask(`/jobs/${ids.cancelled}/cancel`, {});
  ids.running = await start("send", { tag: "hang" });
  while ((await service.ask(`/jobs/${ids.running}`)).job.state !== "running") await sleep(100);
  ids.queued = await start("checkout", {});
  await service.ask(`/jobs/${ids.queued}/approve`, {}, admin);
  const keyed = await service.ask("/skills/send", { tag: "keyed" }, { "idempotency-key": "call" });
  const clerk = { authorization: "Bearer clerk-key" };
  const tenant = {
    keyed: await service.ask("/skills/refund", { amount: 5 }, { ...clerk, "idempotency-key": "call" }),
    refund: await start("refund", { amount: 500 }, clerk),
    bash: await start("bash", { command: "echo 你好" }, clerk),
  };
  const { threadId } = await service.ask("/chat", { message: "请付款" });
  await sleep(1500);
  const jobs = {};
  for (const [state, id] of Object.entries(ids)) jobs[state] = (await service.ask(`/jobs/${id}`)).job;
  const [{ thread }, { skills }] = [await service.ask(`/threads/${threadId}`), await service.ask("/skills")];
  await service.kill();
  return { skills: skills.map(({ name }) => name), jobs, keyed, thread, tenant };
}

const root = mkdtempSync(join(tmpdir(), "skills-"));
cpSync(folder, root, { recursive: true });
const keep = (name, answers) => writeFileSync(join(folder, name), `${JSON.stringify(answers, null, 2)}\n`);

keep("sqlite-answers.json", await writeState(root, {}));
new Sqlite(join(root, ".data/state.db")).exec("pragma wal_checkpoint(truncate)");
cpSync(join(root, ".data/state.db"), join(folder, "state.db"));
rmSync(join(root, ".data"), { recursive: true });

keep("postgres-answers.json", await writeState(root, { SKILLS_DATABASE_URL: RECORD_DATABASE_URL }));
execFileSync("pg_dump", ["--no-owner", "--file", join(folder, "postgres.sql"), RECORD_DATABASE_URL]);
process.exit();
