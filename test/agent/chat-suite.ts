import { expect, test } from "vitest";
import { KEYS, statePlace, withClients } from "../jobs/suite.ts";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { listen } from "../support/events.ts";
import { eventually, serve, spawnServer } from "../support/project.ts";

/** What providers demand: a user message first, and each call answered right after its message. */
export function expectAcceptable({ body: { messages } }) {
  const shape = messages.map(({ role, tool_call_id }) => tool_call_id ?? role);
  expect(shape).toEqual(
    messages
      .filter(({ role }) => role !== "tool")
      .flatMap(({ role, tool_calls = [] }) => [role, ...tool_calls.map(({ id }) => id)]),
  );
  expect(shape.join(" ")).toMatch(/^user(?!.*user user)/);
}

/** The cases of threads, for each database. */
export function threadSuite(database) {
  test("a thread is its client's, takes one turn at a time, and survives a crash in mid-run", async () => {
    const model = await scriptedModel(calls(toolCall("send", { hold: true }), toolCall("read", {})), says("Recovered"));
    const place = statePlace();
    const env = { ...KEYS, ...model.env, ...(await database()) };
    const first = withClients(await spawnServer(place, env));
    const stream = await listen(first.desk, "/chat", { message: "寄出去" });
    await eventually(() => expect(place.effects()).toHaveLength(1));
    const [{ threadId }] = stream.of("start");
    const { desk, admin } = withClients(await serve(place, env));
    expect((await desk.post("/chat", { threadId, message: "too" })).status).toBe(409);
    expect((await desk.request("DELETE", `/threads/${threadId}`)).status).toBe(409);
    expect((await admin.get(`/threads/${threadId}`)).status).toBe(404);
    expect((await admin.post("/chat", { threadId, message: "x" })).status).toBe(404);
    expect((await admin.get("/threads")).body.threads).toEqual([]);
    first.child.kill("SIGKILL");
    await eventually(async () =>
      expect((await desk.post("/chat", { threadId, message: "again" })).body.text).toBe("Recovered"),
    );
    expectAcceptable(model.requests[1]);
    expect(model.requests[1].body.messages.map(({ content }) => content.slice(0, 9))).toEqual([
      "寄出去",
      "",
      "INTERRUPT",
      "CANCELLED",
      "…",
      "again",
    ]);
    expect((await desk.get(`/threads/${threadId}`)).body.thread).toMatchObject({
      title: "寄出去",
      messages: [{}, { calls: [{ error: { code: "INTERRUPTED" } }, { skill: "read" }] }, {}, {}],
    });
    await desk.request("DELETE", `/threads/${threadId}`);
    expect((await desk.get("/threads")).body.threads).toEqual([]);
    expect(place.effects()).toEqual(["x"]);
  });

  test("approval pauses a run: a stream continues after the decision, and other clients resume", async () => {
    const model = await scriptedModel(({ body }) =>
      body.messages.length > 1
        ? says("Over")
        : calls(toolCall("pay", { tag: "paid" }), toolCall("send", { tag: "after" })),
    );
    const place = statePlace();
    const { desk, admin } = withClients(await serve(place, { ...KEYS, ...model.env, ...(await database()) }));
    const { threadId, job, stopReason } = (await desk.post("/chat", { message: "pay", toolIds: ["pay", "send"] })).body;
    expect(stopReason).toBe("awaiting_approval");
    expect((await desk.post("/chat", { threadId })).body.job.id).toEqual(job.id);
    expect(place.effects()).toEqual([]);
    await admin.post(`/jobs/${job.id}/approve`);
    expect((await desk.post("/chat", { threadId })).body).toMatchObject({
      text: "Over",
      calls: [{ result: { tag: "paid" } }, { result: { tag: "after" } }],
    });
    expect(model.requests[1].body.tools.length).toBe(2);
    expect((await desk.post("/chat", { threadId })).status).toBe(409);

    const stream = await listen(desk, "/chat", { message: "pay" });
    await admin.post(`/jobs/${await eventually(() => stream.of("paused")[0].job.id)}/deny`);
    await stream.ended;
    expect(stream.of("done")).toMatchObject([
      { stopReason: "done", calls: [{ error: { code: "DENIED" } }, { ok: true }] },
    ]);
    expect(place.effects()).toEqual(["paid", "after", "after"]);
    model.requests.forEach(expectAcceptable);
  });
}
