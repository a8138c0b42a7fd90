import { describe, expect, test } from "vitest";
import { mcpClient, textOf } from "../support/mcp.ts";
import { ANY_ARGS, eventually, skill } from "../support/project.ts";
import { answer, bankProject, KEYS } from "./bank.ts";
import { serveReady } from "./shop.ts";

async function serveBank(...given) {
  const served = await serveReady(await bankProject(...given), KEYS);
  return { ...served, acme: served.as("acme-key"), beta: served.as("beta-key") };
}

const WHOLE = '{"amount":5}';

describe.each(["2025 stdio", "2025 http", "2025 http unrelated", "2025 sse", "2026 stdio", "2026 http"])(
  "a server of %s",
  (kind) => {
    test("asks a person field by field, and does its work once", async () => {
      const { acme, events } = await serveBank(kind);
      const { error, job } = await acme.call("pay", { to: "李", twice: true });
      expect(error.code).toBe("INPUT_REQUIRED");
      expect(job.question.question).toBe("Pay 李?\n\namount (1/2)");
      expect((await answer(acme, job, "0")).question.question).toMatch(/^That does not fit: .*1.*\.\n\nPay 李/);
      expect((await answer(acme, job, "１２")).question.options).toEqual(["Yes", "No", "(skip)"]);
      expect((await answer(acme, job, "否")).question.question).toBe("Are you sure?");
      expect((await answer(acme, job, "Yes")).result).toBe('李 {"amount":12,"urgent":false},{}');
      expect(events()).toEqual(["begin pay", "end pay"]);
    });

    test("asks two tenants at once, and each sees only its own question", async () => {
      const { acme, beta } = await serveBank(kind, { overrides: { pay: { asks: true } } });
      // Where questions should come on their calls' streams, it takes one to learn that they do not.
      if (kind.includes("unrelated")) await answer(acme, (await acme.call("pay", { to: "first" })).job, WHOLE);
      const [a, b] = await Promise.all([acme.call("pay", { to: "A", delayMs: 50 }), beta.call("pay", { to: "B" })]);
      expect([a, b].map(({ job }) => job.question.form.message)).toEqual(["Pay A?", "Pay B?"]);
      expect((await answer(beta, b.job, '{"amount":2}')).result).toBe('B {"amount":2}');
      expect((await answer(acme, a.job, '{"amount":1}')).result).toBe('A {"amount":1}');
    });
  },
);

test.each(["2025 stdio", "2026 http"])("an MCP client gets the form of a server of %s as it is", async (kind) => {
  const { acme } = await serveBank(kind);
  const replies = [{ action: "accept", content: { amount: 3, urgent: true } }, { action: "decline" }];
  const forms = [];
  const { call } = await mcpClient("2026", acme, { onForm: (form) => replies[forms.push(form) - 1] });
  expect(textOf(await call("pay", { to: "A", twice: true }))).toBe('A {"amount":3,"urgent":true},"decline"');
  expect(forms[0]).toMatchObject({
    message: "Pay A?",
    requestedSchema: { properties: { amount: { minimum: 1 }, urgent: { type: "boolean" } }, required: ["amount"] },
  });
});

test.each(["2025 stdio", "2026 stdio"])("a server of %s asks in a step, and after an approval", async (kind) => {
  const steps = [{ id: "paid", skill: "pay", args: { to: "A" } }];
  const overrides = { pay: { asks: true }, quote: { approval: true } };
  const served = await serveBank(kind, { skills: [skill("order", { steps })], overrides });
  const { acme } = served;
  expect((await answer(acme, (await acme.call("order")).job, WHOLE)).result).toBe('A {"amount":5}');

  const { job } = await acme.call("quote", { to: "B" });
  await served.as("admin-key").post(`/jobs/${job.id}/approve`, {});
  expect((await acme.get(`/jobs/${job.id}?wait=20`)).body.job.state).toBe("awaiting_input");
  expect((await answer(acme, job, WHOLE)).result).toBe('B {"amount":5}');
  expect(served.events()).toEqual(["begin pay", "end pay", "begin quote", "end quote"]);
});

describe("a call that a 2025 server keeps open", () => {
  test.each(["2025 stdio", "2025 http"])("is stopped when its job is cancelled, over %s", async (kind) => {
    const { acme, events } = await serveBank(kind);
    const { job } = await acme.call("pay", { to: "A" });
    expect((await acme.post(`/jobs/${job.id}/cancel`, {})).body.job.state).toBe("cancelled");
    await eventually(() => expect(events()).toEqual(["begin pay", "unanswered A"]));
  });

  test("ends at once if its answer cannot be sent", async () => {
    const { acme, write } = await serveBank("2025 http");
    const { job } = await acme.call("pay", { to: "A" });
    write("refuse", "");
    expect((await answer(acme, job, WHOLE)).error.code).toBe("INTERRUPTED");
  });

  test("is stopped where nobody can be asked", async () => {
    const steps = [{ id: "paid", skill: "pay", args: { to: "A" } }];
    const { acme, events } = await serveBank("2025 stdio", {
      skills: [skill("order", { steps, parameters: ANY_ARGS })],
    });
    expect((await acme.call("order")).error.message).toContain('"asks": true');
    await eventually(() => expect(events()).toEqual(["begin pay", "unanswered A"]));
  });

  test("is not made again once the server has given up, unless that is safe", async () => {
    const { acme, events } = await serveBank("2025 stdio", { overrides: { quote: { readOnly: true } } });
    const [payment, quote] = [
      await acme.call("pay", { to: "A", patienceMs: 300 }),
      await acme.call("quote", { to: "B", patienceMs: 300 }),
    ];
    await eventually(() => expect(events()).toContain("unanswered B"));
    expect((await answer(acme, payment.job, "5")).error).toMatchObject({
      code: "INTERRUPTED",
      message: expect.stringContaining("no longer waits for the answer"),
    });
    expect((await answer(acme, quote.job, WHOLE)).result).toBe('B {"amount":5}');
    expect(events().filter((event) => /pay|end/.test(event))).toEqual(["begin pay", "end quote"]);
  });

  test("gets its question once the other calls have ended", async () => {
    const { acme, beta, events } = await serveBank("2025 stdio");
    const idling = beta.call("idle", { delayMs: 300 });
    await eventually(() => expect(events()).toEqual(["begin idle"]));
    expect((await acme.call("pay", { to: "A" })).job.question.form.message).toBe("Pay A?");
    expect((await idling).result).toBe("not asked");
  });

  test("gets no question that may be another's, and the tool's next calls take turns", async () => {
    const { acme, beta } = await serveBank("2025 stdio");
    const both = () =>
      Promise.all([acme.call("pay", { to: "A", delayMs: 300 }), beta.call("pay", { to: "B", delayMs: 300 })]);
    for (const { error } of await both()) expect(error.message).toContain("which of several calls");
    expect((await both()).map(({ job }) => job.question.form.message)).toEqual(["Pay A?", "Pay B?"]);
  });

  test.each(["withdrawn", "open"])("keeps a question that follows its %s one from another tenant", async (remind) => {
    const { acme, beta } = await serveBank("2025 stdio");
    const { job } = await acme.call("pay", { to: "A", remind });
    expect((await beta.call("idle", { delayMs: 1500 })).result).toBe("not asked");
    expect((await answer(acme, job, "Yes")).question.form.message).toBe("Pay A?");
    expect((await answer(acme, job, WHOLE)).result).toBe('A {"amount":5}');
  });

  test("does not get the question of another tenant's call that has timed out", async () => {
    const { acme, beta, events } = await serveBank("2025 stdio", { overrides: { pay: { timeoutMs: 100 } } });
    expect((await acme.call("pay", { to: "A", delayMs: 400 })).error.code).toBe("TIMEOUT");
    expect((await beta.call("idle", { delayMs: 800 })).result).toBe("not asked");
    expect(events()).toContain("unanswered A");
  });
});

test('"asks": false keeps a server from asking', async () => {
  const { acme } = await serveBank("2025 stdio", {}, { asks: false });
  expect((await acme.call("pay", { to: "A" })).result).toBe("not asked");
});

test("a 2026 server's question outlasts a restart", async () => {
  const place = await bankProject("2026 stdio");
  const first = await serveReady(place, KEYS);
  const { job } = await first.as("acme-key").call("pay", { to: "A" });
  await first.skills.close();
  const second = await serveReady(place, KEYS);
  expect((await answer(second.as("acme-key"), job, WHOLE)).result).toBe('A {"amount":5}');
  expect(place.events()).toEqual(["begin pay", "end pay"]);
});
