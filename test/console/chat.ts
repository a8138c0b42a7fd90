import { project, serve } from "../support/project.ts";
import { visit } from "./browser.ts";

export const withPacks = (names, more = {}) => ({
  include: names.map((name) => `skill-dispatcher/registry/${name}.json`),
  skills: [],
  ...more,
});

export async function chatWith(model, manifest = withPacks(["files"]), files = {}) {
  const served = await serve(project(manifest, files), model.env);
  const tab = await visit(served, "#/chat");
  const say = async (message) => {
    await tab.field("Message").fill(message);
    await tab.press("Send");
  };
  return { ...tab, served, say };
}

/** A step that streams what the test writes to it. */
export function openAnswer(start = "从前有座山") {
  const answer = {
    step(_, response) {
      response.setHeader("content-type", "text/event-stream");
      const send = (choice) => response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
      answer.write = (content) => send({ delta: { content } });
      answer.end = () => {
        send({ delta: {}, finish_reason: "stop" });
        response.end("data: [DONE]\n\n");
      };
      answer.write(start);
    },
  };
  return answer;
}
