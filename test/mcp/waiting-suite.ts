import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { expect, test } from "vitest";
import { factsOf, mcpClient, textOf } from "../support/mcp.ts";
import { eventually, object, project, serve, skill, spawnServer } from "../support/project.ts";

const source = `import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
export function refund({ amount }, { paths }) {
  appendFileSync(paths.root + "/refunds", amount + "\\n");
  return { refunded: amount };
}
export const order = async (_, { ask }) => [await ask("哪种颜色？", ["红", "蓝"]), await ask("How many?")].join(" × ");
export async function report(_, { paths, progress, signal }) {
  progress(1, 2, "half");
  while (!existsSync(paths.root + "/release")) await sleep(20, null, { signal });
  return "done";
}
export const long = () => Array.from({ length: 5000 }, (_, index) => index + "😀").join();`;
const amounts = (name) => object({ [name]: { type: "number" } }, [name]);
export const RECORDS = [
  skill("refund", {
    entry: "a.mjs:refund",
    approval: true,
    parameters: amounts("amount"),
    returns: amounts("refunded"),
  }),
  skill("order", { entry: "a.mjs:order", asks: true }),
  skill("report", { entry: "a.mjs:report", timeoutMs: 600_000 }),
  skill("long", { entry: "a.mjs:long" }),
];
export const KEYS = { DESK: "desk-key", SHOP: "shop-key", SKILLS_API_KEY: "admin-key" };
const clients = ["desk", "shop"].map((name) => ({ name, keyEnv: name.toUpperCase() }));

export const waitingProject = (manifest = { clients }) =>
  project({ skills: RECORDS, ...manifest }, { "a.mjs": source, refunds: "" });

export const decide = (served, id, decision = "approve", body = {}) =>
  served.as("admin-key").post(`/jobs/${id}/${decision}`, body);

export async function taskClient(target, onForm) {
  const tasks = new TasksClientExtension();
  const connected = await mcpClient("2026", target, { extensions: [tasks], onForm });
  await connected.list();
  const start = async (name, args) => (await tasks.callTool({ name, arguments: args })).task;
  return { ...connected, tasks, start };
}

/** What must hold across processes. `database()` gives the settings for a new one. */
export function waitingSuite(database) {
  test("a task survives a crash, and ends with its result on another replica", async () => {
    const [place, env] = [waitingProject(), { ...KEYS, ...(await database()) }];
    const first = await spawnServer(place, env);
    const task = await (await taskClient(first.as("desk-key"))).start("refund", { amount: 5 });
    expect(task).toMatchObject({ status: "working", statusMessage: expect.stringContaining("approve") });
    first.child.kill("SIGKILL");
    await first.exited;
    const [second, third] = [await serve(place, env), await serve(place, env)];
    const ending = (await taskClient(second.as("desk-key"))).tasks.waitFor(task.taskId);
    await decide(third, task.taskId);
    expect(await ending).toMatchObject({ status: "completed", result: { structuredContent: { refunded: 5 } } });
    expect(place.read("refunds")).toBe("5\n");
  });

  test("wait_for_job sees an approval on another replica", async () => {
    const [place, env] = [waitingProject(), { ...KEYS, ...(await database()) }];
    const [one, two] = [await serve(place, env), await serve(place, env)];
    const { id } = factsOf(await (await mcpClient("1.x", one.as("desk-key"))).call("refund", { amount: 5 })).job;
    const waiting = (await mcpClient("1.x", two.as("desk-key"))).call("wait_for_job", { id });
    await decide(one, id);
    expect(textOf(await waiting)).toBe('{"refunded":5}');
  });

  test("a task that a crash interrupted fails, and is not run again", async () => {
    const [place, env] = [waitingProject(), { ...KEYS, ...(await database()) }];
    const first = await spawnServer(place, env);
    const { start, tasks } = await taskClient(first.as("desk-key"));
    const { taskId } = await start("report");
    await eventually(async () => expect((await tasks.get(taskId)).statusMessage).toBe("half"));
    first.child.kill("SIGKILL");
    await first.exited;
    const second = await taskClient((await serve(place, env)).as("desk-key"));
    expect((await second.tasks.waitFor(taskId)).status).toBe("failed");
  });
}
