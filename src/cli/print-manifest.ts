import { REDACTED } from "../core/values/secrets.ts";
import { isNamedAsSecret, secretsInside } from "../settings/secrets-in-env.ts";
import { isObject, type Json } from "../util/json.ts";

/** What is left of a text such as `Bearer {{env.TOKEN}}` holds no secret. */
const PLACEHOLDER = /\{\{[^'"]*?\}\}|\$\{[\w:]+\}|^(Bearer|Basic|token) /gi;
/** Every value in these is sent to another party, whatever its name. */
const SENT = /(^|\/)(headers|env)$|^connections\/[^/]+\/http\/query$/;
/** In these the names are a team's own, so all that is under a secret's name is secret. */
const FREE_FORM = ["config", "body", "form", "query"];
const HARMLESS = /^(accept|content-type|user-agent)/i;

const snakeCase = (name: string) => name.replace(/([a-z])([A-Z])/g, "$1_$2").replaceAll("-", "_");

const isSecretName = (name: string) =>
  !name.endsWith("Env") &&
  (/authorization|cookie|密码|密钥/i.test(name) ||
    [name, name.replace(/s$/, "")].some((each) => isNamedAsSecret(snakeCase(each))));

function shownText(text: string, isSecret: boolean, scrub: (text: string) => string): string {
  const literal = text.replace(PLACEHOLDER, "");
  if (isSecret && literal.trim() !== "") return REDACTED;
  // As in `--token=…` and `Authorization: …`.
  const [, start = "", name = "", rest = ""] = /^((?:--?)?([\w-]+)(?:=|: ?))(.+)/s.exec(text) ?? [];
  if (isSecretName(name) && rest.replace(PLACEHOLDER, "").trim() !== "") return start + REDACTED;
  const inside = secretsInside(text).filter((secret) => secret.replace(PLACEHOLDER, "") !== "");
  const hidden = inside.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
  // `scrub` would take a placeholder in a URL for its password.
  return literal === text ? scrub(hidden) : hidden;
}

function isSecretAt(path: string[]): boolean {
  const name = path.at(-1) ?? "";
  if (SENT.test(path.slice(0, -1).join("/")) && !HARMLESS.test(name)) return true;
  const freeFrom = path.findIndex((key) => FREE_FORM.includes(key));
  return (freeFrom < 0 ? [name] : path.slice(freeFrom)).some(isSecretName);
}

/** A manifest less the secrets that are written in it. Variables stay as their placeholders. */
export function withoutSecrets(value: Json, scrub: (text: string) => string, path: string[] = []): Json {
  if (typeof value === "string") return shownText(value, isSecretAt(path), scrub);
  if (typeof value === "number" && isSecretName(path.at(-1) ?? "")) return REDACTED;
  // In a command, a value follows its option.
  const optionBefore = (items: Json[], at: number) => /^--?([\w-]+)$/.exec(`${items[at - 1]}`)?.slice(1) ?? [];
  if (Array.isArray(value))
    return value.map((item, at) => withoutSecrets(item, scrub, [...path, ...optionBefore(value, at)]));
  if (!isObject(value)) return value;
  const nameOf = (key: string) => (key === "default" && value.password === true ? "password" : key);
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [key, withoutSecrets(part, scrub, [...path, nameOf(key)])]),
  );
}
