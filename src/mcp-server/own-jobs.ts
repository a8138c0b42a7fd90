import { resultOfJob } from "../core/call/call-result.ts";
import { DispatchError } from "../core/call/errors.ts";
import { awaitsPerson, hasEnded, type Job } from "../core/call/job.ts";
import type { Viewer } from "../jobs/row.ts";
import { asOwner } from "../jobs/row.ts";
import type { JsonSchema } from "../schema/walk.ts";
import { replyIn } from "./elicitation.ts";
import type { Peer } from "./peer.ts";
import { type ToolResult, toolResult } from "./tool-result.ts";

/** Over MCP a caller can access only its own jobs, even if it is an admin, and cannot approve any. */
export class OwnJobs {
  readonly #viewer: Viewer;

  constructor(private readonly peer: Peer) {
    this.#viewer = asOwner(peer.origin.caller);
  }

  get(id: string): Promise<Job> {
    return this.peer.service.jobs.get(this.#viewer, id);
  }

  /** Waits until the job has ended or asks a question. */
  async wait(job: Job, waitMs: number, signal?: AbortSignal): Promise<Job> {
    const { jobs } = this.peer.service;
    return job.state === "awaiting_input" || hasEnded(job) ? job : jobs.get(this.#viewer, job.id, { waitMs, signal });
  }

  /** The job that it waits for, perhaps through others, if that one waits for a person. */
  async blockerOf({ waitsFor }: Job): Promise<Job | undefined> {
    const awaited = waitsFor === undefined ? undefined : await this.get(waitsFor).catch(() => undefined);
    return awaited && (awaitsPerson(awaited) ? awaited : this.blockerOf(awaited));
  }

  /** An answer that comes too late changes nothing. */
  answer(job: Job, answer: string): Promise<Job> {
    return this.#ignoreConflict(
      job,
      this.peer.service.jobs.answer(this.#viewer, job.id, { answer, askedAt: job.updatedAt }),
    );
  }

  cancel(job: Job, reason?: string): Promise<Job> {
    return this.#ignoreConflict(job, this.peer.service.jobs.cancel(this.#viewer, job.id, { reason }));
  }

  /** Acts on a client's `inputResponses`. */
  async applyResponses(job: Job, responses: unknown): Promise<Job> {
    const reply = job.state === "awaiting_input" ? replyIn(responses, job) : undefined;
    if (!reply) return job;
    return reply === "declined" ? this.cancel(job, "The user declined to answer.") : this.answer(job, reply.answer);
  }

  skillOf({ skill, version }: Job) {
    const view = this.peer.scope.view();
    return view.skill(`${skill}@${version}`) ?? view.skill(skill);
  }

  /** For a job that has ended. */
  resultOf(job: Job, returns: JsonSchema | undefined): Promise<ToolResult> {
    return toolResult(this.peer, resultOfJob(job), this.skillOf(job), returns);
  }

  #ignoreConflict({ id }: Job, acting: Promise<Job>): Promise<Job> {
    return acting.catch((error) => {
      if (error instanceof DispatchError && error.code === "CONFLICT") return this.get(id);
      throw error;
    });
  }
}
