import { plural } from "../util/text.ts";
import { readLabelledRequests } from "./labelled-requests.ts";
import { type Output, printErr, UsageError } from "./output.ts";
import { type CommonOptions, withSession } from "./session.ts";

type Options = CommonOptions & { skill?: string };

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

export const listFeedback = (out: Output, { skill, ...options }: Options) =>
  withSession(options, async ({ skills }) => {
    const examples = await skills.feedback.list({ skill });
    if (options.json) out.json({ examples }, true);
    else for (const example of examples) out.json(example, true);
    return 0;
  });

export function removeFeedback(
  out: Output,
  id: string | undefined,
  { skill, source, ...options }: Options & { source?: "admin" | "route" },
): Promise<number> {
  if ((id ?? skill ?? source) === undefined) throw new UsageError("Give a request's id, --skill or --source.");
  return withSession(options, async ({ skills }) => {
    const removed = await skills.feedback.remove({ id, skill, source });
    if (options.json) out.json({ removed }, true);
    else out.line(`Removed ${plural(removed, "request")}.`);
    return removed === 0 && id !== undefined ? 1 : 0;
  });
}
