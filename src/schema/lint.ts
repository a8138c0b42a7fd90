import { pointerTo } from "../util/json.ts";
import { didYouMean } from "../util/text.ts";
import { dialectOf, precompiledErrors } from "./ajv.ts";
import { errorAt, type Finding, warningAt } from "./finding.ts";
import { isUnknownFormat, knownFormats } from "./formats.ts";
import { compilePattern } from "./pattern.ts";
import { badDefaults } from "./validator.ts";
import { describeErrors } from "./violations.ts";
import { danglingRefs, type JsonSchema, walkSchema } from "./walk.ts";

const BOTH = `$schema $id $ref $comment $defs definitions title description default examples deprecated readOnly writeOnly
  type enum const multipleOf maximum exclusiveMaximum minimum exclusiveMinimum maxLength minLength pattern format items
  maxItems minItems uniqueItems contains maxProperties minProperties required properties patternProperties dependencies
  additionalProperties propertyNames if then else allOf anyOf oneOf not contentEncoding contentMediaType nullable
  example discriminator`;
const KEYWORDS = {
  "draft-07": `${BOTH} additionalItems`.split(/\s+/),
  "2020-12": `${BOTH} $anchor $dynamicRef $dynamicAnchor $vocabulary prefixItems unevaluatedItems unevaluatedProperties
    maxContains minContains dependentRequired dependentSchemas contentSchema`.split(/\s+/),
};

/** What makes a schema unusable, as far as can be told without compiling it. */
export function schemaErrors(schema: JsonSchema): Finding[] {
  const dialect = dialectOf(schema);
  if (!dialect)
    return [errorAt("/$schema", "Unknown JSON Schema dialect. Use 2020-12 or draft-07, or remove $schema.")];
  if (schema.$async) return [errorAt("/$async", "An asynchronous schema cannot guard a call. Remove $async.")];
  const violations = describeErrors(precompiledErrors(dialect, schema));
  if (violations.length === 0) return refErrors(schema);
  return violations.map(({ path, message }) => {
    const isTuple = path.endsWith("/items") && message.includes("got an array");
    const remedy = isTuple ? 'Use "prefixItems", or declare draft-07 in "$schema".' : "Correct the keyword's value.";
    return errorAt(path, `Bad schema: ${path} ${message}. ${remedy}`);
  });
}

function refErrors(schema: JsonSchema): Finding[] {
  const text = JSON.stringify(schema);
  // Under an inner `$id`, a pointer starts somewhere else. Compiling finds those.
  if (!text.includes('"$ref":"#/') || text.includes('"$id":')) return [];
  return danglingRefs(schema).map(({ $ref, pointer }) =>
    errorAt(`${pointer}/$ref`, `Bad schema: "${$ref}" leads nowhere. Correct it, or add the definition.`),
  );
}

function patternFindings(source: string, pointer: string): Finding[] {
  try {
    if (compilePattern(source).linear) return [];
    const message = "This pattern needs the backtracking engine, so a value that takes too long to check is refused.";
    return [warningAt(pointer, `${message} Avoid lookaround, backreferences and counts over 1000.`)];
  } catch {
    return [errorAt(pointer, "Bad schema: this is not a regular expression. Correct the pattern.")];
  }
}

/** What a schema says that validation will not do as its author expects. */
export function lintSchema(schema: JsonSchema): Finding[] {
  const dialect = dialectOf(schema) ?? "2020-12";
  const findings: Finding[] = [];
  walkSchema(schema, (node, pointer) => {
    for (const keyword of Object.keys(node)) {
      if (keyword.startsWith("x-") || KEYWORDS[dialect].includes(keyword)) continue;
      const remedy = didYouMean(keyword, KEYWORDS[dialect]) || ' Remove it, or start its name with "x-".';
      findings.push(
        warningAt(pointerTo(pointer, keyword), `"${keyword}" is no ${dialect} keyword and is ignored.${remedy}`),
      );
    }
    if (typeof node.format === "string" && isUnknownFormat(node.format)) {
      const remedy = didYouMean(node.format, Object.keys(knownFormats())) || ' Add a "pattern" to enforce it.';
      findings.push(warningAt(`${pointer}/format`, `The format "${node.format}" is unknown and not checked.${remedy}`));
    }
    if (typeof node.pattern === "string") findings.push(...patternFindings(node.pattern, `${pointer}/pattern`));
    for (const source of Object.keys(node.patternProperties ?? {})) {
      findings.push(...patternFindings(source, pointerTo(`${pointer}/patternProperties`, source)));
    }
  });
  return findings;
}

export const lintDefaults = (schema: JsonSchema): Finding[] =>
  badDefaults(schema).map((pointer) =>
    warningAt(`${pointer}/default`, "This default fails its own schema and is not filled in. Correct or remove it."),
  );
