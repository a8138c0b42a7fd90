import { relative, resolve } from "node:path";

/**
 * esbuild makes a chunk for each set of entry points that share a module, and Node takes about a millisecond to load each.
 * With this, every part that is loaded on demand also imports the whole library, which then stays in one piece.
 */
export const oneCommonChunk = {
  name: "one-common-chunk",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^\./ }, ({ kind, resolveDir, path }) =>
      kind === "dynamic-import"
        ? { namespace: "on-demand", path: relative(".", resolve(resolveDir, path)) }
        : undefined,
    );
    onLoad({ filter: /./, namespace: "on-demand" }, ({ path }) => ({
      contents: `import "./src/index.ts"; export * from ${JSON.stringify(`./${path}`)};`,
      resolveDir: ".",
    }));
  },
};
