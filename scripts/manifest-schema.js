import { readFileSync } from "node:fs";
import { globSync } from "tinyglobby";

const read = (path) => JSON.parse(readFileSync(path, "utf8"));

function extend(schema, pattern) {
  for (const { properties, dependencies } of globSync(pattern).sort().map(read)) {
    Object.assign(schema.properties, properties);
    if (dependencies) schema.dependencies = { ...schema.dependencies, ...dependencies };
  }
}

/** Lets each kind of record have a `$comment` and `x-` keys. */
function allowNotes(schema) {
  const { properties, definitions } = schema;
  const records = [
    schema,
    definitions.skill,
    definitions.skill.properties.steps.items,
    definitions.override,
    ...["scopes", "connections"].map((field) => properties[field].additionalProperties),
    ...["include", "clients", "hooks", "webhooks", "triggers"].map((field) => properties[field].items),
  ];
  for (const record of records) record.patternProperties = { "^(x-|\\$comment$)": {} };
}

/** The manifest's JSON Schema, with the fields that each kind adds to a skill and each source to the manifest. */
export function manifestSchema() {
  const schema = read("src/manifest/schema.json");
  extend(schema.definitions.skill, "src/kinds/*/schema.json");
  extend(schema, "src/sources/*/schema.json");
  allowNotes(schema);
  return schema;
}
