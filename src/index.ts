export type { ChatRequest } from "./agent/chat.ts";
export type { ChatEvent, ChatResult } from "./agent/events.ts";
export type { RouteRequest, RouteResult } from "./agent/route.ts";
export type { CallResult } from "./core/call/call-result.ts";
export type { SkillContext } from "./core/call/context.ts";
export { SkillError } from "./core/call/errors.ts";
export type { HookCall, HookFunction } from "./core/call/hook.ts";
export type { Job, PastDecision } from "./core/call/job.ts";
export type { Skills } from "./core/call/typed-calls.ts";
export { content } from "./core/values/content.ts";
export type { FileInfo, FileReference } from "./core/values/file.ts";
export type { SavedSkill, SkillInfo } from "./core/values/types.ts";
export { createServer, skillRoutes } from "./http/server.ts";
export type {
  CallEvent,
  CallOptions,
  Dispatcher,
  DispatcherOptions,
  SkillDefinition,
  SkillScope,
} from "./service/api.ts";
export { defineSkill } from "./service/api.ts";
export { createDispatcher } from "./service/library.ts";
export type { Json } from "./util/json.ts";

export { minimalEnv, runProcess } from "./util/run-process.ts";
