import type { AuthRecord } from "../access/auth-rules.ts";
import type { ClientRecord } from "../access/keyring.ts";
import type { HookFields } from "../core/call/hook.ts";
import type { WebhookRecord } from "../core/call/webhook.ts";
import type { ConnectionRecord } from "../core/registry/connection.ts";
import type { Filter } from "../core/registry/filter.ts";
import type { TriggerRecord } from "../core/registry/trigger.ts";
import { withoutTyped } from "../core/registry/typed-key.ts";
import { toJson } from "../core/values/json-value.ts";
import type { SkillFields } from "../core/values/types.ts";
import { KIND_FIELDS } from "../kinds/kinds.ts";
import { precompiledErrors } from "../schema/ajv.ts";
import { errorAt, type Finding } from "../schema/finding.ts";
import { describeErrors } from "../schema/violations.ts";
import type { JsonObject } from "../util/json.ts";
import { defined, isObject, type Json, pointerKeys, valueAt } from "../util/json.ts";

export interface HookRecord extends HookFields {
  entry: string;
}

/** An item of `include` in its long form. */
export interface Inclusion {
  from: string;
  prefix?: string;
  /** Our connection for each of the pack's names. */
  connections?: Record<string, string>;
}

/** One manifest file, as its JSON Schema describes it. */
export interface ManifestData {
  include?: (string | Inclusion)[];
  overrides?: Record<string, Partial<SkillFields>>;
  skills: SkillFields[];
  scopes?: Record<string, Filter & { skills?: SkillFields[] }>;
  clients?: ClientRecord[];
  auth?: AuthRecord;
  connections?: Record<string, ConnectionRecord>;
  hooks?: HookRecord[];
  instructions?: string;
  webhooks?: WebhookRecord[];
  triggers?: TriggerRecord[];
}

/** A key pasted where its variable's name belongs must not be repeated in a log. */
const HIDDEN = new Set(["keyEnv", "secretEnv"]);

function explain(path: string, message: string, manifest: Json): string {
  const key = pointerKeys(path).at(-1);
  const subject = key === undefined ? "The manifest" : /^\d+$/.test(key) ? "This item" : `"${key}"`;
  if (message.includes("[a-zA-Z0-9_-]{1,64}")) {
    const name = JSON.stringify(valueAt(manifest, pointerKeys(path)));
    return `Illegal name ${name}. Use 1 to 64 ASCII letters, digits, _ or -; "title" can hold any text.`;
  }
  if (key === "version" && message.includes("matching")) return 'Illegal version. Write it as in "1.2.0".';
  if (message.startsWith("is required")) return `${subject} ${message}. Add it.`;
  return message.startsWith("is ") ? `${subject} ${message}` : `${subject}: ${message}. Correct it.`;
}

/** Where a value breaks the manifest's JSON Schema. */
export const shapeErrors = (manifest: Json): Finding[] =>
  describeErrors(precompiledErrors("manifest", manifest), HIDDEN, 500).map(({ path, message }) =>
    errorAt(path, explain(path, message, manifest)),
  );

const withoutTypedSkills = (holder: Json): Json =>
  isObject(holder) && Array.isArray(holder.skills) ? { ...holder, skills: holder.skills.map(withoutTyped) } : holder;

/** The same check for a manifest's file, whose records may still have `typed`. */
export function fileShapeErrors(manifest: Json): Finding[] {
  if (!isObject(manifest) || !isObject(manifest.scopes)) return shapeErrors(withoutTypedSkills(manifest));
  const scopes = Object.entries(manifest.scopes).map(([name, scope]) => [name, withoutTypedSkills(scope)]);
  return shapeErrors(withoutTypedSkills({ ...manifest, scopes: Object.fromEntries(scopes) }));
}

/** Checks that a record has exactly one kind. Done here because a schema's `oneOf` would give an unreadable error. */
export function kindError(record: unknown): string | undefined {
  if (!isObject(record)) return undefined;
  const ways = KIND_FIELDS.filter((way) => way in record);
  if (ways.length > 1) return `A skill runs in one way only, but this has ${ways.join(" and ")}. Keep one.`;
  return ways.length === 0 ? `Nothing says how this skill runs. Add one of ${KIND_FIELDS.join(", ")}.` : undefined;
}

/** The same check for a skill that was defined in code. Pointers start at the skill. */
export const definitionErrors = (fields: Json): Finding[] =>
  shapeErrors({ skills: [fields] }).map((finding) => ({
    ...finding,
    pointer: finding.pointer.replace("/skills/0", ""),
  }));

/**
 * The fields of a definition in code. A function becomes a placeholder string, so that validation can name its field.
 */
export const fieldsAsJson = (fields: object): JsonObject =>
  Object.fromEntries(
    Object.entries(defined(fields)).map(([key, value]) => [
      key,
      typeof value === "function" ? "a function" : toJson(value),
    ]),
  );
