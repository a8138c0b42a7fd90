import type { ErrorObject } from "ajv";

const isUnder = (path: string, parent: string) => `${path}/`.startsWith(`${parent}/`);

/** The schema path of the branch whose tag, such as `"kind": { "const": "phone" }`, this error is about. */
function taggedBranchOf({ keyword, instancePath, schemaPath }: ErrorObject, union: ErrorObject): string | undefined {
  const isTag = ["const", "enum"].includes(keyword) && instancePath.replace(/\/[^/]*$/, "") === union.instancePath;
  return isTag ? /^(#\/.+)\/properties\/[^/]+\/\w+$/.exec(schemaPath)?.[1] : undefined;
}

/** Less the errors of those branches of a union that the value's own tag rules out, where it leaves one. */
export function ofMeantBranches(errors: ErrorObject[], unions: ErrorObject[]): ErrorObject[] {
  let kept = errors;
  for (const union of unions) {
    const inside = kept.filter((error) => error !== union && isUnder(error.instancePath, union.instancePath));
    const holder = union.schemaPath.replace(/\/\w+$/, "");
    const branches = inside.flatMap((error) => taggedBranchOf(error, union) ?? []).filter((path) => path !== holder);
    const isRuledOut = ({ schemaPath }: ErrorObject) => branches.some((branch) => isUnder(schemaPath, branch));
    const isFiner = (error: ErrorObject) => error.keyword !== "type" || error.instancePath !== union.instancePath;
    const isOneLeft = new Set(branches).size < (union.schema as unknown[]).length;
    if (!isOneLeft || !inside.some((error) => !isRuledOut(error) && isFiner(error))) continue;
    const dropped = new Set(inside.filter(isRuledOut));
    kept = kept.filter((error) => !dropped.has(error));
  }
  return kept;
}
