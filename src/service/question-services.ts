import type { CallServices } from "../core/call/call.ts";
import { SkillError } from "../core/call/errors.ts";
import type { Form } from "../core/call/job.ts";
import { fillIn } from "../core/values/form.ts";
import { toJson } from "../core/values/json-value.ts";
import type { Secrets } from "../core/values/secrets.ts";
import type { JobSystem } from "../jobs/system.ts";
import { recordedAnswer } from "../pipeline/replay.ts";
import { defined } from "../util/json.ts";

/** Asks a person for a handler, whose call waits as a job until it is answered. */
export function questionServices(service: {
  jobSystem: JobSystem;
  secrets: Secrets;
}): Pick<CallServices, "ask" | "askForm" | "pinJob"> {
  const ask: CallServices["ask"] = async (call, { inStep, ...question }) => {
    if (inStep) throw new SkillError("ctx.ask cannot be used inside a ctx.step. Ask first, and use the answer there.");
    if (call.request.parent?.relation === "granted" && (!call.pausesJob || call.step?.run?.isUndoing))
      throw new SkillError(
        'A nested call or an undo cannot ask a person, and a step can only if its skill has "asks": true.',
      );
    const answer = await recordedAnswer(call, question);
    return answer ?? service.jobSystem.intake.suspend(call, { state: "awaiting_input", question: defined(question) });
  };
  return {
    ask,
    pinJob: (id, onEnded) => service.jobSystem.runner.pinned.pin(id, onEnded),
    async askForm(call, { message, schema, isHeld, inStep }) {
      const form = toJson({ message, schema }, service.secrets.scrubResult) as unknown as Form;
      return fillIn(form, (question) => ask(call, { ...question, isHeld, inStep }));
    },
  };
}
