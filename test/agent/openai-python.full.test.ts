import { join } from "node:path";
import { expect, test } from "vitest";
import { pythonWith, run } from "../support/python.ts";
import { relaying, supportDesk } from "./support-desk.ts";

const python = pythonWith("openai>=2");

test("the official Python client chats with an agent", async () => {
  const { url } = await supportDesk(relaying("orders_find"));
  const env = { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: "desk-key" };
  const { stdout } = await run(python, [join(import.meta.dirname, "openai_client.py")], { env });
  const answer = 'It gave {"total":5}';
  expect(JSON.parse(stdout)).toEqual({ whole: answer, streamed: answer, refusal: "model_not_found" });
});
