import { REDACTED } from "../core/values/secrets.ts";
import { isNamedAsSecret, secretsInside } from "../settings/secrets-in-env.ts";
import { isObject, type Json } from "../util/json.ts";

/** What is left of a text such as `Bearer {{env.TOKEN}}` holds no secret. */
const PLACEHOLDER = /\{\{[^'"]*?\}\}|\$\{[\w:]+\}|^(Bearer|Basic|token) /gi;
/** Every value in these is sent to another party, whatever its name. */
const SENT = ["headers", "env"];
const HARMLESS = /^(accept|content-type|user-agent)/i;

const isSecretName = (name: string) =>
  !name.endsWith("Env") &&
  (/authorization|cookie|密码|密钥/i.test(name) ||
    isNamedAsSecret(name.replace(/([a-z])([A-Z])/g, "$1_$2").replaceAll("-", "_")));

function shownText(text: string, isSecret: boolean, scrub: (text: string) => string): string {
  const literal = text.replace(PLACEHOLDER, "");
  if (isSecret && literal.trim() !== "") return REDACTED;
  const [, option = ""] = /^--?([\w-]+)=./.exec(literal) ?? [];
  if (isSecretName(option)) return `${text.split("=")[0]}=${REDACTED}`;
  const inside = secretsInside(text).filter((secret) => secret.replace(PLACEHOLDER, "") !== "");
  const hidden = inside.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
  // `scrub` would take a placeholder in a URL for its password.
  return literal === text ? scrub(hidden) : hidden;
}

/** A manifest less the secrets that are written in it. Variables stay as their placeholders. */
export function withoutSecrets(value: Json, scrub: (text: string) => string, name = "", holder = ""): Json {
  const isSecret = isSecretName(name) || (SENT.includes(holder) && !HARMLESS.test(name));
  if (typeof value === "string") return shownText(value, isSecret, scrub);
  if (typeof value === "number" && isSecretName(name)) return REDACTED;
  // In a command, a value follows its option.
  const optionBefore = (items: Json[], at: number) => /^--?([\w-]+)$/.exec(`${items[at - 1]}`)?.[1];
  if (Array.isArray(value)) return value.map((item, at) => withoutSecrets(item, scrub, optionBefore(value, at)));
  if (!isObject(value)) return value;
  const nameOf = (key: string) => (key === "default" && value.password === true ? "password" : key);
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [key, withoutSecrets(part, scrub, nameOf(key), name)]),
  );
}
