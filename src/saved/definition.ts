import { EXIT_PLAN_MODE } from "../agent/plan-exit.ts";
import { READ_RESULT } from "../agent/truncated-results.ts";
import { SkillError } from "../core/call/errors.ts";
import { REQUEST_UPLOAD } from "../core/registry/tools.ts";
import type { SkillToSave } from "../core/values/types.ts";
import { parametersMistake } from "./parameters.ts";
import { syntaxMistake } from "./program.ts";

const MAX_DESCRIPTION_LENGTH = 1000;
const MAX_PARAMETERS_LENGTH = 4000;
const MAX_CODE_LENGTH = 20_000;

const NAME = /^[a-z][a-z0-9_]{0,63}$/;
/** The tools that chats and MCP add by themselves. The finder takes more underscores where a skill has its name. */
const HELPERS = new RegExp(
  `^(find_skills_*|call_skill|wait_for_job|${READ_RESULT}|${REQUEST_UPLOAD}|${EXIT_PLAN_MODE})$`,
);

const refusal = (message: string) => new SkillError(`${message} Nothing was saved.`);

function requireText(field: string, text: unknown, limit: number): void {
  if (typeof text !== "string" || !text.trim()) throw refusal(`"${field}" must be text that is not empty.`);
  if (text.length > limit) throw new SkillError(`"${field}" has ${text.length} characters, and the limit is ${limit}.`);
}

/** Throws unless this can be saved. A name that is taken gets one answer, whether or not the caller sees what has it. */
export async function requireSavable(
  { name, description, parameters, code }: SkillToSave,
  isTaken: (name: string) => boolean,
): Promise<void> {
  if (typeof name !== "string" || !NAME.test(name))
    throw refusal("A name is up to 64 lower-case letters, digits and underscores, and starts with a letter.");
  requireText("description", description, MAX_DESCRIPTION_LENGTH);
  requireText("code", code, MAX_CODE_LENGTH);
  if (parameters !== undefined) {
    requireText("parameters", JSON.stringify(parameters), MAX_PARAMETERS_LENGTH);
    const mistake = parametersMistake(parameters);
    if (mistake) throw refusal(`"parameters" cannot be used. ${mistake}`);
  }
  const mistake = await syntaxMistake(code);
  if (mistake) throw refusal(mistake);
  if (HELPERS.test(name) || isTaken(name)) throw new SkillError(`The name "${name}" is not available. Pick another.`);
}
