import { createInterface } from "node:readline";
import type { ChatEvent } from "../agent/events.ts";
import { DispatchError } from "../core/errors.ts";
import type { Job } from "../core/job.ts";
import { renderForModel } from "../core/render.ts";
import { clip } from "../util/text.ts";
import { type Output, say } from "./output.ts";
import { type CommonOptions, withSession } from "./session.ts";

interface ChatOptions extends CommonOptions {
  thread?: string;
  tools?: string;
}

/** One turn if there is a message, and otherwise a turn for each line of input. */
export const chat = (out: Output, first: string | undefined, options: ChatOptions) =>
  withSession(
    { ...options, runsJobs: true, watch: first === undefined && undefined },
    async ({ service, skills, signal }) => {
      const { unconfigured } = service.model;
      if (unconfigured) throw unconfigured;
      const lines = createInterface({ input: process.stdin, terminal: false, signal })[Symbol.asyncIterator]();
      const read = async (prompt: string): Promise<string | undefined> => {
        if (process.stdin.isTTY) process.stderr.write(prompt);
        return (await lines.next()).value;
      };
      const toolIds = options.tools
        ?.split(",")
        .map((name) => name.trim())
        .filter(Boolean);
      let threadId = options.thread;

      async function askPerson({ id, skill, args, question }: Job, leave: () => void) {
        say(
          question
            ? `${question.question}${question.options ? ` (${question.options.join(" / ")})` : ""}`
            : `Run ${skill} ${JSON.stringify(args)}? (y/n)`,
        );
        const answer = await read("? ");
        if (answer === undefined) leave();
        else
          await (question
            ? skills.jobs.answer(id, answer)
            : /^(y|yes|是)$/i.test(answer.trim())
              ? skills.jobs.approve(id)
              : skills.jobs.deny(id));
      }

      async function turn(message: string): Promise<boolean> {
        const noInput = new AbortController();
        let midLine = false;
        const onEvent = (event: ChatEvent) => {
          if (event.type === "start") threadId = event.threadId;
          if (event.type === "text" && !options.json) out.write(event.text);
          else if (midLine) out.line("");
          midLine = event.type === "text" && !options.json;
          if (event.type === "call") say(`→ ${event.skill} ${clip(JSON.stringify(event.args), 200)}`);
          if (event.type === "result") say(`← ${clip(renderForModel(event).replaceAll("\n", " "), 200)}`);
          if (event.type === "paused") askPerson(event.job, () => noInput.abort()).catch((error) => say(error.message));
        };
        const result = await skills.chat(
          { message, threadId, toolIds },
          { onEvent, signal: AbortSignal.any([signal, noInput.signal]) },
        );
        if (options.json) out.json(result, true);
        if (result.stopReason !== "done") say(`Stopped: ${result.stopReason}.`);
        return result.stopReason === "done";
      }

      if (first !== undefined) return (await turn(first)) ? 0 : 1;
      for (let line = await read("> "); line !== undefined; line = await read("> ")) {
        if (!line.trim()) continue;
        await turn(line).catch((error) => {
          if (!(error instanceof DispatchError) || !process.stdin.isTTY) throw error;
          say(`${error.code}: ${error.message}`);
        });
      }
      if (threadId) say(`Go on with: skill-dispatcher chat --thread ${threadId}`);
      return 0;
    },
  );
