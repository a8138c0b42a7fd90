// Has the model write requests for each skill, which search then knows it by.

import type { Caller } from "../core/call/origin.ts";
import { requestShape } from "../core/values/request-shape.ts";
import type { Usage } from "../core/values/types.ts";
import type { Model } from "../llm/model.ts";
import { objectTextIn } from "../llm/replies.ts";
import { sumOf } from "../llm/types.ts";
import { parseJson, valueAt } from "../util/json.ts";
import { mapParallel } from "../util/parallel.ts";
import { clip, messageOf } from "../util/text.ts";
import type { Feedback } from "./feedback.ts";
import { wordingOf } from "./wording.ts";

const MAX_REQUEST_LENGTH = 500;
/** After this many in a row, the fault is the endpoint's and not a skill's. */
const MAX_FAILURES_IN_A_ROW = 5;

export interface GenerateOptions {
  /** Names or codes, such as `Chinese` or `zh`. By default, the language of each skill's description. */
  languages?: string[];
  /** Only this skill. */
  skill?: string;
  /** For each skill and language. By default 5. */
  count?: number;
  /** How many requests to the model are open at once. By default 2. */
  concurrency?: number;
}

export interface GenerateControl {
  signal?: AbortSignal;
  /** Is called after each skill and language. */
  onProgress?(progress: { done: number; total: number; skill: string; language?: string; error?: string }): void;
}

/** Each count but `added` is of pairs of a skill and a language. */
export interface Generated {
  written: number;
  unchanged: number;
  failed: { skill: string; language?: string; error: string }[];
  /** Those that a stop, or a run of failures, left untried. */
  remaining: number;
  added: number;
  usage: Usage;
}

const optionsShape = requestShape<GenerateOptions>({
  languages: { type: "array", items: { type: "string", pattern: "\\S", maxLength: 50 }, maxItems: 10 },
  skill: { type: "string" },
  count: { type: "integer", minimum: 1, maximum: 20 },
  concurrency: { type: "integer", minimum: 1, maximum: 32 },
});

/** So that "zh" and "chinese" are one language. */
function languageName(written: string): string {
  const word = written.trim();
  const isCode = /^[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2})?$/i.test(word);
  const name = (isCode && new Intl.DisplayNames("en", { type: "language" }).of(word)) || word;
  return name.charAt(0).toUpperCase() + name.slice(1);
}

const instructionsFor = (count: number, language = "the language of its description") =>
  `Write ${count} different messages that a person might send to an assistant, each of which needs the tool below. Write them in ${language}, as that person would: short, about a concrete need, and in everyday words rather than the tool's own. Do not name the tool. Reply with only {"requests": ["…"]}.`;

function requestsIn(reply: string, count: number): string[] {
  const list =
    valueAt(parseJson(objectTextIn(reply)), ["requests"]) ?? parseJson(reply.replace(/^\s*```\w*|```\s*$/g, ""));
  const isUsable = (each: unknown): each is string =>
    typeof each === "string" && /\p{L}/u.test(each) && each.length <= MAX_REQUEST_LENGTH;
  const requests = Array.isArray(list) ? [...new Set(list.filter(isUsable))].slice(0, count) : [];
  if (requests.length === 0) throw new Error(`The model gave no list of requests. It said: ${clip(reply, 200)}`);
  return requests;
}

/** Each skill's requests are stored as they come, so a run that is stopped loses nothing and the next goes on. */
export async function generateRequests(
  { model, feedback }: { model: Model; feedback: Feedback },
  caller: Caller,
  options: GenerateOptions,
  { signal, onProgress }: GenerateControl,
): Promise<Generated> {
  const { languages = [], skill: only, count = 5, concurrency = 2 } = optionsShape.parse(options);
  const skills = await feedback.teachable(caller, only);
  model.requireConfigured();
  const names = languages.length > 0 ? [...new Set(languages.map(languageName))] : [undefined];
  const all = skills.flatMap((skill) =>
    names.map((language) => ({ skill: skill.record.name, language, ...wordingOf(skill) })),
  );
  const due = all.filter((task) => feedback.wantsRequests(task));
  const usage = { inputTokens: 0, outputTokens: 0 };
  const result: Generated = {
    written: 0,
    unchanged: all.length - due.length,
    failed: [],
    remaining: due.length,
    added: 0,
    usage,
  };
  const requests = { type: "array", items: { type: "string" }, minItems: count, maxItems: count };
  const format = { type: "object", properties: { requests }, required: ["requests"], additionalProperties: false };

  async function write({ text, ...task }: (typeof due)[number]): Promise<void> {
    const messages = [
      { role: "system" as const, content: instructionsFor(count, task.language) },
      { role: "user" as const, content: text },
    ];
    const reply = await model.complete({ messages, format, origin: { caller }, signal });
    result.usage = sumOf(result.usage, reply.usage);
    if (reply.cutBy) throw new Error(`The model's reply was cut short (${reply.cutBy}).`);
    const examples = requestsIn(reply.message.content, count).map((request) => ({ ...task, request, source: "model" }));
    const { added } = await feedback.add(caller, { examples });
    result.added += added;
    result.written++;
  }

  let failuresInARow = 0;
  await mapParallel(due, concurrency, async (task) => {
    if (signal?.aborted || failuresInARow >= MAX_FAILURES_IN_A_ROW) return;
    const { skill, language } = task;
    const error = await write(task).then(() => undefined, messageOf);
    if (error !== undefined && signal?.aborted) return;
    failuresInARow = error === undefined ? 0 : failuresInARow + 1;
    if (error !== undefined) result.failed.push({ skill, language, error });
    result.remaining--;
    onProgress?.({ done: due.length - result.remaining, total: due.length, skill, language, error });
  });
  return result;
}
