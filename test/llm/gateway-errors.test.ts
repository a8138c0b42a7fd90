import { expect, test } from "vitest";
import { says, scriptedModel, sendEvents } from "../support/endpoints.ts";
import { open, project } from "../support/project.ts";

const CAUSE = "Image input is too wide";
const viaGateway = (raw) => ({
  message: "Provider returned error",
  code: 400,
  metadata: { raw, provider_name: "Acme" },
});
const refusing = (error) => (_, response) => response.writeHead(400).end(JSON.stringify({ error }));
const streaming = (event) => (_, response) => sendEvents(response, [event]);

async function chatWith(steps, env = {}) {
  const model = await scriptedModel(...steps);
  const { skills } = await open(project([]), { ...model.env, ...env });
  return skills.chat("hi", { onEvent() {} });
}

test.each([
  ["JSON text", JSON.stringify({ error: { message: CAUSE } })],
  ["a list", JSON.stringify([{ error: { message: CAUSE } }])],
  ["an object", { detail: CAUSE }],
  ["plain text", CAUSE],
  ["another gateway's error", JSON.stringify({ error: viaGateway(CAUSE) })],
])("a cause that is given as %s is told", async (_, raw) => {
  await expect(chatWith([refusing(viaGateway(raw))])).rejects.toThrow(new RegExp(`It said: (Acme: )+${CAUSE}$`));
});

const error = viaGateway(CAUSE);

test.each([
  [
    "a reply with status 200",
    "chat",
    (_, response) => response.setHeader("content-type", "application/json").end(JSON.stringify({ error })),
  ],
  ["a stream", "chat", streaming({ error })],
  ["a stream's choice", "chat", streaming({ choices: [{ delta: {}, finish_reason: "error", error }] })],
  ["an error event", "responses", streaming({ type: "error", ...error })],
  ["a failed response", "responses", streaming({ type: "response.failed", response: { error } })],
])("a cause in %s is told", async (_, LLM_API, step) => {
  await expect(chatWith([step], { LLM_API })).rejects.toThrow(`Acme: ${CAUSE}`);
});

test("a gateway's own words stay if they say something", async () => {
  const busy = { message: "All routes failed", metadata: { raw: CAUSE } };
  await expect(chatWith([refusing(busy)])).rejects.toThrow(`All routes failed: ${CAUSE}`);
});

test.each([0, 475])("a key in the cause is redacted, after %i characters too", async (length) => {
  const LLM_API_KEY = "gateway-0123456789abcdef-0123456789";
  const leaking = refusing(viaGateway(`${"x".repeat(length)} ${LLM_API_KEY} was billed`));
  const { message } = await chatWith([leaking], { LLM_API_KEY }).catch((thrown) => thrown);
  expect(message).toContain("Acme: ");
  expect(message).not.toContain("gateway-");
});

test("the key that a gateway sent its provider is redacted", async () => {
  const leaking = refusing(viaGateway("Incorrect key: sk-proj-ab****wxyz."));
  await expect(chatWith([leaking])).rejects.toThrow("Acme: Incorrect key: [redacted].");
});

test("a cause is acted on, as when the provider takes no tools", async () => {
  const step = (request, response) =>
    request.body.tools ? refusing(viaGateway("This model does not support tools"))(request, response) : says("none");
  const model = await scriptedModel(step);
  const { skills, logs } = await open(project([]), model.env);
  skills.register({ name: "echo", description: "Echo", run: () => "" });
  await skills.chat("hi");
  expect(logs.join("\n")).toContain("takes no tools");
});
