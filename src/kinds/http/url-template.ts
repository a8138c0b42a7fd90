import { SkillError } from "../../core/call/errors.ts";
import { isNullish, missingValueError } from "../../templates/absence.ts";
import { type Inputs, Placeholder } from "../../templates/placeholder.ts";
import { asText, placeholdersIn, type Template, valuesOf } from "../../templates/template.ts";
import type { TemplateCompiler } from "../../templates/template-compiler.ts";
import type { Awaitable } from "../../util/async.ts";
import { andThen } from "../../util/async.ts";
import type { Json } from "../../util/json.ts";

type Section = "origin" | "path" | "query";

/** Marks a query field whose value is absent. No encoded value can hold it. */
const ABSENT = "\0";

const encode = (value: Json): string =>
  [value]
    .flat()
    .map((item) => encodeURIComponent(asText(item as Json).toWellFormed()))
    .join(",");

function sectionAfter(skeleton: string): Section {
  if (/[?#]/.test(skeleton)) return "query";
  return /^(\w+:\/\/)?[^/]*[^/:]\//.test(skeleton) ? "path" : "origin";
}

/** Whether a placeholder in the query is all of a field's value, so that the field can be left out. */
function isWholeValue(template: Template, index: number): boolean {
  const [before, after = ""] = [template[index - 1], template[index + 1]];
  return (
    typeof before === "string" && typeof after === "string" && /[?&]([^&=]*=)?$/.test(before) && /^([&#]|$)/.test(after)
  );
}

/** A URL in which only the operator's variables can name the host, and each value stays one segment or one field. */
export function urlTemplate(
  text: string,
  templates: TemplateCompiler,
  baseUrl?: string,
): (inputs: Inputs) => Awaitable<URL> {
  const template = templates.text(text, "/http/url");
  if (baseUrl !== undefined && !text.startsWith("/"))
    templates.error("/http/url", 'With a connection, this is a path from its base URL. Start it with "/".');
  let skeleton = baseUrl === undefined ? "" : "http://base";
  const sections = template.map((part) => {
    const section = sectionAfter(skeleton);
    skeleton += typeof part === "string" ? part : "x";
    if (part instanceof Placeholder && section === "origin" && !part.isSetByOperator) {
      templates.error(
        "/http/url",
        `{{${part.source}}} could choose the host. Only env may be used before the path's first "/".`,
      );
    }
    return section;
  });
  if (typeof template[0] === "string" && !/^https?:\/\/[^/\\]/i.test(skeleton)) {
    templates.error("/http/url", "This is not a URL. Start it with https://, http:// or an {{env.NAME}}.");
  }

  const mayBeAbsent = (index: number) => sections[index] === "query" && isWholeValue(template, index);
  templates.requireValues(placeholdersIn(template.filter((_, index) => !mayBeAbsent(index))), "/http/url");

  const assemble = (values: (Json | undefined)[]) => {
    const pieces = values.map((value, index) => {
      const part = template[index];
      if (!(part instanceof Placeholder)) return `${part}`;
      if (sections[index] === "origin") return asText(value ?? "").replace(/\/+$/, "");
      if (isNullish(value) && !mayBeAbsent(index)) throw missingValueError(part.source, value);
      const encoded = isNullish(value) ? ABSENT : encode(value);
      if (!encoded && sections[index] === "path")
        throw new SkillError(`The URL needs a value for ${part.source.trim()}, which is empty.`);
      return encoded;
    });
    const [, address = "", query = ""] = /^([^?#]*)\??([^#]*)/.exec((baseUrl ?? "") + pieces.join("")) ?? [];
    if (/[/\\](\.|%2e){1,2}([/\\]|$)/i.test(address))
      throw new SkillError('"." and ".." cannot be part of the path. Send another value.');
    const fields = query.split("&").filter((field) => !field.includes(ABSENT));
    const url = /^https?:\/\/[^/\\]/i.test(address)
      ? URL.parse(query ? `${address}?${fields.join("&")}`.replace(/\?$/, "") : address)
      : null;
    if (!url) throw new Error("its URL is not valid. Check the variable that it starts with.");
    if (url.username) throw new Error('its URL holds a user name. Send that in an "authorization" header.');
    return url;
  };
  return (inputs) => andThen(valuesOf(template, inputs), assemble);
}

/** Fields for a query or a form. An array repeats its field, and an object gives `name[key]` fields. */
export function encodeFields(value: Json | undefined, name?: string): string[] {
  if (isNullish(value)) return [];
  if (typeof value !== "object") return [`${encode(name ?? "")}=${encode(value)}`];
  return Object.entries(value).flatMap(([key, item]) => {
    const repeats = Array.isArray(value) && typeof item !== "object";
    return encodeFields(item, name === undefined ? key : repeats ? name : `${name}[${key}]`);
  });
}

export function addFields(url: URL, fields: string[]): void {
  if (fields.length > 0) url.search = [url.search.slice(1), ...fields].filter(Boolean).join("&");
}

/** A copy that has these fields in place of any others of their names. */
export function replaceFields(url: URL, fields: string[]): URL {
  const nameOf = (field: string) => new URLSearchParams(field).keys().next().value;
  const names = fields.map(nameOf);
  const others = url.search
    .slice(1)
    .split("&")
    .filter((field) => !names.includes(nameOf(field)));
  const copy = new URL(url);
  copy.search = [...others, ...fields].filter(Boolean).join("&");
  return copy;
}
