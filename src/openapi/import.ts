import { schemaErrorsOf } from "../core/skill.ts";
import type { SkillFields } from "../core/types.ts";
import type { HttpSpec } from "../kinds/http/spec.ts";
import { defined, isObject, type JsonObject, listOf } from "../util/json.ts";
import { SetupError } from "../util/setup-error.ts";
import { clip, didYouMean, uniqueName } from "../util/text.ts";
import { follow, Unsupported } from "./document.ts";
import { snakeCase } from "./names.ts";
import { RequestBuilder, SECURITY_KINDS, securityKind } from "./request.ts";

export interface ImportOptions {
  baseUrl?: string;
  tag?: string[];
  operation?: string[];
  envPrefix?: string;
}

interface Operation {
  method: string;
  path: string;
  item: JsonObject;
  spec: JsonObject;
  name: string;
}

const METHODS = ["get", "put", "post", "delete", "patch", "head", "options", "trace"];

function operationsOf(document: JsonObject): Operation[] {
  const taken = new Set<string>();
  return Object.entries(follow(document, document.paths)).flatMap(([path, reference]) => {
    const item = follow(document, reference);
    return Object.entries(item).flatMap(([method, spec]) => {
      if (!METHODS.includes(method) || !isObject(spec) || !path.startsWith("/")) return [];
      const name = uniqueName(snakeCase(`${spec.operationId ?? ""}`) || snakeCase(`${method} ${path}`), taken);
      return { method: method.toUpperCase(), path, item, spec, name };
    });
  });
}

function baseUrlOf(document: JsonObject, { spec, item }: Operation, given?: string): string {
  const server = follow(document, [spec, item, document].flatMap(({ servers }) => listOf(servers))[0]);
  const variable = (_: string, name: string) => `${follow(document, follow(document, server.variables)[name]).default}`;
  const url = given ?? `${server.url}`.replace(/\{([^}]+)\}/g, variable);
  if (!/^(https?:\/\/|\{\{\s*env\.)/.test(url))
    throw new SetupError("There is no full server URL. Pass --base-url https://api.example.com.");
  return url.replace(/\/+$/, "");
}

function prefixFromTitle(document: JsonObject): string {
  const title = snakeCase(`${follow(document, document.info).title ?? ""}`).replace(/^\d/, "api_$&");
  return title.split("_").slice(0, 2).join("_") || "api";
}

/** The schemes of the first way to sign in that we can follow. None where signing in is optional. */
function securityOf(document: JsonObject, spec: JsonObject): [name: string, scheme: JsonObject][] {
  const schemes = follow(document, follow(document, document.components).securitySchemes);
  const ways = listOf(spec.security ?? document.security).map((requirement) =>
    Object.keys(requirement ?? {}).map((name): [string, JsonObject] => [name, follow(document, schemes[name])]),
  );
  if (ways.some((way) => way.length === 0)) return [];
  return ways.find((way) => way.every(([, scheme]) => SECURITY_KINDS.includes(securityKind(scheme)))) ?? ways[0] ?? [];
}

type HttpRecord = SkillFields & { http: HttpSpec };

function toSkill(document: JsonObject, operation: Operation, options: ImportOptions): HttpRecord {
  const { method, path, item, spec, name } = operation;
  if (method === "TRACE") throw new Unsupported("TRACE requests cannot be sent");
  const request = new RequestBuilder(document, path);
  const declared = [...listOf(item.parameters), ...listOf(spec.parameters)].map((parameter) =>
    follow(document, parameter),
  );
  const parameters = [
    ...new Map(declared.map((parameter) => [`${parameter.in} ${parameter.name}`, parameter])).values(),
  ];
  // Path parameters come first, so that they keep their names in a clash.
  for (const parameter of parameters.sort((a, b) => Number(b.in === "path") - Number(a.in === "path")))
    request.addParameter(parameter);
  if (spec.requestBody && ["GET", "HEAD"].includes(method))
    throw new Unsupported(`a ${method} request cannot have a body`);
  request.addBody(follow(document, spec.requestBody));

  const prefix = options.envPrefix ?? prefixFromTitle(document);
  for (const [name, scheme] of securityOf(document, spec)) request.addSecurity(scheme, name, prefix);

  const baseUrl = baseUrlOf(document, operation, options.baseUrl);
  const env = [...new Set([...(baseUrl.match(/(?<=\{\{\s*env\.)\w+/g) ?? []), ...request.env])];
  const texts = new Set([spec.summary, spec.description].map((text) => `${text ?? ""}`.trim()).filter(Boolean));
  const record: HttpRecord = defined({
    name,
    description: clip([...texts].join("\n"), 1024) || `${method} ${path}`,
    tags: listOf(spec.tags).length > 0 ? listOf(spec.tags).map(String) : undefined,
    readOnly: ["GET", "HEAD"].includes(method) || undefined,
    requires: env.length > 0 ? { env } : undefined,
    ...request.finish(method, baseUrl),
  });
  const [fault] = schemaErrorsOf(record);
  if (fault) throw new Unsupported(fault.message);
  return record;
}

/** A document's operations as `http` skills, and those that had to be skipped, each with the reason. */
export function importOperations(document: JsonObject, options: ImportOptions) {
  const { tag: tags = [], operation: ids = [] } = options;
  const operations = operationsOf(document);
  const idsOf = ({ spec, name }: Operation) => [name, `${spec.operationId}`];
  const tagsOf = ({ spec }: Operation) => listOf(spec.tags).map(String);
  for (const [kind, wanted, known] of [
    ["tag", tags, operations.flatMap(tagsOf)],
    ["operation", ids, operations.flatMap(idsOf)],
  ] as const) {
    const unknown = wanted.find((name) => !known.includes(name));
    if (unknown) throw new SetupError(`The document has no ${kind} "${unknown}".${didYouMean(unknown, known)}`);
  }
  const isWanted = (operation: Operation) =>
    tags.length + ids.length === 0 ||
    tagsOf(operation).some((tag) => tags.includes(tag)) ||
    idsOf(operation).some((id) => ids.includes(id));
  const skills: HttpRecord[] = [];
  const skipped: string[] = [];
  for (const operation of operations.filter(isWanted)) {
    try {
      skills.push(toSkill(document, operation, options));
    } catch (error) {
      if (!(error instanceof Unsupported)) throw error;
      skipped.push(`${operation.method} ${operation.path}: ${error.message}`);
    }
  }
  return { skills, skipped };
}
