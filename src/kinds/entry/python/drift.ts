import { parametersOf } from "../../../core/registry/skill.ts";
import type { SkillFields } from "../../../core/values/types.ts";
import { errorAt, type Finding, warningAt } from "../../../schema/finding.ts";
import { branchesOf, type JsonSchema, propertiesOf, typesOf } from "../../../schema/walk.ts";
import { type Json, listOf } from "../../../util/json.ts";
import type { FunctionDescription, FunctionSchema } from "./describe-module.ts";

const REMEDY =
  'Correct the record or the function. If it was imported, run "skill-dispatcher import python" again with --force.';
const LIMITS = "minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems".split(" ");

/** What a schema says of one value, however it is spread over references and unions. */
class SchemaView {
  readonly branches: JsonSchema[];

  constructor(
    private readonly root: JsonSchema,
    nodes: (Json | undefined)[] = [root],
  ) {
    this.branches = nodes.flatMap((node) => [...branchesOf(root, node)]);
  }

  get types(): Json[] {
    return [...new Set(this.branches.flatMap(typesOf))];
  }

  get choices(): Json[] {
    return this.branches.flatMap((branch) => ("const" in branch ? [branch.const as Json] : listOf(branch.enum)));
  }

  get keys(): string[] {
    return [...new Set(this.branches.flatMap(propertiesOf).map(([key]) => key))];
  }

  get isOpen(): boolean {
    return this.branches.some(({ additionalProperties }) => additionalProperties);
  }

  requires(key: string): boolean {
    return this.branches.some(({ required }) => listOf(required).includes(key));
  }

  valueOf(keyword: string): string | undefined {
    return JSON.stringify(this.branches.find((branch) => keyword in branch)?.[keyword]);
  }

  under(keyword: "items" | "additionalProperties"): SchemaView {
    const nodes = this.branches.map((branch) => branch[keyword]);
    return new SchemaView(this.root, nodes);
  }

  property(key: string): SchemaView {
    const nodes = this.branches.flatMap(propertiesOf).flatMap(([name, node]) => (name === key ? [node] : []));
    return new SchemaView(this.root, nodes);
  }
}

/** `fails` is set if the difference can make a call fail. */
interface Difference {
  text: string;
  fails?: true;
}

const listed = (values: Json[]) => values.map((value) => JSON.stringify(value)).join(" or ");

/** The types and enum values that the producer may send and the consumer does not accept. */
function rejectedBy(producer: SchemaView, consumer: SchemaView): Json[] {
  const { types, choices } = consumer;
  const isAccepted = (type: Json) => types.includes(type) || (type === "integer" && types.includes("number"));
  return [
    ...(types.length > 0 ? producer.types.filter((type) => !isAccepted(type)) : []),
    ...(choices.length > 0 ? producer.choices.filter((choice) => choice !== null && !choices.includes(choice)) : []),
  ];
}

function* argumentDifferences(record: SchemaView, hint: SchemaView, path: string): Iterable<Difference> {
  const refused = rejectedBy(record, hint);
  if (refused.length > 0) yield { text: `the function does not take ${listed(refused)} at ${path}`, fails: true };
  const added = record.choices.length > 0 ? rejectedBy(hint, record) : [];
  if (added.length > 0) yield { text: `the function also takes ${listed(added)} at ${path}` };
  for (const keyword of ["default", ...LIMITS]) {
    const [recorded, hinted] = [record.valueOf(keyword), hint.valueOf(keyword)];
    if (hinted && recorded && recorded !== hinted)
      yield { text: `the function's ${keyword} for ${path} is ${hinted}, and the record's is ${recorded}` };
  }
  // A record need not spell out an inner object.
  if (path && record.keys.length === 0) return;
  for (const key of hint.keys) {
    const isGiven = record.requires(key) || record.property(key).valueOf("default");
    if (hint.requires(key) && !isGiven) yield { text: `the function needs ${path}/${key}`, fails: true };
    else if (!record.keys.includes(key)) yield { text: `the function also takes ${path}/${key}` };
  }
  if (hint.isOpen || (path && hint.keys.length === 0)) return;
  for (const key of record.keys.filter((name) => !hint.keys.includes(name)))
    yield { text: `the function does not take ${path}/${key}`, fails: true };
}

function* resultDifferences(record: SchemaView, hint: SchemaView, path: string): Iterable<Difference> {
  const refused = rejectedBy(hint, record);
  if (refused.length > 0) yield { text: `the function may give ${listed(refused)} at ${path || "/"}`, fails: true };
  if (hint.keys.length === 0 || record.keys.length === 0) return;
  for (const key of record.keys.filter((name) => record.requires(name) && !hint.keys.includes(name)))
    yield { text: `the function does not give ${path}/${key}`, fails: true };
  for (const key of hint.keys.filter((name) => !record.keys.includes(name)))
    yield { text: `the function also gives ${path}/${key}` };
}

/** Compares each path that both schemas describe. `ancestors` stops the recursion on a recursive type. */
function* differences(
  compare: typeof argumentDifferences,
  record: SchemaView,
  hint: SchemaView,
  path = "",
  ancestors: JsonSchema[] = [],
): Iterable<Difference> {
  const isRepeated = record.branches.some((branch) => ancestors.includes(branch));
  if (record.branches.length === 0 || hint.branches.length === 0 || isRepeated) return;
  yield* compare(record, hint, path);
  const seen = [...ancestors, ...record.branches];
  for (const key of hint.keys)
    yield* differences(compare, record.property(key), hint.property(key), `${path}/${key}`, seen);
  for (const keyword of ["items", "additionalProperties"] as const)
    yield* differences(compare, record.under(keyword), hint.under(keyword), `${path}/*`, seen);
}

function drift(record: SkillFields, { parameters, returns = {}, isDecorated }: FunctionSchema): Finding[] {
  const sides = [
    ["/parameters", differences(argumentDifferences, new SchemaView(parametersOf(record)), new SchemaView(parameters))],
    ["/returns", differences(resultDifferences, new SchemaView(record.returns ?? {}), new SchemaView(returns))],
  ] as const;
  // A decorator may make up the difference.
  const failureAt = isDecorated ? warningAt : errorAt;
  return sides.flatMap(([pointer, found]) =>
    [...found].map(({ text, fails }) =>
      (fails ? failureAt : warningAt)(pointer, `This record has drifted from its function: ${text}. ${REMEDY}`),
    ),
  );
}

/** Where a record and its Python function disagree. */
export function driftFindings(record: SkillFields, described?: FunctionDescription): Finding[] {
  if (!described) return [];
  if ("unusable" in described)
    return [warningAt("/entry", `This function cannot be compared with its record: ${described.unusable}.`)];
  const unconverted = described.unconverted.map((reason) =>
    warningAt("/entry", `An argument arrives as plain JSON, since ${reason}. Correct or remove that hint.`),
  );
  return [...unconverted, ...drift(record, described)];
}
