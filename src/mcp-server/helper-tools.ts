import { builtIn } from "../agent/built-in.ts";
import { READ_RESULT } from "../agent/truncated-results.ts";
import type { Family } from "../core/registry/layer.ts";
import type { Scope } from "../core/registry/scope.ts";
import { REQUEST_UPLOAD } from "../core/registry/tools.ts";
import type { View } from "../core/registry/view.ts";
import { mayWait } from "../core/registry/workflows.ts";
import type { Service } from "../service/service.ts";
import { once } from "../util/async.ts";
import { Listeners } from "../util/listeners.ts";
import { uploadRequester } from "./files.ts";

export const WAIT_FOR_JOB = "wait_for_job";
/** Stock clients give up on a request after a minute. */
export const MAX_WAIT_SECONDS = 50;
/** The OpenAI Agents SDK gives up after 5 s. */
export const SHORT_WAIT_SECONDS = 4;

export interface WaitRequest {
  id: string;
  question?: number;
  answer?: string;
  seconds: number;
  poll?: boolean;
}

const WAIT_FOR_JOB_TOOL = {
  name: WAIT_FOR_JOB,
  description:
    "Wait for a job that one of your calls became, and get that call's result. It cannot approve anything: a person does that.",
  parameters: {
    type: "object",
    properties: {
      id: { type: "string", description: "The job's id" },
      question: { type: "integer", description: "With an answer: the number that came with the question" },
      answer: { type: "string", description: "The user's answer, if the job asks a question" },
      seconds: {
        type: "number",
        minimum: 0,
        default: MAX_WAIT_SECONDS,
        description: `The longest to wait, up to ${MAX_WAIT_SECONDS}. It may return sooner: call it again then`,
      },
      poll: { type: "boolean", description: "Pass true, so that a job that has not ended yet is no error" },
    },
    required: ["id"],
    additionalProperties: false,
  },
};

/** Used only to validate arguments: waiting does not run hooks, and is not logged. */
const waitForJobView = once(() => builtIn(WAIT_FOR_JOB_TOOL, () => null));

const anyMayWait = ({ families }: View) => families.some(mayWait);
const anyTakesFiles = ({ families }: View) => families.some(({ stable }) => stable.takesFiles);

/** Whether a view needs a helper from the start. */
const NEEDED_IF: Record<string, (view: View) => boolean> = {
  [WAIT_FOR_JOB]: anyMayWait,
  [REQUEST_UPLOAD]: anyTakesFiles,
};

const byScope = new WeakMap<Scope, HelperTools>();

/** The tools that MCP adds to a scope's skills. They can always be called, and are listed where they are needed. */
export class HelperTools {
  /** Emits when a helper is added to the list. */
  readonly added = new Listeners();
  readonly #needed = new Set<string>();
  readonly #views: Map<string, () => View>;

  private constructor(
    service: Service,
    private readonly scope: Scope,
  ) {
    this.#views = new Map([
      [WAIT_FOR_JOB, waitForJobView],
      [READ_RESULT, service.truncatedResults.reader],
      [REQUEST_UPLOAD, once(() => uploadRequester(service.files))],
    ]);
  }

  static of(service: Service, { shared: scope }: Scope): HelperTools {
    const helpers = byScope.get(scope) ?? new HelperTools(service, scope);
    byScope.set(scope, helpers);
    return helpers;
  }

  /** A view with only this helper. Undefined if there is no such helper, or if a skill has its name. */
  viewOf(name: string): View | undefined {
    const view = this.#views.get(name);
    return view && !this.scope.view().find(name) ? view() : undefined;
  }

  listed(): Family[] {
    return [...this.#views.keys()].flatMap((name) => (this.#isListed(name) && this.viewOf(name)?.families) || []);
  }

  /** Lists a helper because a result refers to it. Returns false if a skill has taken its name. */
  need(name: string): boolean {
    if (!this.viewOf(name)) return false;
    const wasListed = this.#isListed(name);
    this.#needed.add(name);
    if (!wasListed) this.added.emit();
    return true;
  }

  #isListed(name: string): boolean {
    const isNeeded = NEEDED_IF[name];
    return this.#needed.has(name) || (isNeeded !== undefined && this.scope.view().derive(isNeeded, isNeeded));
  }
}
