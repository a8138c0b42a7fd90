const ENDINGS = [".ts", ".mts", ".js", ".mjs", ".cjs", ".tsx", ".jsx", "/index.ts", "/index.js", "/index.tsx"];

/** The files that TypeScript users mean by an import: with no extension, or `.js` for `.ts`. */
export const candidatesFor = (path: string): string[] => [
  path,
  path.replace(/\.([cm]?)js(x?)$/, ".$1ts$2"),
  path.replace(/\.js$/, ".tsx"),
  ...ENDINGS.map((ending) => path + ending),
];
