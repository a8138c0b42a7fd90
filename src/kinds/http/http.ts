import { SkillError } from "../../core/errors.ts";
import type { Handler } from "../../core/runner.ts";
import { replaceAll, spellings } from "../../core/secrets.ts";
import { asText } from "../../templates/template.ts";
import { inputsOf, renderedJson, type TemplateCompiler } from "../../templates/template-compiler.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { clip } from "../../util/text.ts";
import type { Host, Kind } from "../kind.ts";
import { templateRunner } from "../template-runner.ts";
import { sendUpstream } from "./upstream.ts";
import { encodeFields, urlTemplate } from "./url-template.ts";

export interface HttpSpec {
  method?: string;
  url: string;
  query?: JsonObject;
  headers?: JsonObject;
  body?: Json;
  form?: JsonObject | string;
  result?: Json;
}

const MAX_SHOWN_BODY = 1000;
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const OWNED_BY_THE_CONNECTION = ["host", "content-length", "transfer-encoding", "connection"];

const encodeForm = (fields: Json) => encodeFields(fields).join("&");

function headerText(name: string, value: Json): string {
  const text = [value]
    .flat()
    .map((item) => asText(item as Json))
    .join(",");
  if (/[^\t -~\x80-\uffff]/.test(text))
    throw new SkillError(`The header "${name}" cannot hold a line break or control character.`);
  // Headers carry bytes, so text beyond ASCII goes as UTF-8.
  return Buffer.from(text).toString("latin1");
}

function httpHandler(spec: HttpSpec, templates: TemplateCompiler, { settings }: Host): Handler {
  const method = spec.method ?? (spec.body === undefined && !spec.form ? "GET" : "POST");
  const url = urlTemplate(spec.url, templates);
  const query = templates.value(spec.query, "/http/query");
  const payload = spec.form ? templates.value(spec.form, "/http/form") : templates.value(spec.body, "/http/body");
  const result = templates.value(spec.result, "/http/result", { response: ["status", "headers", "body"] });
  const headerTemplates = Object.entries(spec.headers ?? {}).map(([name, value]) => {
    const pointer = `/http/headers/${name}`;
    if (!TOKEN.test(name) || OWNED_BY_THE_CONNECTION.includes(name.toLowerCase()))
      templates.error(pointer, "This header cannot be set. Remove it.");
    const before = templates.references.length;
    const render = templates.value(value, pointer);
    return {
      name: name.toLowerCase(),
      render,
      isSecret: templates.references.slice(before).some(({ root }) => root === "env"),
    };
  });
  if (spec.form && spec.body !== undefined)
    templates.error("/http/form", 'A request has "body" or "form", not both. Remove one.');
  if ((spec.form || spec.body !== undefined) && ["GET", "HEAD"].includes(method)) {
    templates.error("/http/method", `A ${method} request has no body. Use "query", or another method.`);
  }

  return async (call) => {
    const inputs = inputsOf(call, settings.env);
    const target = await url(inputs);
    target.search = [target.search.slice(1), ...encodeFields(await query(inputs))].filter(Boolean).join("&");
    const value = await payload(inputs);
    const encode = spec.form ? encodeForm : (json: Json) => renderedJson(json, payload, call, inputs);
    const body = value === undefined ? undefined : await encode(value);
    const headers: Record<string, string> = { accept: "application/json, */*;q=0.5", "user-agent": "skill-dispatcher" };
    if (body !== undefined)
      headers["content-type"] = spec.form ? "application/x-www-form-urlencoded" : "application/json";
    const credentials = Object.values(inputs.env);
    for (const { name, render, isSecret } of headerTemplates) {
      const rendered = await render(inputs);
      if (rendered === undefined || rendered === null) continue;
      headers[name] = headerText(name, rendered);
      // A credential may have been encoded on its way into the header, as for Basic authentication.
      if (isSecret) credentials.push(headers[name].replace(/^\w+ /, ""));
    }
    const secrets = spellings(credentials);
    const response = await sendUpstream({ method, url: target, headers, body, secrets }, call);
    if (response.status >= 300) {
      const said =
        response.body === null ? "." : `: ${clip(replaceAll(asText(response.body), secrets), MAX_SHOWN_BODY)}`;
      throw new SkillError(`The upstream service answered HTTP ${response.status}${said}`);
    }
    return spec.result === undefined ? response.body : result({ ...inputs, response: response as JsonObject });
  };
}

export const http: Kind<{ http: HttpSpec }> = {
  open: (host) => (record) => templateRunner(record, "/http", (templates) => httpHandler(record.http, templates, host)),
};
