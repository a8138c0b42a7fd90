// A framework's tool was not written to be replayed: what it did before `elicit` would be done again. So its task stays
// open while a person is asked.

import type { UseService } from "../../../core/call/context.ts";
import type { Form } from "../../../core/call/job.ts";
import type { Invocation } from "../../../core/call/runner.ts";
import type { OpenCall } from "../../asking/open-call.ts";
import { runAsking } from "../../asking/rounds.ts";
import type { PythonCall, PythonReply } from "./interpreter.ts";
import type { PythonPool } from "./python-pool.ts";

/** Its requests go to whichever run has the call now. */
function taskOf(open: OpenCall<PythonReply>): PythonCall {
  const questions = new Map<number, AbortController>();
  async function askForm({ number, ...form }: Form & { number: number }) {
    const withdrawal = new AbortController();
    questions.set(number, withdrawal);
    const { content = null } = await open.onQuestion(form, withdrawal.signal).finally(() => questions.delete(number));
    return content;
  }
  const useService = (method: string, params: Form & { number: number }) => {
    if (method === "askForm") return askForm(params);
    if (method === "withdrawForm") return questions.get(params.number)?.abort();
    return open.run.useService(method as Parameters<UseService>[0], params as never);
  };
  return {
    lifetime: open.lifetime,
    useService: useService as UseService,
    get effects() {
      return open.run.effects;
    },
    get isWaiting() {
      return open.isWaiting;
    },
  };
}

/** Must be called after the pool's `reserve`. */
export function callEliciting(pool: PythonPool, message: string, call: Invocation): Promise<PythonReply> {
  const send = (open: OpenCall<PythonReply>) => pool.callAs(taskOf(open), message, call);
  const textOf = ({ error, value = "" }: PythonReply) =>
    error ?? (typeof value === "string" ? value : JSON.stringify(value));
  return runAsking({ label: "The Python tool", held: pool.heldCalls, send, textOf }, call).finally(() =>
    pool.unreserve(call),
  );
}
