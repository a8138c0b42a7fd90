import { SkillError } from "../core/call/errors.ts";
import type { ThreadValues } from "../store/thread-values.ts";
import type { Json } from "../util/json.ts";

const PREFIX = "state/";
const PLAN = "plan";
const MAX_VALUES = 100;
const MAX_LENGTH = 100_000;
const MAX_REMINDER_LENGTH = 10_000;

const PLAN_MODE =
  "You are in plan mode: only read-only tools run. Find out what you need, then put a plan to the person with exit_plan_mode.";

interface Kept {
  value: Json;
  reminder?: string;
}

/** What holds for a thread's next step. */
export interface PromptState {
  isPlanning: boolean;
  /** For the system prompt, where no trimming of the history reaches them. */
  reminders: string[];
}

/** What skills keep for a thread. The value "plan" is plan mode. */
export class ThreadState {
  constructor(private readonly values: ThreadValues) {}

  async get(name: string): Promise<Json> {
    return (await this.values.get<Kept>(keyOf(name)))?.value ?? null;
  }

  /** Null removes it. */
  async set(name: string, value: Json, reminder?: string): Promise<void> {
    const key = keyOf(name);
    if (value === null) return this.values.remove(key);
    if (JSON.stringify(value).length > MAX_LENGTH || (reminder?.length ?? 0) > MAX_REMINDER_LENGTH)
      throw new SkillError(
        `A thread's value may have ${MAX_LENGTH} characters, and its reminder ${MAX_REMINDER_LENGTH}.`,
      );
    const all = await this.values.all();
    if (!all.has(key) && all.size >= MAX_VALUES) throw new SkillError(`A thread may keep ${MAX_VALUES} values.`);
    await this.values.set(key, { value, reminder });
  }

  setPlanning(isPlanning: boolean): Promise<void> {
    return this.set(PLAN, isPlanning || null);
  }

  async promptState(): Promise<PromptState> {
    const kept = new Map([...(await this.values.all())].filter(([key]) => key.startsWith(PREFIX)) as [string, Kept][]);
    const isPlanning = kept.get(PREFIX + PLAN)?.value === true;
    const reminders = [...kept.values()].flatMap(({ reminder }) => reminder ?? []);
    return { isPlanning, reminders: isPlanning ? [PLAN_MODE, ...reminders] : reminders };
  }
}

function keyOf(name: string): string {
  if (/^[\p{L}\p{N}_.-]{1,100}$/u.test(name)) return PREFIX + name;
  throw new SkillError("The name of a thread's value has 1 to 100 letters, digits, dots, _ or -.");
}
