import { basename, dirname, join, resolve } from "node:path";
import { DEFAULT_MODEL_TEXT_LENGTH } from "../core/values/render.ts";
import type { Paths } from "../core/values/types.ts";
import { encryptionKeys, KEY_SETTING } from "./encryption-keys.ts";
import { embeddingEndpoint, modelEndpoint } from "./endpoints.ts";
import type { Env } from "./env.ts";
import { EnvFile } from "./env-file.ts";
import { filesLocation } from "./files-url.ts";
import { traceExporterIn } from "./trace-exporter.ts";
import { extraBody, flag, nameList, oneOf, postgresUrl, publicUrl, wholeNumber } from "./values.ts";

/** Where a manifest's paths start from. VS Code's own file belongs to the folder that is open. */
export const rootOf = (manifest: string): string =>
  basename(dirname(manifest)) === "registry" || /[\\/]\.vscode[\\/]mcp\.json$/.test(manifest)
    ? dirname(dirname(manifest))
    : dirname(manifest);

/** Each integer setting: its variable, its default and its minimum. */
export const NUMBERS = {
  port: ["PORT", 3000, 0],
  maxBodyBytes: ["SKILLS_MAX_BODY_BYTES", 4 * 1024 * 1024, 1024],
  maxFileMb: ["SKILLS_MAX_FILE_MB", 2048, 1],
  fileQuotaMb: ["SKILLS_FILE_QUOTA_MB", 10_240, 1],
  fileSeconds: ["SKILLS_FILE_SECONDS", 604_800, 1],
  fileLinkSeconds: ["SKILLS_FILE_LINK_SECONDS", 86_400, 1],
  shutdownMs: ["SKILLS_SHUTDOWN_MS", 30_000, 0],
  logFileBytes: ["SKILLS_LOG_FILE_BYTES", 20 * 1024 * 1024, 1024],
  maxInFlight: ["SKILLS_MAX_IN_FLIGHT", 2000, 1],
  maxJobs: ["SKILLS_MAX_JOBS", 10_000, 1],
  jobConcurrency: ["SKILLS_JOB_CONCURRENCY", 16, 0],
  jobTimeoutMs: ["SKILLS_JOB_TIMEOUT_MS", 3_600_000, 1],
  approvalSeconds: ["SKILLS_APPROVAL_SECONDS", 86_400, 1],
  replicaWaitSeconds: ["SKILLS_REPLICA_WAIT_SECONDS", 120, 1],
  retentionSeconds: ["SKILLS_RETENTION_SECONDS", 2_592_000, 1],
  workerHeapMb: ["SKILLS_WORKER_HEAP_MB", 512, 32],
  maxWorkers: ["SKILLS_MAX_WORKERS", 32, 1],
  pythonProcesses: ["SKILLS_PYTHON_PROCESSES", 8, 1],
  idleMs: ["SKILLS_IDLE_MS", 300_000, 100],
  modelTextLength: ["SKILLS_MODEL_TEXT_LENGTH", DEFAULT_MODEL_TEXT_LENGTH, 200],
  mcpResultBytes: ["SKILLS_MCP_RESULT_BYTES", 0, 0],
  mcpPageSize: ["SKILLS_MCP_PAGE_SIZE", 500, 1],
  maxTools: ["SKILLS_MAX_TOOLS", 20, 1],
  maxSteps: ["SKILLS_MAX_STEPS", 20, 1],
  chatTimeoutMs: ["SKILLS_CHAT_TIMEOUT_MS", 900_000, 1],
  historyLength: ["SKILLS_HISTORY_LENGTH", 120_000, 1000],
  llmTimeoutMs: ["LLM_TIMEOUT_MS", 120_000, 1],
} as const satisfies Record<string, [string, number, number]>;

/** Whether a variable is read only at start-up. API keys take effect on a reload. */
export const needsRestart = (name: string): boolean =>
  /^(PORT$|(HTTPS?|NO)_PROXY$|(SKILLS|LLM)_(?!\w*(KEY|_FILE)$)|OTEL_|(OPENAI|TAOTOKEN)_(BASE_URL|MODEL)$)/.test(name);

/** The environment of a process that runs skills' code, which has no use for the key. */
export const withoutEncryptionKey = (env: Env = process.env): Env => ({
  ...env,
  [KEY_SETTING]: undefined,
  [`${KEY_SETTING}_FILE`]: undefined,
});

const WATCH_MODES = { true: "events", false: "off", poll: "poll" } as const;

/** Lets a test shorten the interval of the jobs' upkeep, and await its rounds. No variable sets these. */
export interface UpkeepOptions {
  intervalMs?: number;
  onRound?: () => void;
}

export function readSettings(options: {
  registry?: string;
  env?: Env;
  watch?: boolean | "poll";
  allowAnonymous?: boolean;
  search?: boolean;
  stateFolder?: string;
  storeFolder?: string;
  upkeep?: UpkeepOptions;
}) {
  const { stateFolder, storeFolder = stateFolder } = options;
  const env: Env = options.env ? { ...options.env } : process.env;
  const named = options.registry || env.SKILLS_REGISTRY;
  const registry = resolve(named || "registry/skills.json");
  const root = rootOf(registry);
  const envFile = new EnvFile(join(root, ".env"), env);
  // The keys are read when they are used, since a reload may change them. This only refuses a bad one early.
  encryptionKeys(env[KEY_SETTING]);
  const workspace = stateFolder
    ? options.env?.SKILLS_WORKSPACE || join(stateFolder, "workspace")
    : env.SKILLS_WORKSPACE;
  const paths: Paths = Object.freeze({
    root,
    workspace: resolve(root, workspace || "workspace"),
    data: resolve(root, stateFolder ? join(stateFolder, "data") : env.SKILLS_DATA_DIR || ".data"),
  });
  const numbers = Object.fromEntries(Object.entries(NUMBERS).map(([key, spec]) => [key, wholeNumber(env, spec)]));
  const location = storeFolder ? undefined : filesLocation(env);
  return {
    ...(numbers as Record<keyof typeof NUMBERS, number>),
    env,
    envFile,
    registry,
    /** The same on every replica. */
    manifestName: basename(registry),
    registryIsDefault: !named,
    paths,
    python: env.SKILLS_PYTHON || undefined,
    databaseFile: join(storeFolder ?? paths.data, "state.db"),
    keyFile: join(storeFolder ?? paths.data, "encryption.key"),
    databaseUrl: storeFolder ? undefined : postgresUrl(env.SKILLS_DATABASE_URL),
    filesLocation: location,
    /** With a bucket, it has only what is being written or worked on. */
    filesFolder: location && "folder" in location ? location.folder : join(storeFolder ?? paths.data, "files"),
    upkeep: options.upkeep ?? {},
    host: env.SKILLS_HOST || "127.0.0.1",
    publicUrl: publicUrl(env.SKILLS_PUBLIC_URL),
    allowedHosts: nameList(env.SKILLS_ALLOWED_HOSTS),
    allowedOrigins: nameList(env.SKILLS_ALLOWED_ORIGINS).map((origin) => origin.replace(/\/$/, "")),
    allowAnonymous: options.allowAnonymous ?? flag(env, "SKILLS_ALLOW_ANONYMOUS"),
    watch:
      options.watch === undefined
        ? oneOf(env, "SKILLS_WATCH", ["events", "poll", "off"])
        : WATCH_MODES[`${options.watch}`],
    logLevel: oneOf(env, "SKILLS_LOG_LEVEL", ["info", "debug", "warn", "error"]),
    logFormat: oneOf(env, "SKILLS_LOG_FORMAT", ["text", "json"]),
    isReadyWhenLoaded: flag(env, "SKILLS_READY_WHEN_LOADED"),
    // OpenTelemetry's packages read the process's own environment, whatever we were given.
    traceExporter: traceExporterIn(process.env),
    mcpSearch: options.search ?? flag(env, "SKILLS_MCP_SEARCH"),
    learnsRoutes: flag(env, "SKILLS_LEARN_ROUTES"),
    systemPrompt: env.SKILLS_SYSTEM_PROMPT || undefined,
    llm: modelEndpoint(env),
    embedding: embeddingEndpoint(env),
    llmApi: oneOf(env, "LLM_API", ["chat", "responses"]),
    llmToolMode: oneOf(env, "LLM_TOOL_MODE", ["auto", "native", "json"]),
    llmImages: flag(env, "LLM_IMAGES"),
    llmTextCalls: flag(env, "LLM_TEXT_CALLS"),
    llmEchoesReasoning: oneOf(env, "LLM_ECHO_REASONING", ["true", "false"]) === "true",
    llmExtraBody: extraBody(env.LLM_EXTRA_BODY),
  };
}

export type Settings = ReturnType<typeof readSettings>;
