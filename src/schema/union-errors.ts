import type { ErrorObject } from "ajv";

const isUnder = (path: string, parent: string) => `${path}/`.startsWith(`${parent}/`);

/** If this error is about a discriminator, such as `"kind": { "const": "phone" }`, the schema path of its branch. */
function taggedBranchOf({ keyword, instancePath, schemaPath }: ErrorObject, union: ErrorObject): string | undefined {
  const isTag = ["const", "enum"].includes(keyword) && instancePath.replace(/\/[^/]*$/, "") === union.instancePath;
  return isTag ? /^(#\/.+)\/properties\/[^/]+\/\w+$/.exec(schemaPath)?.[1] : undefined;
}

/** Drops the errors of union branches that the value's discriminator rules out, provided that a branch remains. */
export function dropRuledOutBranches(errors: ErrorObject[], unions: ErrorObject[]): ErrorObject[] {
  let kept = errors;
  for (const union of unions) {
    const inside = kept.filter((error) => error !== union && isUnder(error.instancePath, union.instancePath));
    const holder = union.schemaPath.replace(/\/\w+$/, "");
    const branches = inside.flatMap((error) => taggedBranchOf(error, union) ?? []).filter((path) => path !== holder);
    const isRuledOut = ({ schemaPath }: ErrorObject) => branches.some((branch) => isUnder(schemaPath, branch));
    const isMoreSpecific = (error: ErrorObject) =>
      error.keyword !== "type" || error.instancePath !== union.instancePath;
    const isOneLeft = new Set(branches).size < (union.schema as unknown[]).length;
    if (!isOneLeft || !inside.some((error) => !isRuledOut(error) && isMoreSpecific(error))) continue;
    const dropped = new Set(inside.filter(isRuledOut));
    kept = kept.filter((error) => !dropped.has(error));
  }
  return kept;
}
