import type { SkillContext, SkillInfo } from "skill-dispatcher";
import { clip, pageOf } from "../parts.ts";
import type { SkillTypesArgs } from "./types.generated.ts";

/** The JSON Schema keywords that a type is derived from. */
interface Schema {
  $ref?: string;
  type?: string | string[];
  description?: string;
  default?: unknown;
  format?: string;
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
  items?: Schema | Schema[];
  prefixItems?: Schema[];
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
}

const MAX_DEPTH = 8;
const MAX_REFERENCES = 50;
const MATCHES = 10;
const LISTED = 200;

const comment = (text: string) => (text ? `/** ${text.replaceAll("*/", "* /").replace(/\s+/g, " ")} */ ` : "");
const keyOf = (name: string) => (/^[\p{L}_$][\p{L}\p{N}_$]*$/u.test(name) ? name : JSON.stringify(name));

/** Writes a schema as a one-line type with its references inlined, which costs a model the fewest tokens. */
class TypeWriter {
  #references = 0;

  constructor(private readonly root: Schema) {}

  write(schema: Schema = this.root, depth = 0): string {
    const inner = (child: Schema) => this.write(child, depth + 1);
    if (typeof schema !== "object" || depth > MAX_DEPTH) return "unknown";
    if (schema.$ref) return ++this.#references > MAX_REFERENCES ? "unknown" : inner(this.#target(schema.$ref));
    const choices = "const" in schema ? [schema.const] : schema.enum;
    if (choices) return choices.map((choice) => JSON.stringify(choice)).join(" | ");
    const types = [schema.type ?? (schema.properties ? "object" : [])].flat();
    const unions = [
      types.map((type) => this.#ofType(type, schema, inner)),
      (schema.anyOf ?? schema.oneOf ?? []).map(inner),
    ];
    const parts = [...unions.map((members) => members.join(" | ")), ...(schema.allOf ?? []).map(inner)].filter(Boolean);
    return parts.length > 1 ? parts.map((part) => `(${part})`).join(" & ") : (parts[0] ?? "unknown");
  }

  #ofType(type: string, schema: Schema, inner: (child: Schema) => string): string {
    const { items = {}, prefixItems = items, properties = {}, required = [], additionalProperties: others } = schema;
    if (type === "integer") return /int64/.test(`${schema.format}`) ? "number | string" : "number";
    if (type === "array")
      return Array.isArray(prefixItems) ? `[${prefixItems.map(inner).join(", ")}]` : `Array<${inner(prefixItems)}>`;
    if (type !== "object") return type;
    const members = Object.entries(properties).map(([name, property]) => {
      const { description, format, default: fallback } = property;
      const notes = [
        description,
        format && `Format: ${format}.`,
        fallback !== undefined && `Default: ${JSON.stringify(fallback)}.`,
      ];
      return `${comment(clip(notes.filter(Boolean).join(" "), 300))}${keyOf(name)}${required.includes(name) ? "" : "?"}: ${inner(property)}`;
    });
    if (members.length > 0) return `{ ${members.join("; ")} }`;
    return others === false ? "{}" : `Record<string, ${typeof others === "object" ? inner(others) : "unknown"}>`;
  }

  #target(reference: string): Schema {
    const keys = reference.split("/").slice(1);
    const found = keys.reduce((node: unknown, key) => Object(node)[key.replaceAll("~1", "/")], this.root);
    return (reference.startsWith("#") && found) || {};
  }
}

function declarationOf({ name, description, parameters, returns, approval, examples = [] }: SkillInfo): string {
  const example = returns ? undefined : examples.find(({ result }) => result !== undefined)?.result;
  const notes = [
    clip(description, 1000),
    approval && "It may need approval, which ends the run.",
    example !== undefined && `A result: ${clip(JSON.stringify(example), 300)}`,
  ];
  const [args, result] = [parameters, returns].map((schema) => (schema ? new TypeWriter(schema).write() : "any"));
  return `  ${comment(notes.filter(Boolean).join(" "))}\n  ${keyOf(name)}(args${parameters.required ? "" : "?"}: ${args}): Promise<${result}>;\n`;
}

export async function skill_types({ query, names = [] }: SkillTypesArgs, ctx: SkillContext) {
  const named = await Promise.all(names.map((name) => ctx.skills.get(name)));
  const found = query || names.length === 0 ? await ctx.skills.list({ query, limit: query ? MATCHES : LISTED }) : [];
  const skills = [
    ...named.flatMap((skill) => skill ?? []),
    ...found.filter(({ name }) => !names.includes(name) && name !== "run_code"),
  ];
  const { items } = pageOf(skills.map(declarationOf), 0);
  const unknown = names.filter((_, index) => !named[index]);
  const rest = skills.slice(items.length).map(({ name }) => name);
  return [
    `declare const skills: {\n${items.join("")}};`,
    unknown.length > 0 &&
      `// There is no ${unknown.map((name) => JSON.stringify(clip(name, 64))).join(", ")}. Search with a query.`,
    rest.length > 0 && `// Ask for more by name, or search with a query: ${clip(rest.join(", "), 700)}`,
  ]
    .filter(Boolean)
    .join("\n");
}
