// Where a schema has secrets. It goes by place, since one name may be a secret in one object and not in another.

import { branchesOf, resolveRef, schemasUnder, walkSchema } from "../../schema/walk.ts";
import { isObject, type Json, type JsonObject, valueAt } from "../../util/json.ts";
import { type FormValue, isFormObject, mapParts, RawInput, readValue, writeValue } from "./form-value.ts";

const isMarked = ({ writeOnly, format }: JsonObject) => writeOnly === true || format === "password";

export const isSecretSchema = (root: JsonObject, schema: Json | undefined): boolean =>
  [...branchesOf(root, schema)].some(isMarked);

/** Whether a value of this schema may have a secret part, at any depth. */
export function holdsSecret(root: JsonObject, schema: Json | undefined, seen = new Set<Json>()): boolean {
  if (!isObject(schema) || seen.has(schema)) return false;
  seen.add(schema);
  let found = false;
  walkSchema(schema, (part) => {
    found ||= isMarked(part) || holdsSecret(root, resolveRef(root, part.$ref), seen);
  });
  return found;
}

/** Without the branches whose constant says that the value is another branch's. A mistyped one rules out none. */
function matching(branches: JsonObject[], value: FormValue): JsonObject[] {
  const sent = isFormObject(value) ? Object.entries(value) : [];
  return sent.reduce((left, [name, part]) => {
    const constantIn = (branch: JsonObject) => valueAt(branch, ["properties", name, "const"]);
    const fits = (branch: JsonObject) => JSON.stringify(constantIn(branch)) === writeValue(part);
    return left.some(fits) ? left.filter((branch) => constantIn(branch) === undefined || fits(branch)) : left;
  }, branches);
}

/** A copy with each secret or `x-sensitive` value replaced. Where `replace` gives undefined, it is left out. */
export function withoutSecrets(
  root: JsonObject,
  whole: FormValue,
  replace: (name: string) => FormValue | undefined,
): FormValue {
  function visit(given: FormValue, schemas: JsonObject[]): FormValue {
    const value = given instanceof RawInput && given.as === "json" ? (readValue(given.text) ?? given) : given;
    const branches = matching(schemas, value);
    return mapParts(value, (name, part) => {
      const under = schemasUnder(root, branches, name);
      const isSecret = under.some((schema) => isMarked(schema) || schema["x-sensitive"] === true);
      return isSecret ? replace(Array.isArray(value) ? "secret" : name) : visit(part, under);
    });
  }
  return visit(whole, [...branchesOf(root, root)]);
}
