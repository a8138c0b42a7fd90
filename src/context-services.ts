import { runSubagent } from "./agent/subagent.ts";
import { isServiceCode } from "./catalog/is-service-code.ts";
import type { Call } from "./core/call.ts";
import { callAsJob, callNested } from "./core/nested.ts";
import { hideWriteOnly } from "./core/outcome.ts";
import type { ContextServices } from "./kinds/kind.ts";
import { formatEntry } from "./log/service-log.ts";
import type { Service } from "./service.ts";
import { defined } from "./util/json.ts";
import { tail } from "./util/text.ts";

const MAX_PROGRESS_LENGTH = 16_000;

/** A handler sees its caller's own jobs only, even if that caller is an admin. */
const owner = ({ request }: Call) => ({ ...request.caller, admin: false });

/** Answers what handlers ask through `ctx`, inline or from a worker. */
export const contextServices = (service: Service): ContextServices => ({
  log(call, { level, message, fields }) {
    service.log[level](
      `${call.skill.id}: ${hideWriteOnly(call, formatEntry(message, { ...fields, callId: call.id }))}`,
    );
  },
  progress(call, { done, total, message }) {
    if (call.ended || !call.request.onProgress) return;
    const text = message && tail(service.secrets.scrub(hideWriteOnly(call, `${message}`)), MAX_PROGRESS_LENGTH);
    call.request.onProgress(defined({ done: Number(done), total: total && Number(total), message: text }));
  },
  call: (call, { name, args }) => callNested(service.dispatch, call, name, args),
  async complete(call, { messages }) {
    const { message, usage } = await service.model.complete({
      messages,
      model: call.skill.record.model,
      signal: call.signal,
    });
    return { text: message.content, usage };
  },
  startJob: (call, { args }) => callAsJob(service.dispatch, call, args),
  listJobs: (call) => service.state.jobs.list(owner(call)),
  getJob: (call, { id, waitMs }) => service.state.jobs.get(owner(call), id, { waitMs, signal: call.signal }),
  cancelJob: (call, { id }) => service.state.jobs.cancel(owner(call), id),
  async runAgent(call, request) {
    const { text, stopReason, usage, job } = await runSubagent(service, call, request);
    return defined({ text, stopReason, usage, job });
  },
  ask: (call, question) => service.state.intake.ask(call, defined(question)),
  isServiceCode: async (_, { path }) => isServiceCode(service.manifest.catalog, service.settings.paths.workspace, path),
});
