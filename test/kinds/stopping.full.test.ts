import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { ANY_ARGS, eventually, isRunning, open, project, skill, spawnServer } from "../support/project.ts";

const source = `import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
appendFileSync(new URL("started", import.meta.url), process.pid + "\\n");
export async function run({ tag, waits }, { paths: { root } }) {
  writeFileSync(root + "/began-" + tag, "" + process.pid);
  while (waits && !existsSync(root + "/release")) if (waits === "idly") await sleep(20);
  writeFileSync(root + "/effect-" + tag, "");
}`;
const worker = (name, fields) => skill(name, { entry: "a.mjs", isolation: "worker", parameters: ANY_ARGS, ...fields });
const started = ({ read }) => read("started").split("\n").filter(Boolean);
const openWorkers = (records, env) => open(project(records, { "a.mjs": source, started: "" }), env, { watch: false });

test.each(["busily", "idly"])("a cancelled job that waits %s in a worker is stopped", async (waits) => {
  const { skills, read } = await openWorkers([worker("w")]);
  const { job } = await skills.call("w", { tag: "job", waits }, { async: true });
  const pid = await eventually(() => read("began-job") || expect.unreachable());
  expect((await skills.jobs.cancel(job.id)).state).toBe("cancelled");
  await eventually(() => expect(isRunning(pid)).toBe(false));
  expect((await skills.call("w", { tag: "next" })).ok).toBe(true);
});

test("a job that is cancelled behind a busy call never begins, and that call is unharmed", async () => {
  const { skills, read, write, path } = await openWorkers([worker("w")]);
  const busy = skills.call("w", { tag: "busy", waits: "busily" });
  await eventually(() => read("began-busy"));
  const { job } = await skills.call("w", { tag: "job" }, { async: true });
  await eventually(async () => expect((await skills.jobs.get(job.id)).state).toBe("running"));
  await skills.jobs.cancel(job.id);
  await sleep(1500);
  write("release", "");
  expect((await busy).ok).toBe(true);
  await skills.call("w", { tag: "next" });
  expect(existsSync(path("began-job"))).toBe(false);
});

test("a job and a keyed call that wait behind a cancelled job go to the next worker", async () => {
  const { skills, read } = await openWorkers([worker("w")]);
  const stuck = await skills.call("w", { tag: "stuck", waits: "busily" }, { async: true });
  await eventually(() => read("began-stuck"));
  const keyed = skills.call("w", { tag: "keyed" }, { idempotencyKey: "k" });
  const { job } = await skills.call("w", { tag: "job" }, { async: true });
  await skills.jobs.cancel(stuck.job.id);
  expect((await keyed).error).toBeUndefined();
  expect((await skills.jobs.get(job.id, { waitMs: 10_000 })).state).toBe("succeeded");
});

test("an edit starts no worker for a skill that was never called", async () => {
  const records = (description) => Array.from({ length: 25 }, (_, index) => worker(`w${index}`, { description }));
  const place = await openWorkers(records("Before"));
  await place.skills.call("w0", { tag: "a" });
  place.save(records("After"));
  await place.skills.reload();
  await eventually(() =>
    expect(place.skills.list().filter(({ description }) => description === "After")).toHaveLength(25),
  );
  expect(started(place)).toHaveLength(2);
});

test("past the limit on workers, an idle one is stopped, and a call waits for a busy one", async () => {
  const place = await openWorkers(
    ["a", "b", "c"].map((name) => worker(name)),
    { SKILLS_MAX_WORKERS: "2" },
  );
  const { skills, read, write } = place;
  expect(await skills.check()).toEqual([]);
  const held = ["a", "b"].map((tag) => skills.call(tag, { tag, waits: "idly" }));
  await eventually(() => read("began-a") && read("began-b"));
  const third = skills.call("c", { tag: "c" });
  await sleep(500);
  expect(started(place).filter(isRunning)).toHaveLength(2);
  write("release", "");
  for (const { error } of await Promise.all([...held, third])) expect(error).toBeUndefined();
});

test.each([
  ["a second SIGTERM", ["SIGTERM", "SIGTERM"]],
  ["SIGKILL", ["SIGKILL"]],
])("commands, background shells and what they started end with the service after %s", async (_, signals) => {
  const stubborn = (name) => `trap '' TERM; sleep 60 & echo $! > ${name}; wait`;
  const { call, child, read, output } = await spawnServer(
    project({
      include: ["skill-dispatcher/registry/shell.json"],
      overrides: { bash: { approval: false } },
      skills: [skill("slow", { command: { argv: ["sh", "-c", stubborn("command")] } })],
    }),
  );
  await call("bash", { command: "true" });
  call("slow").catch(() => {});
  await call("bash", { command: stubborn("shell"), run_in_background: true });
  const pids = () => [read("command"), read("workspace/shell")];
  await eventually(() => expect(pids().map(isRunning)).toEqual([true, true]));
  for (const signal of signals) {
    child.kill(signal);
    if (signal === "SIGTERM") await eventually(() => expect(output.text).toContain("Finishing running calls"));
  }
  await eventually(() => expect(pids().map(isRunning)).toEqual([false, false]));
});
