// Stands in for Prettier in the type compiler's bundle, with only its TypeScript parts.
import * as estree from "prettier/plugins/estree";
import * as typescript from "prettier/plugins/typescript";
import { format as formatWith } from "prettier/standalone";

export const format = (code, options) => formatWith(code, { ...options, plugins: [typescript, estree] });
