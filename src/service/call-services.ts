import type { Catalog } from "../catalog/catalog.ts";
import { isServiceCode } from "../catalog/is-service-code.ts";
import type { Call, CallServices } from "../core/call/call.ts";
import { DispatchError } from "../core/call/errors.ts";
import { hidePrivate } from "../core/call/private-texts.ts";
import type { Registry } from "../core/registry/registry.ts";
import { encodedForms, redacted, replaceAll, type Secrets } from "../core/values/secrets.ts";
import type { Log } from "../core/values/types.ts";
import type { Files } from "../files/files.ts";
import { FilesOfCall } from "../files/files-of-call.ts";
import { asOwner } from "../jobs/row.ts";
import type { JobSystem } from "../jobs/system.ts";
import { pathsFor } from "../kinds/entry/paths.ts";
import { callAsJob, callNested, callStep } from "../pipeline/nested-calls.ts";
import { beginStep, endStep } from "../pipeline/replay.ts";
import type { SavedSkills } from "../saved/saved-skills.ts";
import type { Env } from "../settings/env.ts";
import { envFor } from "../templates/template-compiler.ts";
import { defined } from "../util/json.ts";
import { messageOf, tail } from "../util/text.ts";
import { type AgentServiceParts, agentServices } from "./agent-services.ts";
import { notingDelegation } from "./delegating-services.ts";
import { fileServices } from "./file-services.ts";
import { withJournal } from "./journaled-services.ts";
import { questionServices } from "./question-services.ts";

const MAX_PROGRESS_LENGTH = 16_000;

const owner = ({ origin }: Call) => asOwner(origin.caller);

/** A shorter value is more likely a setting, such as "true", than a secret. */
const MIN_VARIABLE_LENGTH = 8;

/** Takes out the variables that a call's steps, and those above it, can read. Not every secret is named like one. */
function hideVariables({ skill, parent }: Call, text: string, env: Env): string {
  const values = Object.values(envFor(skill.record, env)).filter(({ length }) => length >= MIN_VARIABLE_LENGTH);
  const hidden = skill.code.steps ? replaceAll(text, encodedForms(values)) : text;
  return parent ? hideVariables(parent, hidden, env) : hidden;
}

type Parts = AgentServiceParts & {
  log: Log;
  secrets: Secrets;
  registry: Registry;
  catalog: Catalog;
  jobSystem: JobSystem;
  files: Files;
  savedSkills(): Promise<SavedSkills>;
};

/** Does what handlers want through `ctx`, inline or from a worker. */
export const callServices = (service: Parts): CallServices => notingDelegation(journaledServices(service));

const journaledServices = (service: Parts): CallServices =>
  withJournal(service.registry, {
    log(call, { level, message, fields }) {
      const hide = (text: string) => hidePrivate(call, text);
      service.log[level](`${call.skill.id}: ${messageOf(message)}`, { ...fields, callId: call.id }, hide);
    },
    progress(call, { done, total, message }) {
      if (call.lifetime.ended || !call.request.onProgress) return;
      const text = message && tail(service.secrets.scrub(hidePrivate(call, `${message}`)), MAX_PROGRESS_LENGTH);
      call.request.onProgress(defined({ done: Number(done), total: total && Number(total), message: text }));
    },
    call: (call, { name, args }) => callNested(service.pipeline, call, name, args),
    callSkill: (...args) => callStep(service.pipeline, service.jobSystem.parts, ...args),
    redact: (call, value) =>
      redacted(value, new Set(), (text) =>
        service.secrets.scrubResult(hideVariables(call, hidePrivate(call, text, "writeOnly"), service.settings.env)),
      ),
    redactMessage: (call, text) =>
      service.secrets.scrub(hideVariables(call, hidePrivate(call, text), service.settings.env)),
    async complete(call, { messages }) {
      const { message, usage, cutBy } = await service.model.complete({
        messages,
        model: call.skill.record.model,
        origin: call.origin,
        signal: call.lifetime.signal,
        deadline: call.deadline,
      });
      if (cutBy)
        throw new DispatchError("LLM_ERROR", `The model's reply was cut short (${cutBy}). Ask for less, or try again.`);
      return { text: message.content, usage };
    },
    startJob: (call, { args }) => callAsJob(service.pipeline, call, args),
    listJobs: (call) => service.jobs.list(owner(call)),
    getJob: (call, { id, waitMs }) => service.jobs.get(owner(call), id, { waitMs, signal: call.lifetime.signal }),
    cancelJob: (call, { id }) => service.jobs.cancel(owner(call), id),
    ...agentServices(service),
    saveSkill: async ({ request }, skill) => (await service.savedSkills()).save(request, skill),
    deleteSkill: async ({ origin }, { name }) => (await service.savedSkills()).deleteOwn(origin.caller, name),
    filesOf: (call) => new FilesOfCall(service.files, service.secrets, call),
    ...fileServices(),
    beginStep: (call, step) => beginStep(call, step, service.secrets),
    endStep,
    ...questionServices(service),
    isServiceCode: async ({ origin }, { path }) =>
      isServiceCode(service.catalog, pathsFor(service.settings.paths, origin.caller).workspace, path),
    secretFiles: async () => [...service.settings.envFile.secretFiles.sources.keys()],
  });
