import { readFileSync } from "node:fs";
import { globSync } from "tinyglobby";

const read = (path) => JSON.parse(readFileSync(path, "utf8"));

function extend(schema, pattern) {
  for (const { properties, dependencies } of globSync(pattern).sort().map(read)) {
    Object.assign(schema.properties, properties);
    if (dependencies) schema.dependencies = { ...schema.dependencies, ...dependencies };
  }
}

/** The manifest's JSON Schema, with the fields that each kind adds to a skill and each source to the manifest. */
export function manifestSchema() {
  const schema = read("src/manifest/schema.json");
  extend(schema.definitions.skill, "src/kinds/*/schema.json");
  extend(schema, "src/sources/*/schema.json");
  return schema;
}
