import type { Tool } from "../core/registry/tools.ts";
import { propertiesOf } from "../schema/walk.ts";
import { isObject } from "../util/json.ts";
import { type ModelError, refusesTools } from "./refusals.ts";
import type { Ask, ModelRequest, Reply } from "./types.ts";

/**
 * Text is held back while the model may not have seen its tools, since it could be making its answer up. After this
 * long it is shown anyway.
 */
const HOLD_TEXT_MS = 3000;
/**
 * From this many tokens, a low count may only mean that a long prompt was truncated, so a short prompt is sent to
 * decide.
 */
const SMALLEST_CONTEXT = 1000;
const GREETING = { role: "user", content: "Hello" } as const;

/** A lower bound on the token count, for any tokenizer. */
const minTokensIn = (texts: unknown[]) =>
  texts.join(" ").match(/\p{Script=Han}{1,4}|[\p{L}\p{M}\p{N}_-]+/gu)?.length ?? 0;

/** What every chat template keeps of a tool. */
const textsOf = ({ name, description, parameters }: Tool) => [
  name,
  description,
  ...propertiesOf(parameters).flatMap(([key, field]) => [key, isObject(field) ? field.description : ""]),
];

/** Why the tools cannot have reached the model, if its endpoint's own count shows that. */
export function droppedTools({ messages, tools = [] }: ModelRequest, { message, usage }: Reply): string | undefined {
  const ofMessages = minTokensIn(messages.map(({ content }) => content));
  const least = ofMessages + minTokensIn(tools.flatMap(textsOf));
  const counted = usage.inputTokens;
  // A count that is far too low even for the messages leaves out what was cached, or is made up.
  if (message.calls || counted >= least || counted <= ofMessages / 2) return undefined;
  return `The endpoint dropped the tools: it counted ${counted} tokens in a prompt of at least ${least}.`;
}

function bufferedText(onText: (text: string) => void) {
  let held: string[] | undefined = [];
  let timer: NodeJS.Timeout | undefined;
  const release = () => {
    for (const text of held ?? []) onText(text);
    held = undefined;
  };
  return {
    onText(text: string) {
      timer ??= setTimeout(release, HOLD_TEXT_MS);
      if (held) held.push(text);
      else onText(text);
    },
    end(isWanted: boolean) {
      clearTimeout(timer);
      if (isWanted) release();
      else if (!held) onText("\n\n");
    },
  };
}

/** Finds out whether one model takes tools, from the requests that are made anyway. */
export class ToolSupport {
  #state: "unknown" | "likely" | "proven" | "absent" = "unknown";

  constructor(private readonly onAbsent: (reason: string) => void) {}

  get isAbsent(): boolean {
    return this.#state === "absent";
  }

  /** For a model that may take tools. Undefined if this request shows that it does not. */
  async attempt(ask: Ask, request: ModelRequest): Promise<Reply | undefined> {
    if (this.#state === "proven") return ask(request);
    const text = this.#state === "unknown" && request.onText ? bufferedText(request.onText) : undefined;
    let reason: string | undefined;
    try {
      const reply = await ask({ ...request, onText: text?.onText ?? request.onText });
      reason = droppedTools(request, reply);
      if (reason && reply.usage.inputTokens >= SMALLEST_CONTEXT) {
        const short = { ...request, messages: [GREETING], onText: undefined };
        reason = droppedTools(short, await ask(short));
      }
      if (reason) return undefined;
      if (!this.isAbsent) this.#state = reply.message.calls || this.#isProven ? "proven" : "likely";
      return reply;
    } catch (error) {
      const said = refusesTools(error) ? (error as ModelError).refusal?.said : undefined;
      // An error caused by one client's option must not switch the model to JSON mode for everyone.
      if (!said || Object.keys(request.options ?? {}).some((option) => said.includes(option))) throw error;
      reason = `Its endpoint said: ${said}`;
      return undefined;
    } finally {
      text?.end(!reason);
      if (reason && !this.isAbsent) {
        this.#state = "absent";
        this.onAbsent(reason);
      }
    }
  }

  get #isProven(): boolean {
    return this.#state === "proven";
  }
}
