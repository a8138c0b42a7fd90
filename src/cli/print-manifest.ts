import { REDACTED } from "../core/values/secrets.ts";
import { isNamedAsSecret, secretsInside } from "../settings/secrets-in-env.ts";
import { isObject, type Json } from "../util/json.ts";

/** What is left of a text such as `Bearer {{env.TOKEN}}` holds no secret. */
const PLACEHOLDER = /\{\{[^'"]*?\}\}|\$\{[\w:]+\}|^(Bearer|Basic|token) /gi;
/** Every value in these is sent to another party, whatever its name. */
const SENT = /(^|\/)(headers|env)$|^connections\/[^/]+\/http\/(query|basic)$/;
/** In these the names are a team's own, so all that is under a secret's name is secret. */
const FREE_FORM = ["config", "body", "form", "query"];
const SCHEMAS = ["parameters", "returns"];
const HARMLESS = /^(accept|content-type|user-agent)/i;
/** As in `--token=…`, `?api-key=…`, `Authorization: …` and `"api_key":"…"`, anywhere in a text. */
const NAMED_VALUE = /([\w-]+)["']?(?:=|: ?)["']?(?=([^&"'\n]+))/g;
/** A token in the place of a URL's user, and curl's `-u name:password`. */
const CREDENTIALS = /https?:\/\/([^\s/:@]+)@|(?:^|\s)(?:-u|--user)[ =]["']?([^\s"']+:[^\s"']+)/g;

const snakeCase = (name: string) => name.replace(/([a-z])([A-Z])/g, "$1_$2").replaceAll("-", "_");

const isSecretName = (name: string) =>
  !name.endsWith("Env") &&
  (/authorization|cookie|密码|密钥/i.test(name) ||
    [name, name.replace(/s$/, "")].some((each) => isNamedAsSecret(snakeCase(each))));

const secretsWrittenIn = (text: string) => [
  ...[...text.matchAll(NAMED_VALUE)].flatMap(([, name = "", value = ""]) => (isSecretName(name) ? value : [])),
  ...[...text.matchAll(CREDENTIALS)].map(([, token, pair]) => `${token ?? pair}`),
  ...secretsInside(text),
];

function shownText(text: string, isSecret: boolean, scrub: (text: string) => string): string {
  const literal = text.replace(PLACEHOLDER, "");
  if (isSecret && literal.trim() !== "") return REDACTED;
  const inside = secretsWrittenIn(text).filter((secret) => secret.replace(PLACEHOLDER, "").trim() !== "");
  const hidden = inside.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
  // `scrub` would take a placeholder in a URL for its password.
  return literal === text ? scrub(hidden) : hidden;
}

function isSecretAt(path: string[]): boolean {
  const name = path.at(-1) ?? "";
  // There, `headers` or `query` is only the name of a property.
  if (SCHEMAS.includes(`${path[path.indexOf("properties") - 1]}`)) return isSecretName(name);
  if (SENT.test(path.slice(0, -1).join("/")) && !HARMLESS.test(name)) return true;
  const freeFrom = path.findIndex((key) => FREE_FORM.includes(key));
  return (freeFrom < 0 ? [name] : path.slice(freeFrom)).some(isSecretName);
}

/** In a command, a value follows its option. */
function optionFor(item: Json, before: Json | undefined): string[] {
  const [, option] = /^--?([\w-]+)$/.exec(`${before}`) ?? [];
  if (option === undefined) return [];
  return /^u(ser)?$/.test(option) && `${item}`.includes(":") ? ["password"] : [option];
}

/** A manifest less the secrets that are written in it. Variables stay as their placeholders. */
export function withoutSecrets(value: Json, scrub: (text: string) => string, path: string[] = []): Json {
  if (typeof value === "string") return shownText(value, isSecretAt(path), scrub);
  if (typeof value === "number" && isSecretName(path.at(-1) ?? "")) return REDACTED;
  if (Array.isArray(value))
    return value.map((item, at) => withoutSecrets(item, scrub, [...path, ...optionFor(item, value[at - 1])]));
  if (!isObject(value)) return value;
  const isPrivate = value.password === true || value.writeOnly === true || isSecretName(path.at(-1) ?? "");
  const nameOf = (key: string) => (isPrivate && ["default", "const", "examples"].includes(key) ? "password" : key);
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [key, withoutSecrets(part, scrub, [...path, nameOf(key)])]),
  );
}
