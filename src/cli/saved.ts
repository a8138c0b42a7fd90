import type { SavedSkill } from "../core/values/types.ts";
import { clip } from "../util/text.ts";
import { visible } from "../util/visible.ts";
import { type Output, printErr } from "./output.ts";
import { type CommonOptions, withSession } from "./session.ts";

const lineOf = ({ id, caller, name, description }: SavedSkill) =>
  visible(`${id}  ${caller}  ${name}  ${clip(description, 100)}`.replace(/[\r\n]/g, " "));

export const listSaved = (out: Output, { of, ...options }: CommonOptions & { of?: string }) =>
  withSession(options, async ({ skills: { saved } }) => {
    const skills: SavedSkill[] = [];
    let cursor: string | undefined;
    do {
      const page = await saved.list({ of, cursor });
      if (options.json) skills.push(...page.skills);
      else for (const skill of page.skills) out.line(lineOf(skill));
      cursor = page.nextCursor;
    } while (cursor);
    if (options.json) out.json({ skills }, true);
    return 0;
  });

export const deleteSaved = (id: string, options: CommonOptions) =>
  withSession(options, async ({ skills }) => {
    await skills.saved.delete(id);
    printErr("Deleted.");
    return 0;
  });
