import { expect, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { BASE_ENV, cli, serve, skill } from "../support/project.ts";
import { acting, flow, reaches, signal, undoing, workflows, write } from "./support.ts";

const PAY = acting("pay", { approval: true });
const TWO_APPROVALS = [
  { id: "paid", skill: "pay", args: { tag: "paid", amount: 99 }, ...undoing("-paid") },
  { id: "checked", approval: { show: "发货?" } },
];

async function start(records) {
  const place = workflows(records);
  const { skills, url } = await serve(place);
  return {
    ...place,
    begin: async () => (await skills.call("flow")).job.id,
    reach: (id, state, step = undefined) => reaches(skills.jobs.get, id, state, step),
    run: (...args) => cli([...args, "--url", url], { cwd: place.root }),
  };
}

test("jobs shows the step, and a decision goes only to the step that it names", async () => {
  const { begin, run, reach, effects } = await start([flow(TWO_APPROVALS), PAY]);
  const id = await begin();
  expect((await run("jobs")).stdout).toContain('{}  at step paid: pay {"tag":"paid","amount":99}');
  expect((await run("approve", id)).stderr).toContain('Approved step paid: pay {"tag":"paid","amount":99}');
  await reach(id, "awaiting_approval", "checked");
  expect((await run("approve", id, "--step", "paid")).stderr).toContain("CONFLICT");
  expect((await run("deny", id, "--step", "checked")).stderr).toContain('Denied step checked: "发货?"');
  await reach(id, "denied");
  expect(effects()).toBe("paid -paid");
});

test("signal wakes a job with its body, and cancel undoes one", async () => {
  const { begin, run, reach, effects } = await start([
    flow([write("a", {}, undoing("-a")), { id: "got", wait: { signal: "包裹/7" } }]),
  ]);
  const id = await begin();
  expect((await run("jobs")).stdout).toContain('at step got: signal "包裹/7"');
  expect((await run("signal", "包裹/7", "{")).stderr).toContain("The body is not JSON.");
  expect((await run("signal", "包裹/7", "0")).stdout).toBe("Woke 1 job.\n");
  expect((await reach(id, "succeeded")).result).toBe(0);
  expect((await run("cancel", await begin())).stdout).toContain("cancelled");
  expect(effects()).toBe("a a -a");
  expect((await run("signal", "early")).stdout).toContain("It is kept");
});

test("resume gives an interrupted step its result, or runs it again", async () => {
  const slow = { id: "slow", skill: "slow", args: { tag: "slow", until: "open" }, ...undoing("-slow") };
  const place = await start([flow([slow]), acting("slow", { timeoutMs: 500 })]);
  const { begin, run, reach } = place;
  const [first, second] = [await begin(), await begin()];
  expect((await run("resume", first)).stderr).toContain("Give either --retry");
  await run("resume", first, "--result", '{"id":7}');
  expect((await reach(first, "succeeded")).result).toEqual({ id: 7 });
  place.write("open", "");
  await run("resume", second, "--retry");
  expect((await reach(second, "succeeded")).result.tag).toBe("slow");
});

test("call says how a workflow that waits goes on", async () => {
  const place = workflows([flow([signal("go")]), flow(TWO_APPROVALS, {}, "checked"), PAY]);
  const call = async (name) => (await cli(["call", name], { cwd: place.root })).stderr;
  expect(await call("flow")).toContain('serve" running, run: skill-dispatcher signal go\n');
  expect(await call("checked")).toMatch(/"amount":99}\n.*skill-dispatcher approve \S+ --step paid\n/);
});

test("call names the job that a workflow waits for", async () => {
  const clerk = skill("clerk", { agent: { instructions: "Do it.", skills: ["pay"] } });
  const steps = [write("a", {}, undoing("-a")), { id: "asked", skill: "clerk", args: { message: "Pay" } }];
  const place = workflows([flow(steps), clerk, PAY]);
  const { env } = await scriptedModel(calls(toolCall("pay", { tag: "paid" })));
  const { stdout, stderr } = await cli(["call", "flow"], { cwd: place.root, env });
  expect(stderr).toContain(`it goes on once job ${JSON.parse(stdout).job.waitsFor} has ended.`);
});

test("chat asks at each step, with its real call or what it shows", async () => {
  const place = workflows([flow(TWO_APPROVALS), PAY]);
  const { env } = await scriptedModel(calls(toolCall("flow", {})), says("Done"));
  const { stderr } = await cli(["chat", "Go"], { cwd: place.root, env: { ...BASE_ENV, ...env }, input: "y\nn\n" });
  expect(stderr).toContain('flow {} waits. Approve its step paid: pay {"tag":"paid","amount":99}? (y/n)');
  expect(stderr).toContain('Approve its step checked: "发货?"? (y/n)');
  expect(place.effects()).toBe("paid -paid");
});
