import { LOAD_TIMEOUT_MS } from "../../../core/registry/loadable.ts";
import { knownFormats } from "../../../schema/formats.ts";
import { type JsonSchema, propertiesOf, walkSchema } from "../../../schema/walk.ts";
import type { Settings } from "../../../settings/settings.ts";
import { within } from "../../../util/async.ts";
import { isObject, type JsonObject } from "../../../util/json.ts";
import { Interpreter, type PythonReply } from "./interpreter.ts";
import type { MarkedTool, SourceGuard } from "./marked-tool.ts";

/** What a function's hints and docstring say. */
export interface FunctionSchema {
  isPublic: boolean;
  description: string;
  parameters: JsonSchema;
  returns?: JsonSchema;
  /** A decorator wraps the function, and may add or remove arguments. */
  isDecorated: boolean;
  /** For each parameter that gets plain JSON in spite of its hint, the reason. */
  unconverted: string[];
  tool?: MarkedTool;
}

export type FunctionDescription = FunctionSchema | { isPublic: boolean; unusable: string; tool?: MarkedTool };

export interface ModuleDescription {
  /** By the name in an entry. */
  functions: Map<string, FunctionDescription>;
  /** It has an MCP server, with or without tools. */
  hasServer: boolean;
  /** What its servers and agents have that is no tool. */
  leftOut: { name: string; reason: string }[];
  guards: SourceGuard[];
}

/** JSON Schema's formats of these names demand a time zone, which Python's values need not have. */
const NAIVE_TIME_PATTERNS: Record<string, string> = {
  "date-time": "^\\d{4}-\\d{2}-\\d{2}[T ]\\d{2}:\\d{2}",
  time: "^\\d{2}:\\d{2}",
};

function tidy(schema: JsonSchema): JsonSchema {
  walkSchema(schema, (node) => {
    // A default that the service filled in would count as set, for pydantic's `exclude_unset`.
    for (const keyword of ["title", "default", "discriminator"]) delete node[keyword];
    const pattern = NAIVE_TIME_PATTERNS[`${node.format}`];
    if (pattern) node.pattern = pattern;
    if (pattern || !Object.hasOwn(knownFormats(), `${node.format}`)) delete node.format;
  });
  return schema;
}

function finish({
  notes,
  defaults,
  ...schema
}: FunctionSchema & { notes: JsonObject; defaults: JsonObject }): FunctionSchema {
  for (const [key, property] of propertiesOf(tidy(schema.parameters))) {
    if (!isObject(property)) continue;
    if (Object.hasOwn(notes, key)) property.description = notes[key] as string;
    if (Object.hasOwn(defaults, key)) property.default = defaults[key] as string;
  }
  if (schema.returns) tidy(schema.returns);
  return schema;
}

/** Imports a module in an interpreter of its own, and reads its functions. Throws if it does not load. */
export async function describeModule(file: string, root: string, settings: Settings): Promise<ModuleDescription> {
  const interpreter = new Interpreter(file, root, settings);
  const reading = interpreter.loaded.then((loaded) => (loaded.error ? loaded : interpreter.send('"describe":true')));
  const onTimeout = (): PythonReply => ({ error: `It was still loading after ${LOAD_TIMEOUT_MS / 1000} s.` });
  const { value, error, invalidResult } = await within(LOAD_TIMEOUT_MS, reading, onTimeout);
  await interpreter.stop();
  if (!value) throw new Error(error ?? invalidResult);
  const { functions, ...facts } = value as JsonObject;
  const described = Object.entries(functions as object);
  return {
    hasServer: false,
    leftOut: [],
    guards: [],
    ...facts,
    functions: new Map(described.map(([name, found]) => [name, found.unusable ? found : finish(found)])),
  };
}
