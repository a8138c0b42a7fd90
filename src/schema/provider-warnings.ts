import { type Finding, warningAt } from "./finding.ts";
import { geminiSchema } from "./gemini.ts";
import { portableSchema } from "./portable.ts";
import { type JsonSchema, parameterNames } from "./walk.ts";

/** Where a provider would lose or refuse something of a skill. Pointers start at the skill. */
export function providerWarnings(name: string, description: string, parameters: JsonSchema): Finding[] {
  const warnings: Finding[] = [];
  const warn = (pointer: string, message: string) => warnings.push(warningAt(pointer, message));
  const { schema, losses } = portableSchema(parameters);
  const geminiLosses = new Set<string>();
  geminiSchema(schema, geminiLosses);
  for (const [who, lost] of [
    ["Models", losses],
    ["Gemini's models", geminiLosses],
  ] as const) {
    if (lost.size > 0)
      warn(
        "/parameters",
        `${who} are not shown ${[...lost].join(", ")}, though it is enforced. Say it in a description.`,
      );
  }
  const odd = [...parameterNames(parameters)].find((parameter) => !/^[\w.-]{1,64}$/.test(parameter));
  if (odd !== undefined)
    warn("/parameters", `Anthropic refuses the parameter name "${odd}". Use ASCII letters, digits, _, . and -.`);
  if (!/^[a-zA-Z_]/.test(name))
    warn("/name", "Gemini refuses a name that starts with a digit or -. Start it with a letter.");
  if (description.length > 1024)
    warn("/description", "Some OpenAI-compatible gateways refuse over 1,024 characters. Shorten it.");
  return warnings;
}
