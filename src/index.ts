export type { ChatRequest } from "./agent/chat.ts";
export type { ChatEvent, ChatResult } from "./agent/events.ts";
export type { RouteRequest, RouteResult } from "./agent/route.ts";
export type { CallEvent, CallOptions, Dispatcher, DispatcherOptions, SkillDefinition, SkillScope } from "./api.ts";
export { defineSkill } from "./api.ts";
export type { CallResult } from "./core/call-result.ts";
export { content } from "./core/content.ts";
export type { SkillContext } from "./core/context.ts";
export { SkillError } from "./core/errors.ts";
export type { HookCall, HookFunction } from "./core/hook.ts";
export type { Job } from "./core/job.ts";
export type { SkillInfo } from "./core/types.ts";
export { createServer, skillRoutes } from "./http/server.ts";
export { createDispatcher } from "./library.ts";

export { minimalEnv, runProcess } from "./util/run-process.ts";
