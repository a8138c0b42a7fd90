import type { JsonObject } from "../../util/json.ts";
import { isObject, listOf } from "../../util/json.ts";
import { SetupError } from "../../util/setup-error.ts";
import { didYouMean, messageOf, uniqueName } from "../../util/text.ts";
import { dereference } from "./document.ts";
import type { HttpRecord, MethodAndPath } from "./names.ts";
import { chosenName, earlierNames, snakeCase } from "./names.ts";
import { upgradeOperation } from "./swagger.ts";

export interface Operation extends MethodAndPath {
  item: JsonObject;
  spec: JsonObject;
  name: string;
}

const METHODS = ["get", "put", "post", "delete", "patch", "head", "options", "query", "trace"];

/** A document's operations, named. `skipped` gets the paths that cannot be read. */
export function operationsOf(document: JsonObject, earlier: HttpRecord[], skipped: string[]): Operation[] {
  const found = Object.entries(dereference(document, document.paths)).flatMap(([path, reference]) => {
    try {
      const item = path.startsWith("/") ? dereference(document, reference) : {};
      const specs = Object.entries(item).filter(([method]) => METHODS.includes(method));
      return [...specs, ...Object.entries(dereference(document, item.additionalOperations))].flatMap(
        ([method, spec]) => (isObject(spec) ? { method: method.toUpperCase(), path, item, spec } : []),
      );
    } catch (error) {
      skipped.push(`${path}: ${messageOf(error)}`);
      return [];
    }
  });
  const kept = earlierNames(found, earlier);
  // The name of an operation that has gone is not given to another, which would inherit its overrides and scopes.
  const taken = new Set(earlier.map(({ name }) => name));
  return found.map((each) => ({
    ...each,
    name: kept.get(each) ?? uniqueName(chosenName(each, `${each.spec.operationId ?? ""}`), taken),
  }));
}

/** Those that were asked for, or all. Throws for a tag or an id that the document lacks. */
export function chooseOperations(operations: Operation[], tags: string[] = [], ids: string[] = []): Operation[] {
  const idsOf = ({ spec, name }: Operation) => [name, `${spec.operationId}`, snakeCase(`${spec.operationId}`)];
  const tagsOf = ({ spec }: Operation) => listOf(spec.tags).map(String);
  for (const [kind, wanted, known] of [
    ["tag", tags, operations.flatMap(tagsOf)],
    ["operation", ids, operations.flatMap(idsOf)],
  ] as const) {
    const unknown = wanted.find((name) => !known.includes(name));
    if (unknown) throw new SetupError(`The document has no ${kind} "${unknown}".${didYouMean(unknown, known)}`);
  }
  if (tags.length + ids.length === 0) return operations;
  return operations.filter(
    (each) => tagsOf(each).some((tag) => tags.includes(tag)) || idsOf(each).some((id) => ids.includes(id)),
  );
}

/** The operation in OpenAPI 3's form, with its path's parameters among its own. */
export function normalizedSpec(document: JsonObject, { item, spec }: Operation): JsonObject {
  const declared = [...listOf(item.parameters), ...listOf(spec.parameters)].map((parameter) =>
    dereference(document, parameter),
  );
  const parameters = [
    ...new Map(declared.map((parameter) => [`${parameter.in} ${parameter.name}`, parameter])).values(),
  ];
  return document.swagger ? upgradeOperation(document, spec, parameters) : { ...spec, parameters };
}
