// Runs the JSON Schema Test Suite through our validator, and loads real tool definitions.
// Usage: node bench/schemas.js <folder with json-schema-test-suite/ and github-mcp-tools/>
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createDispatcher } from "skill-dispatcher";
import { importSource, scratchProject } from "./support.js";

const data = process.argv[2];
const readJson = (...path) => JSON.parse(readFileSync(join(data, ...path), "utf8"));
const { Validator } = await importSource("src/schema/validator.ts");

for (const [folder, $schema] of [
  ["draft7", "http://json-schema.org/draft-07/schema#"],
  ["draft2020-12", "https://json-schema.org/draft/2020-12/schema"],
]) {
  const failures = {};
  let total = 0;
  for (const file of readdirSync(join(data, "json-schema-test-suite", folder))) {
    for (const { schema, tests } of readJson("json-schema-test-suite", folder, file)) {
      for (const { data: value, valid } of tests) {
        total++;
        let passed = false;
        try {
          const root = typeof schema === "boolean" ? { allOf: [schema] } : schema;
          passed = !new Validator({ ...root, $schema }).errors(value) === valid;
        } catch {
          // A schema that does not compile fails all of its tests.
        }
        if (!passed) failures[file] = (failures[file] ?? 0) + 1;
      }
    }
  }
  console.log(`${folder}: ${total - Object.values(failures).reduce((a, b) => a + b, 0)} of ${total} pass`, failures);
}

const tools = readJson("github-mcp-tools", "tools.json");
const records = tools.map(({ name, description, inputSchema }) => ({
  name,
  description,
  parameters: inputSchema,
  entry: "run.mjs",
}));
const skills = await createDispatcher({
  registry: scratchProject(records, { "run.mjs": "export const run = () => 1" }).registry,
});
const problems = await skills.check();
const broken = new Set(problems.filter(({ severity }) => severity === "error").map(({ skill }) => skill));
console.log(
  `github-mcp-tools: ${tools.length - broken.size} of ${tools.length} load, with ${problems.length} warnings`,
);
await skills.close();
