import type { SkillContext } from "skill-dispatcher";
import type { FromSandbox, ToSandbox } from "./sandbox.ts";

const CONCURRENCY = 16;

const counted = (counts: Map<string, number>) => [...counts].map(([name, count]) => `${name} ×${count}`).join(", ");
const count = (counts: Map<string, number>, name: string) => counts.set(name, (counts.get(name) ?? 0) + 1);

/** The calls of one program. They begin in the order in which it made them. */
export class InnerCalls {
  total = 0;
  readonly #waiting: FromSandbox[] = [];
  readonly #running = new Set<Promise<void>>();
  readonly #succeeded = new Map<string, number>();
  readonly #failed = new Map<string, number>();
  readonly #missingAccounts = new Map<string, Error>();

  constructor(
    private readonly ctx: Pick<SkillContext, "skills">,
    private readonly onAnswer: (answer: ToSandbox & { type: "answer" }) => void,
  ) {}

  get succeeded(): string {
    return counted(this.#succeeded);
  }

  get failed(): string {
    return counted(this.#failed);
  }

  /** The error for a missing account, if this is the text of one that the program did not catch. */
  missingAccount(uncaught: string): Error | undefined {
    return this.#missingAccounts.get(uncaught);
  }

  add(call: FromSandbox): void {
    this.total++;
    this.#waiting.push(call);
    this.#beginNext();
  }

  dropWaiting(): void {
    this.#waiting.length = 0;
  }

  async settled(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running);
  }

  #beginNext(): void {
    const call = this.#running.size < CONCURRENCY && this.#waiting.shift();
    if (!call) return;
    const making = this.#make(call).finally(() => {
      this.#running.delete(making);
      this.#beginNext();
    });
    this.#running.add(making);
  }

  async #make({ id, name, text }: FromSandbox): Promise<void> {
    try {
      const json = JSON.stringify(await this.ctx.skills.call(name, JSON.parse(text)));
      count(this.#succeeded, name);
      this.onAnswer({ type: "answer", id, isOk: true, json });
    } catch (error) {
      const { code = "SKILL_ERROR", message } = error as Error & { code?: string };
      count(this.#failed, `${name.slice(0, 64)} (${code})`);
      if (code === "AUTHORIZATION_REQUIRED") this.#missingAccounts.set(`${code}: ${message}`, error as Error);
      this.onAnswer({ type: "answer", id, isOk: false, json: JSON.stringify({ code, message }) });
    }
  }
}
