// Each layer may import the ones after it, never the ones before.
const layers = [
  ["index.ts", "cli/", "http/", "mcp/", "adapters/"],
  ["dispatcher.ts", "library.ts", "api.ts", "context-services.ts"],
  ["manifest/", "runners/", "search/", "llm/", "agent/", "state/", "log/", "access/", "openapi/", "settings/"],
  ["core/"],
  ["schema/"],
  ["util/"],
].map((names) => `^src/(${names.join("|")})`);

module.exports = {
  forbidden: [
    ...layers.slice(1).map((path, index) => ({
      name: "imports-point-one-way",
      severity: "error",
      from: { path },
      to: { path: layers.slice(0, index + 1) },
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
        pathNot: "^src/(console/|util/json|util/large-integers)",
        dependencyTypesNot: ["type-only"],
      },
    },
    {
      name: "no-cycles",
      severity: "error",
      from: { path: "^src/" },
      to: { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } },
    },
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node", "default"] },
  },
};
