// Writes what is derived: the manifest's JSON Schema, the shipped handlers' types, and the catalog page.
// With --check it writes nothing, and fails if any of it is stale.
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { manifestSchema } from "./manifest-schema.js";

const PACKS = [
  "files",
  "shell",
  "terminal",
  "agent",
  "code",
  "saved",
  "web",
  "planning",
  "threads",
  "subagents",
  "lsp",
  "catalog",
  "editor",
  "attachments",
  "pwsh",
];
const check = process.argv.includes("--check");

for (const name of ["skills", ...PACKS]) {
  const out = name === "skills" ? [] : ["--out", `skills/${name}/types.generated.ts`];
  const args = [
    "dist/cli.js",
    "types",
    "--registry",
    `registry/${name}.json`,
    "--no-calls",
    ...out,
    ...(check ? ["--check"] : []),
  ];
  if (spawnSync(process.execPath, args, { stdio: "inherit" }).status !== 0) process.exitCode = 1;
}

function row({ name, description, parameters: { properties = {}, required = [] } = {}, readOnly }) {
  const signature = Object.keys(properties).map((key) => (required.includes(key) ? key : `${key}?`));
  return `| \`${name}(${signature.join(", ")})\` | ${readOnly ? "yes" : ""} | ${description.replaceAll("|", "\\|")} |\n`;
}

function section(name) {
  const { skills } = JSON.parse(readFileSync(`registry/${name}.json`, "utf8"));
  const heading = name === "skills" ? "The starter skills" : `\`skill-dispatcher/registry/${name}.json\``;
  return `\n## ${heading}\n\n| Skill | Read-only | What a model is told |\n|---|---|---|\n${[...new Set(skills.map(row))].join("")}`;
}

const page = `# Catalog\n\nGenerated from the manifests by \`npm run generate\`. [Packs](../guides/packs.md) says how to use them.\n${["skills", ...PACKS].map(section).join("")}`;
const files = {
  "docs/reference/catalog.md": page,
  "registry/skills.schema.json": `${JSON.stringify(manifestSchema(), null, 2)}\n`,
};
for (const [path, text] of Object.entries(files)) {
  if (!check) writeFileSync(path, text);
  else if (readFileSync(path, "utf8") !== text) {
    console.error(`${path} is stale. Run "npm run generate".`);
    process.exitCode = 1;
  }
}
