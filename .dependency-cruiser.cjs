// The features that each feature may import.
const features = {
  settings: [],
  telemetry: ["settings"],
  net: ["settings"],
  access: ["net", "templates", "settings"],
  llm: ["net", "settings"],
  store: ["net", "settings"],
  accounts: ["net", "store"],
  files: ["net", "store", "settings"],
  templates: ["settings"],
  modules: ["settings"],
  kinds: ["net", "modules", "templates", "settings"],
  sources: ["net", "kinds", "settings"],
  "skill-md": [],
  importers: ["net", "templates", "kinds", "settings"],
  manifest: ["triggers", "sources", "skill-md", "kinds", "modules", "access", "templates", "settings"],
  catalog: ["files", "manifest", "triggers", "sources", "kinds", "modules", "access", "templates", "settings"],
  jobs: ["net", "store", "access", "templates", "settings"],
  pipeline: ["files", "jobs", "store"],
  triggers: ["pipeline", "jobs", "store", "net", "templates", "settings"],
  search: ["llm", "store", "settings"],
  saved: ["agent", "pipeline", "store"],
  agent: ["files", "pipeline", "jobs", "search", "llm", "store", "settings"],
};

const anyOf = (names) => `^src/(${names.join("|")})`;
const folders = (names) => names.map((name) => `${name}/`);

// Each layer may import the ones after it, never the ones before.
const layers = [
  ["index.ts", "testing.ts", "cli/", "example-runner/", "http/", "mcp-server/", "adapters/"],
  ["service/"],
  folders(Object.keys(features)),
  ["core/"],
  ["schema/"],
  ["util/"],
].map(anyOf);

module.exports = {
  forbidden: [
    ...layers.slice(1).map((path, index) => ({
      name: "imports-point-one-way",
      severity: "error",
      from: { path },
      to: { path: layers.slice(0, index + 1) },
    })),
    ...Object.entries(features).map(([name, allowed]) => ({
      name: "features-keep-their-borders",
      severity: "error",
      from: { path: `^src/${name}/` },
      to: { path: layers[2], pathNot: anyOf(folders([name, ...allowed])) },
    })),
    {
      name: "every-file-has-a-layer",
      severity: "error",
      from: { path: "^src/", pathNot: [...layers, "^src/console/"] },
      to: {},
    },
    {
      name: "core-knows-no-io",
      severity: "error",
      from: { path: "^src/(core|schema)/" },
      to: { path: "^(node:)?(fs|net|http|child_process)|node_modules/(fastify|kysely|openai)/" },
    },
    {
      name: "only-llm-imports-openai",
      severity: "error",
      from: { path: "^src/", pathNot: "^src/llm/" },
      to: { path: "node_modules/openai/" },
    },
    {
      name: "console-uses-http-only",
      severity: "error",
      from: { path: "^src/console/" },
      to: {
        path: "^src/",
        pathNot:
          "^src/(console/|core/(call/job|values/file)\\.ts|schema/walk|util/(issuer-metadata|json|large-integers|visible))",
        dependencyTypesNot: ["type-only"],
      },
    },
    {
      name: "no-cycles",
      severity: "error",
      from: { path: "^src/" },
      to: { circular: true },
    },
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node", "default"] },
  },
};
