// A command's arguments. A caller's value can neither choose the program nor be read as an option.

import { SkillError } from "../../core/call/errors.ts";
import { isNullish } from "../../templates/absence.ts";
import { type Inputs, Placeholder } from "../../templates/placeholder.ts";
import { asText, joinValues, placeholdersIn, type Template, valuesOf } from "../../templates/template.ts";
import type { TemplateCompiler } from "../../templates/template-compiler.ts";
import type { Json } from "../../util/json.ts";

/** An inner list, or a text such as "--limit={{args.limit}}". */
const isOption = (item: string | string[]) => Array.isArray(item) || item.startsWith("-");

/** The arguments that one template gives: several for an array, and undefined if it is left out. */
async function expand(
  template: Template,
  inputs: Inputs,
  { inOption, optionsEnded }: { inOption: boolean; optionsEnded: boolean },
): Promise<string[] | undefined> {
  const values = await valuesOf(template, inputs);
  const sent = values.filter((_, index) => template[index] instanceof Placeholder && !template[index].isSetByOperator);
  if (inOption && sent.length > 0 && sent.every(isNullish)) return undefined;
  const joined = joinValues(template, values);
  if (isNullish(joined)) return undefined;
  const texts = (Array.isArray(joined) ? joined : [joined]).map(asText);
  const leadIndex = values.findIndex((value) => value !== "");
  const lead = template[leadIndex];
  for (const text of texts) {
    if (text.includes("\0")) throw new SkillError("An argument cannot hold a NUL character.");
    if (optionsEnded || !text.startsWith("-") || !(lead instanceof Placeholder) || lead.isSetByOperator) continue;
    // As in {{args.all ? '--all'}}, where the author wrote the option and the caller only chooses it.
    if (lead.analysis.literals.has(values.length === 1 ? text : asText(values[leadIndex] as Json))) continue;
    throw new SkillError(
      `The value of ${lead.source.trim()} cannot begin with "-", since the program would read it as an option.`,
    );
  }
  return texts;
}

export function argvTemplate(argv: (string | string[])[], templates: TemplateCompiler) {
  const groups = argv.map((item, index) => [item].flat().map((text) => templates.text(text, `/command/argv/${index}`)));
  for (const [index, [template = []]] of groups.entries())
    if (template.length > 1 && !isOption(argv[index] as string))
      templates.requireValues(placeholdersIn(template), `/command/argv/${index}`);
  if (groups[0]?.flat().some((part) => part instanceof Placeholder && !part.isSetByOperator)) {
    templates.error("/command/argv/0", "A caller must not choose the program. Write its name, or take it from env.");
  }
  return async (inputs: Inputs) => {
    let rendered: string[] = [];
    let optionsEnded = false;
    for (const [index, group] of groups.entries()) {
      const inOption = isOption(argv[index] as string);
      const parts: (string[] | undefined)[] = [];
      let ended: boolean = optionsEnded;
      for (const template of group) {
        parts.push(await expand(template, inputs, { inOption, optionsEnded: ended }));
        ended ||= template.length === 1 && template[0] === "--";
      }
      // If a value is absent its flag is dropped too, or the flag would consume the next argument.
      if (parts.some((part) => !part?.length)) continue;
      rendered = rendered.concat(parts.flat() as string[]);
      optionsEnded = ended;
    }
    return rendered;
  };
}
