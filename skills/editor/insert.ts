import { SkillError } from "skill-dispatcher";
import type { FileContext } from "../files/workspace.ts";
import { editText } from "../files/write.ts";
import type { InsertInFileArgs } from "./types.generated.ts";

function inserted(original: string, after: number, text: string): string {
  const mark = original.startsWith("\ufeff") ? "\ufeff" : "";
  const lines = original.slice(mark.length).match(/[^\n]*\n|[^\n]+/g) ?? [];
  if (after > lines.length) throw new SkillError(`The file has ${lines.length} lines. Give a line from 0 to that.`);
  // New lines end as their neighbour does.
  const neighbour = lines.slice(0, Math.max(after, 1)).findLast((line) => line.endsWith("\n"));
  const ending = neighbour?.endsWith("\r\n") ? "\r\n" : "\n";
  const added = text.replace(/\r?\n$/, "").replace(/\r?\n/g, ending);
  const before = lines.slice(0, after).join("");
  const isAfterUnendedLine = after > 0 && !before.endsWith("\n");
  return mark + before + (isAfterUnendedLine ? ending + added : added + ending) + lines.slice(after).join("");
}

export const insert_in_file = ({ path, line, text }: InsertInFileArgs, ctx: FileContext) =>
  editText(path, ctx, (original) => ({ text: inserted(original, line, text) }));
