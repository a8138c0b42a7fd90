import { pathToFileURL } from "node:url";

/** Node never unloads a module, so a changed file is imported under a new URL. */
export const moduleUrl = (file: string, version: number): string =>
  pathToFileURL(file).href + (version > 0 ? `?v=${version}` : "");

export const isTypeScript = (file: string): boolean => /\.([cm]?ts|tsx)$/.test(file);

/** Installed JavaScript is left to Node. Everything else is compiled if need be, and followed for changes. */
export const isProjectFile = (file: string): boolean => !/[\\/]node_modules[\\/]/.test(file) || isTypeScript(file);

/** From the graph to the hooks: import this file at this version from now on. */
export interface VersionNotice {
  file: string;
  version: number;
  /** Where compiled code may be kept. */
  cacheFolder?: string;
}

/** From the hooks to the graph. `imported` is absent when nothing was found at any of the `sources`. */
export interface ImportReport {
  importer: string;
  imported?: string;
  sources: [path: string, signature: string][];
}

/** From the hooks to the graph: the URL of an ES module that is being loaded. */
export interface DisposeReport {
  mayExportDispose: string;
}
