import type { Call } from "../core/call.ts";
import type { ContextData, ContextRequests } from "../core/context.ts";
import type { Runner } from "../core/skill.ts";
import type { Log, SkillFields } from "../core/types.ts";
import type { Settings } from "../settings/settings.ts";
import type { Json, JsonObject } from "../util/json.ts";
import type { Sources } from "../util/sources.ts";

export interface HttpSpec {
  method?: string;
  url: string;
  query?: JsonObject;
  headers?: JsonObject;
  body?: Json;
  form?: JsonObject | string;
  result?: Json;
}

export interface CommandSpec {
  argv: (string | string[])[];
  stdin?: Json;
  cwd?: string;
  env?: JsonObject;
  output?: "text" | "json";
}

/** A record of the manifest. */
export interface SkillRecord extends SkillFields {
  entry?: string;
  http?: HttpSpec;
  command?: CommandSpec;
  steps?: { id: string; skill: string; args?: Json; if?: string | boolean }[];
  result?: Json;
  isolation?: "inline" | "worker";
}

export interface ManifestRunner extends Runner {
  /** The files that it has come to depend on. It is replaced when one of them changes. */
  sources?(): Sources | undefined;
}

/** The service's side of `ctx`. */
export type ContextServices = {
  [Method in keyof ContextRequests]: (
    call: Call,
    params: Parameters<ContextRequests[Method]>[0],
  ) => ReturnType<ContextRequests[Method]>;
};

/** What runners need from the service around them. */
export interface Host {
  settings: Settings;
  log: Log;
  services: ContextServices;
  callNested(parent: Call, name: string, args: unknown, signal?: AbortSignal): Promise<Json>;
  /** Call it when a runner has come to depend on more files. */
  sourcesGrew(): void;
}

export const contextData = ({ id, request, skill }: Call, { settings }: Host): ContextData => ({
  callId: id,
  caller: request.caller,
  config: skill.record.config,
  threadId: request.threadId,
  paths: settings.paths,
});
