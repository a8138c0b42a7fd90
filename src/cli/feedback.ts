import type { GenerateControl } from "../search/generate.ts";
import type { KnownRequest } from "../store/known-requests.ts";
import { plural } from "../util/text.ts";
import { visible } from "../util/visible.ts";
import { readLabelledRequests } from "./labelled-requests.ts";
import { type Output, printErr, UsageError } from "./output.ts";
import { type CommonOptions, withSession } from "./session.ts";

type Options = CommonOptions & Partial<Pick<KnownRequest, "skill" | "source">>;

/** With `--skill`, `text` is one request. Otherwise it names a file of them. */
export function addFeedback(out: Output, text: string, { skill, ...options }: Options): Promise<number> {
  const examples = skill === undefined ? readLabelledRequests(text) : [{ request: text, skill }];
  return withSession(options, async ({ skills }) => {
    const { added, dropped } = await skills.feedback.add(examples);
    if (options.json) out.json({ added, dropped }, true);
    else out.line(`Added ${plural(added, "request")}.`);
    if (dropped > 0) printErr(`Some skills are full, so their oldest ${plural(dropped, "request")} had to go.`);
    return 0;
  });
}

const showProgress: GenerateControl["onProgress"] = ({ done, total, skill, language, error }) =>
  printErr(visible(`${done}/${total} ${skill}${language ? ` (${language})` : ""}${error ? `: ${error}` : ""}`));

export const generateFeedback = (
  out: Output,
  {
    language,
    skill,
    count,
    concurrency,
    ...options
  }: Options & { language?: string[]; count?: number; concurrency?: number },
) =>
  withSession(options, async ({ skills, signal }) => {
    const languages = language?.flatMap((list) => list.split(/[,，]/));
    const result = await skills.feedback.generate({
      languages,
      skill,
      count,
      concurrency,
      signal,
      onProgress: showProgress,
    });
    const { written, unchanged, failed, remaining, added, usage } = result;
    if (options.json) out.json(result, true);
    else {
      const counts = `${written} written, ${unchanged} unchanged, ${failed.length} failed, ${remaining} not tried`;
      const spent = `${usage.inputTokens} input and ${usage.outputTokens} output tokens`;
      out.line(`Added ${plural(added, "model-written request")} (${counts}), for ${spent}.`);
    }
    if (failed.length + remaining === 0) return 0;
    printErr("Run it again to go on. What has been written is kept.");
    return 1;
  });

export const listFeedback = (out: Output, { skill, source, ...options }: Options) =>
  withSession(options, async ({ skills }) => {
    const examples = await skills.feedback.list({ skill, source });
    if (options.json) out.json({ examples }, true);
    else for (const example of examples) out.json(example, true);
    return 0;
  });

export function removeFeedback(
  out: Output,
  id: string | undefined,
  { skill, source, ...options }: Options,
): Promise<number> {
  if ((id ?? skill ?? source) === undefined) throw new UsageError("Give a request's id, --skill or --source.");
  return withSession(options, async ({ skills }) => {
    const removed = await skills.feedback.remove({ id, skill, source });
    if (options.json) out.json({ removed }, true);
    else out.line(`Removed ${plural(removed, "request")}.`);
    return removed === 0 && id !== undefined ? 1 : 0;
  });
}
