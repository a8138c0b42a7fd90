// A caller's schema is read on the main thread, where only validating has a time limit. So it may have no references, which
// can make a small schema huge, and none of the keywords that give a skill powers.

import { schemaErrorsOf } from "../core/registry/skill.ts";
import { compilePattern } from "../schema/pattern.ts";
import { withTimeLimit } from "../schema/time-limit.ts";
import { badDefaults, Validator } from "../schema/validator.ts";
import { type JsonSchema, walkSchema } from "../schema/walk.ts";
import { isObject, type Json } from "../util/json.ts";
import { clip, messageOf } from "../util/text.ts";

const MAX_CHOICES = 100;
const DEFAULTS_MS = 500;
const FORMATS = ["date", "date-time", "time", "uuid", "email", "uri"];
const KEYWORDS =
  `type title description examples default enum const format properties required additionalProperties items
  minItems maxItems minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf
  pattern uniqueItems anyOf oneOf $schema`.split(/\s+/);

const isScalar = (value: Json) => typeof value !== "object" || value === null;

function isLinear(pattern: string): boolean {
  try {
    return compilePattern(pattern).linear;
  } catch {
    return false;
  }
}

function mistakeIn(node: JsonSchema, pointer: string): string | undefined {
  const stray = Object.keys(node).find((keyword) => !KEYWORDS.includes(keyword));
  if (stray !== undefined)
    return `"${clip(stray, 40)}" is not allowed. Check that in the code, and use only: ${KEYWORDS.join(", ")}.`;
  if (node.format !== undefined && !FORMATS.includes(`${node.format}`))
    return `"format" must be one of ${FORMATS.join(", ")}.`;
  if (typeof node.pattern === "string" && !isLinear(node.pattern))
    return '"pattern" must be a regular expression with no lookaround or backreference.';
  const choices = Array.isArray(node.enum) ? node.enum : [];
  if (choices.length > MAX_CHOICES || ![...choices, node.const ?? null].every(isScalar))
    return `"enum" and "const" take up to ${MAX_CHOICES} values, and no lists or objects.`;
  // It would be copied into every item of a long list.
  if (node.default !== undefined && !/^(\/properties\/[^/]*)+$/.test(pointer))
    return '"default" is only for properties that are not inside a list or a map.';
  return undefined;
}

/** Why a schema cannot be a saved skill's, if it cannot. */
export function parametersMistake(parameters: JsonSchema): string | undefined {
  if (!isObject(parameters)) return "It must be a JSON Schema.";
  let mistake: string | undefined;
  walkSchema(parameters, (node, pointer) => {
    const found = mistakeIn(node, pointer);
    if (found) mistake ??= pointer ? `At ${pointer}: ${found}` : found;
  });
  mistake ??= schemaErrorsOf({ name: "", description: "", parameters })[0]?.message;
  if (mistake) return mistake;
  try {
    new Validator(parameters);
    const [pointer] = withTimeLimit(DEFAULTS_MS, () => badDefaults(parameters));
    return pointer && `At ${pointer}: the default does not meet its own schema.`;
  } catch (error) {
    return messageOf(error);
  }
}
