import { unmetRequirements } from "../catalog/requirements.ts";
import { type CallResult, resultOfJob } from "../core/call/call-result.ts";
import { hasEnded, type Job } from "../core/call/job.ts";
import { type Caller, LOCAL_CALLER } from "../core/call/origin.ts";
import { describeStepWait, toResult, WAITING_CODES } from "../core/call/waiting.ts";
import type { Mocks } from "../core/registry/expectations.ts";
import { isInternal } from "../core/registry/layer.ts";
import { idOf } from "../core/registry/skill.ts";
import { View } from "../core/registry/view.ts";
import type { SkillFields, TestedExample } from "../core/values/types.ts";
import { callerLike } from "../service/caller-like.ts";
import type { Service } from "../service/service.ts";
import { didYouMean, messageOf } from "../util/text.ts";
import { failedExpectations } from "./check-outcome.ts";
import { failedStepExpectations } from "./check-steps.ts";
import { MockSet } from "./mock-set.ts";
import type { MockSwitch } from "./mock-switch.ts";
import { MockedJobs } from "./mocked-jobs.ts";

const MAX_SHOWN_FAILURES = 20;

export interface SkillUnderTest {
  record: SkillFields;
  root: string;
  scope?: string;
}

export interface ExampleResult {
  ok: boolean;
  /**
   * "person": it needs approval or input, and was only validated. "requires": its `requires` is unmet, and nothing ran.
   * "wait": its workflow came to a wait of a kind that has no mocks.
   */
  skipped?: "person" | "requires" | "wait";
  message?: string;
}

interface Played {
  outcome: CallResult;
  /** The job at which it stopped. */
  stuck?: Job;
}

const needsPerson = (outcome: CallResult) => !outcome.ok && /^(APPROVAL|INPUT)_REQUIRED$/.test(outcome.error.code);

const isWaiting = (outcome: CallResult) => !outcome.ok && WAITING_CODES.includes(outcome.error.code);

function adviceFor(job: Job): string {
  const kind = { awaiting_approval: "decisions", awaiting_input: "answers" }[job.state as string] ?? "signals";
  return `${describeStepWait(job)}To go on, add "${kind}" to the example's mocks.`;
}

/** Runs examples against a service under test, one at a time. */
export class ExampleRunner {
  #latest: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly service: Service,
    private readonly mockSwitch: MockSwitch,
  ) {}

  /** The skills of the manifest, in every version and scope. */
  get subjects(): SkillUnderTest[] {
    return this.service.catalog.skills.map(({ definition }) => definition);
  }

  /** Throws for a name that no skill has, since the skill that was meant would really run. */
  mockSet(mocks: Mocks): MockSet {
    const names = this.service.registry.allFamilies().map(({ name }) => name);
    const set = new MockSet(mocks);
    const unknown = set.skillNames.find((name) => !names.includes(name));
    if (unknown) throw new Error(`There is no skill "${unknown}" to mock.${didYouMean(unknown, names)}`);
    return set;
  }

  run(
    subject: SkillUnderTest,
    example: TestedExample,
    caller = LOCAL_CALLER,
    signal?: AbortSignal,
  ): Promise<ExampleResult> {
    const verdict = this.#latest
      .then(() => this.#run(subject, example, caller, signal))
      .catch((error) => ({ ok: false, message: messageOf(error) }));
    this.#latest = verdict;
    return verdict;
  }

  /** What the caller sees, and the skill itself if it is internal: a step reaches that for any caller. */
  #viewFor({ record, scope }: SkillUnderTest, caller: Caller): View {
    const { registry } = this.service;
    const seen = registry
      .scope(caller === LOCAL_CALLER ? scope : caller.scope)
      .for(caller)
      .view();
    const family = registry.scope(scope).layer.find(record.name);
    return family && isInternal(family) ? new View([...seen.families, family]) : seen;
  }

  /** Follows a call that has become a job, and then the jobs that it began. */
  async #play(jobs: MockedJobs, outcome: CallResult, signal?: AbortSignal): Promise<Played> {
    const { skill, callId } = outcome;
    const job = isWaiting(outcome) && outcome.job?.id === callId ? await jobs.play(callId, signal) : undefined;
    await jobs.playAll(job ? [callId, job.id] : [], signal);
    if (!job) return { outcome };
    return hasEnded(job) ? { outcome: resultOfJob(job) } : { outcome: toResult({ skill, callId, job }), stuck: job };
  }

  async #judge(example: TestedExample, { outcome, stuck }: Played, mocks: MockSet): Promise<ExampleResult> {
    const { service } = this;
    if (!outcome.ok && !example.error) {
      const missing = stuck && mocks.waits.missingFor(stuck);
      if (missing) return { ok: false, message: service.secrets.scrub(`No mock matches ${missing}.`) };
      if (stuck?.waitsAt) return { ok: true, skipped: "wait", message: service.secrets.scrub(adviceFor(stuck)) };
      if (needsPerson(outcome)) return { ok: true, skipped: "person", message: outcome.error.message };
    }
    const failures = [
      ...failedExpectations(outcome, example),
      ...(await failedStepExpectations(service, outcome.callId, mocks.calls.waits, example)),
      ...(example.mocks ? mocks.failures : []),
    ];
    const more = failures.length > MAX_SHOWN_FAILURES ? [`and ${failures.length - MAX_SHOWN_FAILURES} more`] : [];
    const message = service.secrets.scrub([...failures.slice(0, MAX_SHOWN_FAILURES), ...more].join("\n"));
    return failures.length > 0 ? { ok: false, message } : { ok: true };
  }

  async #run(
    subject: SkillUnderTest,
    example: TestedExample,
    fallback: Caller,
    signal?: AbortSignal,
  ): Promise<ExampleResult> {
    const { service, mockSwitch } = this;
    const { record, root } = subject;
    const unmet = unmetRequirements(record, root, service.settings.env);
    if (unmet) return { ok: true, skipped: "requires", message: unmet };
    const chosen = typeof example.caller === "string" ? { name: example.caller } : example.caller;
    const caller = chosen ? await callerLike(service, chosen) : fallback;
    const view = this.#viewFor(subject, caller);
    const origin = { caller, approved: example.approved };
    const mocks = example.mocks && this.mockSet(example.mocks);
    const { intake } = service.jobSystem;
    const before = mockSwitch.mocks;
    const active = mocks ?? before ?? new MockSet({});
    mockSwitch.mocks = mocks ?? before;
    intake.waitsForPeople = false;
    const jobs = new MockedJobs(service, mockSwitch, active, example.approved);
    try {
      const outcome = await service.pipeline.call(idOf(record), example.args, { origin, view, signal });
      return await this.#judge(example, await this.#play(jobs, outcome, signal), active);
    } finally {
      intake.waitsForPeople = true;
      // A job that outlived its example would run without its mocks. One that has just ended refuses the cancellation.
      for (const id of await jobs.abandon()) await service.jobs.cancel(LOCAL_CALLER, id).catch(() => {});
      mockSwitch.mocks = before;
    }
  }
}
