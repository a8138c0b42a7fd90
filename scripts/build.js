import { chmodSync, cpSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import standalone from "ajv/dist/standalone/index.js";
import { build } from "esbuild";
import { licencesOf } from "./licences.js";
import { manifestSchema } from "./manifest-schema.js";
import { oneCommonChunk } from "./one-common-chunk.js";

mkdirSync("dist", { recursive: true });
// Declarations come from tsc, which a test run does not wait for.
for (const name of readdirSync("dist")) if (name !== "types") rmSync(`dist/${name}`, { recursive: true });

const ownCode = {
  outdir: "dist",
  bundle: true,
  packages: "external",
  format: "esm",
  platform: "node",
  target: "node20.19",
  sourcemap: process.argv.includes("--sourcemap"),
};
await build({
  ...ownCode,
  entryPoints: {
    index: "src/index.ts",
    cli: "src/cli/main.ts",
    testing: "src/testing.ts",
    langchain: "src/adapters/langchain.ts",
    "ai-sdk": "src/adapters/ai-sdk.ts",
  },
  splitting: true,
  plugins: [oneCommonChunk],
});
// Each of these has a process or a thread to itself, so it has nothing to share.
await build({
  ...ownCode,
  entryPoints: {
    worker: "src/kinds/entry/worker/worker-main.ts",
    "sqlite-main": "src/kinds/sql/sqlite/main.ts",
    "hooks-thread": "src/modules/hooks-thread.ts",
  },
});
const webConsole = await build({
  metafile: true,
  entryPoints: ["src/console/app.tsx", "src/console/app.css"],
  outdir: "dist/console",
  bundle: true,
  minify: true,
  format: "esm",
});
writeFileSync("dist/THIRD-PARTY.txt", licencesOf(webConsole));
cpSync("python", "dist/python", { recursive: true });
// Every service reads it at start, also where a project has put its own files in place of registry/.
cpSync("registry/planning.json", "dist/planning.json");
chmodSync("dist/cli.js", 0o755);

// Compiling these three at start-up would cost more than everything else that start-up does.
const options = { code: { source: true }, allErrors: true, verbose: true, strict: false, validateFormats: false };
const validators = {
  manifest: [new Ajv(options), (ajv) => ajv.compile(manifestSchema())],
  "draft-07": [new Ajv(options), (ajv) => ajv.getSchema("http://json-schema.org/draft-07/schema")],
  "2020-12": [new Ajv2020(options), (ajv) => ajv.getSchema("https://json-schema.org/draft/2020-12/schema")],
};
mkdirSync("dist/validators");
for (const [name, [ajv, compile]] of Object.entries(validators)) {
  writeFileSync(`dist/validators/${name}.cjs`, standalone(ajv, compile(ajv)));
}
