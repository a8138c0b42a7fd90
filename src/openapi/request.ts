import type { HttpSpec } from "../kinds/http/spec.ts";
import { type JsonSchema, parameterNames, propertiesOf } from "../schema/walk.ts";
import { defined, isObject, type Json, type JsonObject, listOf } from "../util/json.ts";
import { uniqueName } from "../util/text.ts";
import { follow, Unsupported } from "./document.ts";
import { snakeCase } from "./names.ts";
import { SchemaConverter } from "./schemas.ts";
import { field, formFields, isA, joined, pairs, pathTemplate, quoted } from "./styles.ts";

export const SECURITY_KINDS = ["basic", "bearer", "oauth2", "openidconnect", "apikey"];
export const securityKind = ({ type, scheme }: JsonObject): string =>
  `${type === "http" ? scheme : type}`.toLowerCase();

/** Builds one operation's arguments, and the templates that put each in its place. */
export class RequestBuilder {
  readonly env: string[] = [];
  readonly #schemas: SchemaConverter;
  readonly #properties: JsonObject = {};
  readonly #required: string[] = [];
  readonly #query: JsonObject = {};
  readonly #headers: JsonObject = {};
  readonly #cookies: string[] = [];
  #payload: Pick<HttpSpec, "body" | "form"> = {};

  constructor(
    private readonly document: JsonObject,
    private path: string,
  ) {
    this.#schemas = new SchemaConverter(document);
  }

  addParameter(parameter: JsonObject): void {
    const [name, place] = [`${parameter.name}`, `${parameter.in}`];
    if (place === "header" && /^(accept|content-type|authorization|host|content-length)$/i.test(name)) return;
    const [media] = Object.values(follow(this.document, parameter.content));
    const schema = this.#schemas.convert(isObject(media) ? media.schema : parameter.schema);
    if (parameter.description)
      schema.description = [parameter.description, /Default: .*$/.exec(`${schema.description}`)].join(" ").trim();
    const argument = this.#addArgument(name, place, schema, place === "path" || parameter.required === true);
    const [value, shape] = media ? [`$string(${argument})`, {}] : [argument, schema];
    if (place === "path") this.path = this.path.replaceAll(`{${name}}`, () => pathTemplate(value, shape, parameter));
    else if (place === "query") Object.assign(this.#query, formFields(name, value, shape, parameter));
    else if (place === "cookie") this.#addCookie(name, isA(shape, "array") ? joined(value, ",") : value);
    else this.#headers[name] = `{{${isA(shape, "object") ? pairs(value, parameter.explode ? "=" : ",", ",") : value}}}`;
  }

  addBody({ content, required = false, description }: JsonObject): void {
    const types = Object.keys(content ?? {});
    const type =
      types.find((name) => /[/+]json\b|^\*\/\*/.test(name)) ??
      types.find((name) => name.includes("x-www-form-urlencoded"));
    if (types.length === 0) return;
    if (!type)
      throw new Unsupported(`its body is ${types.join(" or ")}, and only JSON and URL-encoded forms can be sent`);
    const media = follow(this.document, (content as JsonObject)[type]);
    const schema = this.#schemas.convert(media.schema);
    const isForm = type.includes("urlencoded");
    if (!isForm && !/^(application\/json|\*)/.test(type)) this.#headers["content-type"] = type;
    const needed = listOf(schema.required);
    const isPlain =
      !["allOf", "anyOf", "oneOf", "if", "patternProperties"].some((key) => key in schema) &&
      !schema.additionalProperties;
    // A plain object's fields read best as arguments of their own, unless they are required only when there is a body.
    const spreads =
      isPlain &&
      needed.every((name) => parameterNames(schema).has(`${name}`)) &&
      propertiesOf(schema).length > 0 &&
      (required || needed.length === 0);
    const whole = spreads
      ? undefined
      : this.#addArgument("body", "body", defined({ description, ...schema }) as JsonSchema, required === true);
    if (whole && (!isForm || !isPlain)) {
      this.#payload = { [isForm ? "form" : "body"]: `{{${whole}}}` };
      return;
    }
    const fields: JsonObject = {};
    for (const [name, property] of propertiesOf(schema)) {
      const shape = isObject(property) ? property : {};
      const value = whole ? field(whole, name) : this.#addArgument(name, "body", shape, needed.includes(name));
      const encoding = follow(this.document, follow(this.document, media.encoding)[name]);
      const asJson = isA(shape, "object") && encoding.style === undefined && encoding.explode === undefined;
      if (!isForm) fields[name] = `{{${value}}}`;
      else if (asJson) fields[name] = `{{$string(${value})}}`;
      else Object.assign(fields, formFields(name, value, shape, encoding));
    }
    this.#payload = { [isForm ? "form" : "body"]: fields };
  }

  /** Credentials come from variables that are named after the API and the scheme. */
  addSecurity(scheme: JsonObject, name: string, prefix: string): void {
    const variable = (ending: string) => {
      const stem = snakeCase(`${prefix}_${name}`).toUpperCase();
      this.env.push(stem.endsWith(ending) ? stem : `${stem}_${ending}`);
      return `env.${this.env.at(-1)}`;
    };
    const kind = securityKind(scheme);
    if (kind === "basic")
      this.#headers.authorization = `Basic {{$base64encode(${variable("USER")} & ':' & ${variable("PASSWORD")})}}`;
    else if (["bearer", "oauth2", "openidconnect"].includes(kind))
      this.#headers.authorization = `Bearer {{${variable("TOKEN")}}}`;
    else if (kind !== "apikey") throw new Unsupported(`its security scheme "${name}" (${kind}) is not supported`);
    else if (scheme.in === "cookie") this.#addCookie(`${scheme.name}`, variable("KEY"));
    else (scheme.in === "query" ? this.#query : this.#headers)[`${scheme.name}`] = `{{${variable("KEY")}}}`;
  }

  finish(method: string, baseUrl: string): { parameters: JsonSchema; http: HttpSpec } {
    const undeclared = /(?<!\{)\{([^{}]+)\}(?!\})/.exec(this.path.replace(/\{\{.*?\}\}/g, ""));
    if (undeclared) throw new Unsupported(`its path parameter "${undeclared[1]}" is not declared`);
    if (this.#cookies.length > 0)
      this.#headers.cookie = `{{($all := [${this.#cookies.join(", ")}]; $all ? $join($all, "; "))}}`;
    const unlessEmpty = <T extends object>(value: T) => (Object.keys(value).length > 0 ? value : undefined);
    const [properties, required, $defs] = [
      this.#properties,
      unlessEmpty(this.#required),
      unlessEmpty(this.#schemas.definitions),
    ];
    return {
      parameters: defined({ type: "object", properties, required, additionalProperties: false, $defs }) as JsonSchema,
      http: defined({
        method,
        url: baseUrl + this.path,
        query: unlessEmpty(this.#query),
        headers: unlessEmpty(this.#headers),
        ...this.#payload,
      }),
    };
  }

  /** Gives the expression that reads the argument. A name that is taken gets its place as an ending. */
  #addArgument(name: string, place: string, schema: Json, required: boolean): string {
    const legal = name.replace(/[^\p{L}\p{N}_.-]+/gu, "_").replace(/^_+(?=.)|(?<=.)_+$/g, "");
    const taken = new Set(Object.keys(this.#properties));
    const unique = uniqueName(taken.has(legal) ? `${legal}_${place}` : legal, taken);
    this.#properties[unique] = schema;
    if (required) this.#required.push(unique);
    return field("args", unique);
  }

  #addCookie(name: string, value: string): void {
    this.#cookies.push(`$exists(${value}) ? ${quoted(`${name}=`)} & $encodeUrlComponent($string(${value}))`);
  }
}
