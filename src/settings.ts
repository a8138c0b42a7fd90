import { readFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { DEFAULT_MODEL_TEXT_LENGTH } from "./core/render.ts";
import type { Paths } from "./core/types.ts";
import { isObject, type JsonObject, parseJson } from "./util/json.ts";
import { require } from "./util/package.ts";
import { isFile } from "./util/sources.ts";
import { decodeUtf8 } from "./util/text.ts";

export type Env = Record<string, string | undefined>;

/** Something that the operator has to put right. Its message says what. */
export class SetupError extends Error {}

/** Where a manifest's paths start from. */
export const rootOf = (manifest: string): string =>
  basename(dirname(manifest)) === "registry" ? dirname(dirname(manifest)) : dirname(manifest);

/** Each whole-number setting: its variable, its default and its least value. */
export const NUMBERS = {
  port: ["PORT", 3000, 0],
  maxBodyBytes: ["SKILLS_MAX_BODY_BYTES", 4 * 1024 * 1024, 1024],
  shutdownMs: ["SKILLS_SHUTDOWN_MS", 30_000, 0],
  logFileBytes: ["SKILLS_LOG_FILE_BYTES", 20 * 1024 * 1024, 1024],
  maxInFlight: ["SKILLS_MAX_IN_FLIGHT", 2000, 1],
  maxJobs: ["SKILLS_MAX_JOBS", 10_000, 1],
  jobConcurrency: ["SKILLS_JOB_CONCURRENCY", 16, 0],
  jobTimeoutMs: ["SKILLS_JOB_TIMEOUT_MS", 3_600_000, 1],
  approvalSeconds: ["SKILLS_APPROVAL_SECONDS", 86_400, 1],
  retentionSeconds: ["SKILLS_RETENTION_SECONDS", 2_592_000, 1],
  workerHeapMb: ["SKILLS_WORKER_HEAP_MB", 512, 32],
  pythonProcesses: ["SKILLS_PYTHON_PROCESSES", 8, 1],
  idleMs: ["SKILLS_IDLE_MS", 300_000, 100],
  modelTextLength: ["SKILLS_MODEL_TEXT_LENGTH", DEFAULT_MODEL_TEXT_LENGTH, 200],
  maxTools: ["SKILLS_MAX_TOOLS", 20, 1],
  maxSteps: ["SKILLS_MAX_STEPS", 20, 1],
  chatTimeoutMs: ["SKILLS_CHAT_TIMEOUT_MS", 900_000, 1],
  historyLength: ["SKILLS_HISTORY_LENGTH", 120_000, 1000],
  llmTimeoutMs: ["LLM_TIMEOUT_MS", 120_000, 1],
} as const satisfies Record<string, [string, number, number]>;

export interface Endpoint {
  /** The variable that holds each part, for messages. */
  names: { url: string; key: string; model: string };
  url?: string;
  key?: string;
  model?: string;
}

const MODEL_GROUPS = [
  { prefix: "LLM" },
  { prefix: "OPENAI", url: "https://api.openai.com/v1", model: "gpt-4o-mini" },
  { prefix: "TAOTOKEN", url: "https://taotoken.net/api", model: "gpt-4o-mini" },
];

/** A group is taken whole, so that one group's key never goes to another group's URL. */
function modelEndpoint(env: Env): Endpoint {
  const groups = MODEL_GROUPS.map(({ prefix, ...defaults }) => {
    const names = { url: `${prefix}_BASE_URL`, key: `${prefix}_API_KEY`, model: `${prefix}_MODEL` };
    const [url, key, model] = [
      env[names.url] || defaults.url,
      env[names.key] || undefined,
      env[names.model] || defaults.model,
    ];
    return { names, url, key, model };
  });
  return groups.find(({ names }) => Object.values(names).some((name) => env[name])) ?? (groups[0] as Endpoint);
}

/** The model's own key is used only where the model's own URL is. */
function embeddingEndpoint(env: Env): Endpoint {
  const chat = modelEndpoint(env);
  const names = { url: "LLM_EMBEDDING_BASE_URL", key: "LLM_EMBEDDING_API_KEY", model: "LLM_EMBEDDING_MODEL" };
  const url = env[names.url] || chat.url;
  return {
    names,
    url,
    key: env[names.key] || (url === chat.url ? chat.key : undefined),
    model: env[names.model] || undefined,
  };
}

function wholeNumber(env: Env, [name, fallback, least]: readonly [string, number, number]): number {
  const text = env[name]?.trim();
  if (!text) return fallback;
  const most = name === "PORT" ? 65_535 : 2 ** 31 - 1;
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new SetupError(`${name} is "${text}". Set it to a whole number from ${least} to ${most}.`);
}

function oneOf<const T extends string>(env: Env, name: string, choices: [T, ...T[]]): T {
  const value = env[name]?.trim().toLowerCase() || choices[0];
  if (choices.includes(value as T)) return value as T;
  throw new SetupError(`${name} is "${env[name]}". Set it to ${choices.join(" or ")}.`);
}

const flag = (env: Env, name: string) => oneOf(env, name, ["false", "true"]) === "true";

function extraBody(text: string | undefined): JsonObject {
  const value = parseJson(text || "{}");
  if (isObject(value)) return value;
  throw new SetupError(`LLM_EXTRA_BODY is not a JSON object. Write it as in LLM_EXTRA_BODY='{"temperature":0}'.`);
}

function postgresUrl(text: string | undefined): string | undefined {
  if (!text || /^postgres(ql)?:\/\//.test(text)) return text || undefined;
  throw new SetupError(
    "SKILLS_DATABASE_URL must start with postgres://. Leave it unset for SQLite in the data folder.",
  );
}

const list = (text = "") =>
  text
    .toLowerCase()
    .split(/[\s,，]+/)
    .filter(Boolean);

function readEnvFile(file: string): Env {
  if (!isFile(file)) return {};
  const bytes = readFileSync(file);
  const notUtf8 = new SetupError(`${file} is not UTF-8 text; it may be UTF-16 or GBK. Save it as UTF-8.`);
  if (bytes.includes(0)) throw notUtf8;
  try {
    return (require("dotenv") as typeof import("dotenv")).parse(decodeUtf8(bytes));
  } catch {
    throw notUtf8;
  }
}

/** Returns a function that copies `.env` into `env`, and does so afresh each time. What `env` already held wins. */
function envFileLoader(file: string, env: Env): () => void {
  let copied: string[] = [];
  return () => {
    const values = readEnvFile(file);
    for (const name of copied) delete env[name];
    copied = Object.keys(values).filter((name) => env[name] === undefined);
    for (const name of copied) env[name] = values[name];
  };
}

const SECRET_NAME =
  /(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|CREDENTIALS?|AUTH)$|SECRET_|_SECRET|PRIVATE_KEY/i;

/** The values of variables that are named like secrets, and the passwords inside URLs. */
export function secretsIn(env: Env): string[] {
  return Object.entries(env).flatMap(([name, value = ""]) => {
    if (SECRET_NAME.test(name)) return /^(true|false|none)$/i.test(value) ? [] : [value];
    return /^[\w+]+:\/\/[^/:@\s]*:([^@\s]+)@/.exec(value)?.[1] ?? [];
  });
}

const WATCH_MODES = { true: "events", false: "off", poll: "poll" } as const;

export function readSettings(options: {
  registry?: string;
  env?: Env;
  watch?: boolean | "poll";
  allowAnonymous?: boolean;
  search?: boolean;
}) {
  const env: Env = options.env ? { ...options.env } : process.env;
  const named = options.registry || env.SKILLS_REGISTRY;
  const registry = resolve(named || "registry/skills.json");
  const root = rootOf(registry);
  const envFile = join(root, ".env");
  const loadEnvFile = envFileLoader(envFile, env);
  loadEnvFile();
  const paths: Paths = Object.freeze({
    root,
    workspace: resolve(root, env.SKILLS_WORKSPACE || "workspace"),
    data: resolve(root, env.SKILLS_DATA_DIR || ".data"),
  });
  const numbers = Object.fromEntries(Object.entries(NUMBERS).map(([key, spec]) => [key, wholeNumber(env, spec)]));
  return {
    ...(numbers as Record<keyof typeof NUMBERS, number>),
    env,
    envFile,
    loadEnvFile,
    registry,
    /** The same on every replica. */
    manifestName: basename(registry),
    registryIsDefault: !named,
    paths,
    python: env.SKILLS_PYTHON || undefined,
    databaseUrl: postgresUrl(env.SKILLS_DATABASE_URL),
    host: env.SKILLS_HOST || "127.0.0.1",
    allowedHosts: list(env.SKILLS_ALLOWED_HOSTS),
    allowedOrigins: list(env.SKILLS_ALLOWED_ORIGINS).map((origin) => origin.replace(/\/$/, "")),
    allowAnonymous: options.allowAnonymous ?? flag(env, "SKILLS_ALLOW_ANONYMOUS"),
    watch:
      options.watch === undefined
        ? oneOf(env, "SKILLS_WATCH", ["events", "poll", "off"])
        : WATCH_MODES[`${options.watch}`],
    logLevel: oneOf(env, "SKILLS_LOG_LEVEL", ["info", "debug", "warn", "error"]),
    mcpSearch: options.search ?? flag(env, "SKILLS_MCP_SEARCH"),
    systemPrompt: env.SKILLS_SYSTEM_PROMPT || undefined,
    llm: modelEndpoint(env),
    embedding: embeddingEndpoint(env),
    llmApi: oneOf(env, "LLM_API", ["chat", "responses"]),
    llmImages: flag(env, "LLM_IMAGES"),
    llmTextCalls: flag(env, "LLM_TEXT_CALLS"),
    llmEchoesReasoning: oneOf(env, "LLM_ECHO_REASONING", ["true", "false"]) === "true",
    llmExtraBody: extraBody(env.LLM_EXTRA_BODY),
  };
}

export type Settings = ReturnType<typeof readSettings>;
