// A call of a mounted tool, with the questions that it asks. Each time that the server asks is a round. The rounds are in
// the call's journal, so the run that follows an answer sends only what comes next.

import { setTimeout as sleep } from "node:timers/promises";
import { DispatchError, SkillError } from "../../core/call/errors.ts";
import type { Form } from "../../core/call/job.ts";
import type { Invocation } from "../../core/call/runner.ts";
import { canonicalJson, defined, isObject, type Json, type JsonObject, valueAt } from "../../util/json.ts";
import { clip } from "../../util/text.ts";
import type { Mount } from "./mount.ts";
import { OpenCall } from "./open-call.ts";
import type { McpTool } from "./request.ts";
import { textOf } from "./tool-result.ts";
import { exactArguments } from "./wire.ts";

const ROUND = "mounted round";
const MAX_ROUNDS = 100;
/** A server that asks nothing only wants to be called again a little later. */
const EMPTY_ROUND_MS = 250;

interface Round {
  forms: Record<string, Form>;
  /** What a 2026 server wants back with the answers. */
  requestState?: string;
  /** The id of the call that a 2025 server keeps open. */
  heldAs?: string;
  /** The server had stopped waiting, so the call began again. */
  isRestart?: true;
}

type Reply = { result: JsonObject } | Round;

class ToolCall {
  #open?: OpenCall;
  /** The forms that have been filled in since the call last began, and those from before that the server may ask again. */
  #answered: [form: string, response: JsonObject][] = [];
  #reusable: [form: string, response: JsonObject][] = [];

  constructor(
    private readonly mount: Mount,
    private readonly tool: McpTool,
    private readonly call: Invocation,
  ) {}

  async run(): Promise<JsonObject> {
    const { call } = this;
    const earlier = call.isReplay ? call.journal.matchAll(ROUND).map(({ result }) => result as unknown as Round) : [];
    const heldAs = earlier.at(-1)?.heldAs;
    if (heldAs) this.#open = this.mount.heldCalls.get(heldAs);
    try {
      let reply: Reply = earlier[0] ?? (await this.#send());
      for (let count = 1; !("result" in reply); count++) {
        if (count > MAX_ROUNDS) throw new SkillError(`Its server has asked for more input ${MAX_ROUNDS} times.`);
        if (count > earlier.length) this.#record(reply);
        const next: Round | undefined = earlier[count];
        if (!next && reply.heldAs && !this.#open?.isWaiting) this.#assertSafeToRepeat();
        const responses = await this.#responsesTo(reply);
        reply = next ?? (await this.#continue(reply, responses));
      }
      return reply.result;
    } finally {
      this.#pinOrRelease();
    }
  }

  #record(round: Round): void {
    const write = this.call.skill.record.readOnly ? undefined : "the part of its tool before a question";
    this.call.journal.add({ key: ROUND, write, result: round as unknown as Json });
  }

  #pinOrRelease(): void {
    const open = this.#open;
    if (!open?.id) return;
    open.unpin?.();
    open.unpin = this.call.pinWaitingJob(() => open.release());
    if (!open.unpin) open.release();
  }

  #send(inputResponses?: JsonObject, requestState?: string): Promise<Reply> {
    const { mount, tool, call } = this;
    const params: JsonObject = { name: tool.name, arguments: exactArguments(call.args, call.skill.parameters) };
    if (inputResponses) params.inputResponses = inputResponses;
    if (requestState !== undefined) params.requestState = requestState;
    const open = new OpenCall(call, tool, params, mount.heldCalls);
    this.#open = open;
    return open.follow(mount.request(open, call)).then((result) => replyOf(open, result));
  }

  async #continue({ forms, requestState, heldAs, isRestart }: Round, responses: JsonObject): Promise<Reply> {
    if (isRestart) return this.#send();
    if (!heldAs) {
      if (Object.keys(forms).length > 0) return this.#send(responses, requestState);
      await sleep(EMPTY_ROUND_MS, undefined, { signal: this.call.lifetime.signal });
      return this.#send(undefined, requestState);
    }
    const open = this.#open;
    if (open?.isWaiting) return replyOf(open, await open.answer(this.call, responses.question as JsonObject));
    this.#assertSafeToRepeat();
    open?.release();
    return { forms: {}, isRestart: true };
  }

  #assertSafeToRepeat(): void {
    const { mount, call } = this;
    if (call.skill.record.readOnly || call.skill.record.idempotent) return;
    call.effects.begin();
    const said = clip(textOf(this.#open?.lateResult ?? {}), 1000);
    const ending = said && ` It ended the call with: ${JSON.stringify(said)}.`;
    const message = `The MCP server "${mount.name}" no longer waits for the answer, and did not get it.${ending} The call may have done its work, or part of it. Check before you try again.`;
    throw new DispatchError("INTERRUPTED", message);
  }

  async #responsesTo({ forms, heldAs, isRestart }: Round): Promise<JsonObject> {
    if (isRestart) [this.#reusable, this.#answered] = [this.#answered, []];
    const responses: [string, JsonObject][] = [];
    for (const [key, form] of Object.entries(forms)) {
      const asked = canonicalJson(form);
      const [before, reused] = this.#reusable.shift() ?? [];
      const response = before === asked && reused ? reused : await this.#ask(form, heldAs !== undefined);
      this.#answered.push([asked, response]);
      responses.push([key, response]);
    }
    return Object.fromEntries(responses);
  }

  async #ask(form: Form, isHeld: boolean): Promise<JsonObject> {
    const content = await this.call.useService("askForm", { ...form, isHeld: isHeld || undefined });
    return content ? { action: "accept", content } : { action: "decline" };
  }
}

function formIn(request: Json): Form {
  const { mode = "form", message, requestedSchema: schema } = (valueAt(request, ["params"]) ?? {}) as JsonObject;
  if (valueAt(request, ["method"]) === "elicitation/create" && mode === "form") return { message, schema } as Form;
  throw new SkillError("Its server has asked for something other than a form, which it cannot be given.");
}

function replyOf(open: OpenCall, result: JsonObject | undefined): Reply {
  if (!result) return { forms: { question: open.form as Form }, heldAs: open.id };
  if (result.resultType !== "input_required") return { result };
  const requests = Object.entries(isObject(result.inputRequests) ? result.inputRequests : {});
  const forms = Object.fromEntries(requests.map(([key, request]) => [key, formIn(request)]));
  return defined({ forms, requestState: result.requestState as string | undefined });
}

/** Gives the server's result. If the server asks a question, the call is suspended as for `ctx.ask`. */
export const callTool = (mount: Mount, tool: McpTool, call: Invocation): Promise<JsonObject> =>
  new ToolCall(mount, tool, call).run();
