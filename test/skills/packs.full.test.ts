import { expect, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { listen } from "../support/events.ts";
import { eventually, isRunning, project, serve, skill, spawnServer } from "../support/project.ts";
import { UNGUARDED } from "./pack-project.ts";

const include = ["files", "shell", "terminal", "agent"].map((name) => `skill-dispatcher/registry/${name}.json`);
const packs = (files, more) =>
  project({ include, skills: [], ...more, overrides: { ...UNGUARDED, ...more?.overrides } }, files);
const step = (name, args) => calls(toolCall(name, args));

test("a model reads a file, corrects a failed edit, runs a command and answers", async () => {
  const edit = (old_string) => step("edit_file", { path: "hi.sh", old_string, new_string: "echo 你好" });
  const model = await scriptedModel(
    step("read_file", { path: "hi.sh" }),
    edit("echo hello"),
    edit("echo helo"),
    step("bash", { command: "sh hi.sh | tee out" }),
    step("read_image", { path: "a.gif" }),
    says("Fixed"),
  );
  const { post, read, skills } = await serve(packs({ "workspace/hi.sh": "echo helo\n", "workspace/a.gif": "GIF89a" }), {
    ...model.env,
    LLM_IMAGES: "true",
  });
  const { body } = await post("/chat", { message: "Fix hi.sh and run it" });
  expect(body.text).toBe("Fixed");
  expect(body.calls.map(({ ok }) => ok)).toEqual([true, false, true, true, true]);
  expect(model.requests[2].body.messages.at(-1).content).toMatch(/nearest lines:\n1\techo helo/);
  expect(model.requests[5].body.messages.at(-1).content[1].image_url.url).toBe("data:image/gif;base64,R0lGODlh");
  expect(read("workspace/hi.sh")).toBe("echo 你好\n");
  expect(read("workspace/out")).toBe("你好\n");
  expect(await skills.check()).toEqual([]);
});

test("bash has no secrets, reports a failure as a result, and keeps to its deadline", async () => {
  const { call, read } = await spawnServer(packs({ ".env": "MY_SETTING=hush" }), { OTHER: "hush" });
  const bash = async (command, more) => (await call("bash", { command, ...more })).result;
  expect(await bash("env | grep hush; seq 9999 >&2; exit 3")).toMatchObject({
    exit_code: 3,
    timed_out: false,
    stdout: "",
    stderr: expect.stringMatching(/^\[The first \d+ .*9999\n$/s),
  });
  expect(await bash("sleep 60 & echo $! > left; echo hi")).toMatchObject({ exit_code: 0, stdout: "hi\n" });
  expect(
    await bash("trap '' TERM; sleep 60 & echo $! > stubborn; echo so far; wait", { timeout_ms: 1500 }),
  ).toMatchObject({ exit_code: null, timed_out: true, stdout: "so far\n" });
  await eventually(() =>
    expect(["left", "stubborn"].map((name) => isRunning(read(`workspace/${name}`)))).toEqual([false, false]),
  );
});

test("a background command is a job of its caller's, and one approval covers it", async () => {
  const { skills } = await serve(packs({}, { overrides: { bash: { approval: true } } }));
  const { job } = await skills.call("bash", { command: "echo $$; sleep 60", run_in_background: true });
  await skills.jobs.approve(job.id);
  const { job_id } = (await skills.jobs.get(job.id, { waitMs: 9000 })).result;
  const pid = await eventually(async () => (await skills.call("job_output", { job_id })).result.output.trim());
  expect((await skills.call("job_list")).result.jobs[0]).toMatchObject({ job_id, state: "running" });
  expect((await skills.call("job_kill", { job_id }, { caller: { name: "other" } })).error.message).toContain("no job");
  expect((await skills.call("job_kill", { job_id })).result.state).toBe("cancelled");
  await eventually(() => expect(isRunning(pid)).toBe(false));
});

test("a terminal keeps its state, is its caller's, and ends when closed, idle or at shutdown", async () => {
  const { skills } = await serve(packs({}, { overrides: { terminal_open: { config: { idleMs: 3000 } } } }));
  const use = async (name, args) => (await skills.call(`terminal_${name}`, args)).result;
  const opened = () =>
    use("open", { command: "echo $$; exec bash --norc" }).then(({ terminal_id, output }) => ({
      terminal_id,
      pid: Number.parseInt(output, 10),
    }));
  const [{ terminal_id, pid }, idle] = await Promise.all([opened(), opened()]);
  await use("send", { terminal_id, input: "x=6; sleep 60" });
  await use("signal", { terminal_id });
  expect((await use("send", { terminal_id, input: "test -t 0 && echo $((x * 7))" })).output).toContain("\n42\n");
  expect((await skills.call("terminal_read", { terminal_id }, { caller: { name: "other" } })).error.message).toContain(
    "no terminal",
  );
  await use("close", { terminal_id });
  await eventually(async () =>
    expect({ running: [pid, idle.pid].filter(isRunning), ...(await use("list")) }).toEqual({
      running: [],
      terminals: [],
    }),
  );
  const last = await opened();
  await skills.close();
  expect(isRunning(last.pid)).toBe(false);
});

test("a subagent has a fresh history, no skill that its caller lacks, and a limit on depth", async () => {
  const model = await scriptedModel(({ body: { messages } }) =>
    messages.length > 1
      ? says(messages.at(-1).content)
      : step("subagent", { prompt: "deeper", skills: ["subagent", "bash", "todo_write"] }),
  );
  const { post, skills } = await serve(packs({}), model.env);
  expect((await post("/chat", { message: "go", toolIds: ["subagent", "glob"] })).body.text).toContain("nested 3 deep");
  expect(model.requests[1].body).toMatchObject({
    messages: [{ content: "deeper" }],
    tools: [{ function: { name: "subagent" } }],
  });
  const scope = skills.scope();
  scope.restrict({ allow: ["subagent", "job_output"] });
  const first = model.requests.length;
  const { job_id } = (await scope.call("subagent", { prompt: "later", run_in_background: true })).result;
  expect((await scope.call("job_output", { job_id, wait_ms: 9000 })).result).toMatchObject({
    state: "succeeded",
    result: { stop_reason: "done" },
  });
  expect(model.requests[first].body.tools).toHaveLength(2);
});

test("a question pauses a run until it is answered, and the thread has the latest task list", async () => {
  const todos = (status) => step("todo_write", { todos: [{ content: "Ask", status }] });
  const model = await scriptedModel(
    todos("in_progress"),
    step("ask_user_question", { question: "哪个?", options: ["A", "B"] }),
    todos("completed"),
    says("B it is"),
  );
  const { post, get } = await serve(
    packs({}, { overrides: { ask_user_question: { isolation: "worker" } } }),
    model.env,
  );
  const { threadId, job, stopReason } = (await post("/chat", { message: "go" })).body;
  expect(stopReason).toBe("awaiting_input");
  expect(job.question).toEqual({ question: "哪个?", options: ["A", "B"] });
  await post(`/jobs/${job.id}/answer`, { answer: "B" });
  expect((await post("/chat", { threadId })).body).toMatchObject({
    text: "B it is",
    calls: [{ result: { answer: "B" } }, { result: { remaining: 0 } }],
  });
  expect((await get(`/threads/${threadId}`)).body.thread.messages.at(-2).calls[0].result.todos).toEqual([
    { content: "Ask", status: "completed" },
  ]);
});

test("a slow person does not use up a turn's time, and hanging up stops the approved command", async () => {
  const model = await scriptedModel(step("bash", { command: "echo $$ > pid; sleep 60" }));
  const served = await serve(packs({}, { overrides: { bash: { approval: true } } }), {
    ...model.env,
    SKILLS_CHAT_TIMEOUT_MS: "2000",
  });
  const stream = await listen(served, "/chat", { message: "go" });
  const id = await eventually(() => stream.of("paused")[0].job.id);
  await new Promise((done) => setTimeout(done, 2200));
  await served.post(`/jobs/${id}/approve`);
  await eventually(() => expect(isRunning(served.read("workspace/pid"))).toBe(true));
  expect(stream.of("done")).toEqual([]);
  stream.hangUp();
  await eventually(() => expect(isRunning(served.read("workspace/pid"))).toBe(false));
});

test("a subagent names the job that it waits for, when its caller would not otherwise be told", async () => {
  const { call } = await serve(packs({}), (await scriptedModel(step("ask_user_question", { question: "Which?" }))).env);
  expect((await call("subagent", { prompt: "ask" })).result).toMatchObject({
    stop_reason: "awaiting_input",
    question: { question: "Which?" },
  });
});

test("steps do not count towards the limit on nested agents", async () => {
  const step = (name, inner, args) => skill(name, { steps: [{ id: "a", skill: inner, args }] });
  const skills = [step("a", "b"), step("b", "c"), step("c", "subagent", { prompt: "Go" })];
  const place = project({ include: ["skill-dispatcher/registry/agent.json"], skills });
  const { call } = await serve(place, (await scriptedModel(says("Done"))).env);
  expect((await call("a")).result.text).toBe("Done");
});
