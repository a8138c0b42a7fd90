// Swagger 2.0 is upgraded piece by piece, so that an error in one operation skips only that one. Its schemas are not
// moved.

import { upgrade } from "@scalar/openapi-upgrader";
import type { Json, JsonObject } from "../../util/json.ts";
import { isObject, listOf, valueAt, without } from "../../util/json.ts";

const STYLES: Record<string, JsonObject> = {
  csv: { style: "form", explode: false },
  ssv: { style: "spaceDelimited", explode: false },
  pipes: { style: "pipeDelimited", explode: false },
  multi: { style: "form", explode: true },
};

const upgraded = (part: object) => upgrade({ ...structuredClone(part), swagger: "2.0" }, "3.0") as JsonObject;

/** The document with its servers and security schemes as OpenAPI 3 has them. */
export function upgradeHead(document: JsonObject, location: URL): JsonObject {
  const { host, basePath, securityDefinitions } = document;
  const own = listOf(document.schemes);
  const isPlain = own.length > 0 ? !own.includes("https") : location.protocol === "http:";
  const { servers = [], components = {} } = upgraded({
    host,
    basePath,
    securityDefinitions,
    schemes: [isPlain ? "http" : "https"],
  });
  return { ...document, servers, components };
}

/** The library keeps too little of a form's fields: neither their limits nor how their lists are written. */
function formBody(fields: JsonObject[], consumes: Json[]): JsonObject {
  const hasFile = fields.some(({ type, items }) => type === "file" || valueAt(items, ["type"]) === "file");
  const isMultipart = hasFile || (consumes.length > 0 && consumes.every((type) => `${type}`.startsWith("multipart/")));
  const byName = (make: (field: JsonObject) => Json) =>
    Object.fromEntries(fields.map((field) => [field.name, make(field)]));
  const required = fields.filter((field) => field.required).map(({ name }) => name as string);
  const media = {
    schema: {
      type: "object",
      properties: byName((field) => without(field, ["name", "in", "required", "collectionFormat"])),
      required,
    },
    encoding: byName(({ type, collectionFormat = "csv" }) => (type === "array" && STYLES[`${collectionFormat}`]) || {}),
  };
  return {
    required: required.length > 0,
    content: { [isMultipart ? "multipart/form-data" : "application/x-www-form-urlencoded"]: media },
  };
}

/** Only their types and schemas are read. */
function responsesOf(document: JsonObject, { responses, produces = document.produces }: JsonObject): JsonObject {
  const types = listOf(produces).length > 0 ? listOf(produces) : ["application/json"];
  const entries = Object.entries(isObject(responses) ? responses : {}).map(([status, response]) => {
    const schema = valueAt(response, ["schema"]) ?? {};
    return [status, { content: Object.fromEntries(types.map((type) => [type, { schema }])) }];
  });
  return Object.fromEntries(entries);
}

export function upgradeOperation(document: JsonObject, spec: JsonObject, parameters: JsonObject[]): JsonObject {
  const consumes = listOf(spec.consumes ?? document.consumes);
  const fields = parameters.filter((parameter) => parameter.in === "formData");
  const post = {
    parameters: parameters.filter((parameter) => !fields.includes(parameter)),
    consumes: consumes.length > 0 ? consumes : undefined,
  };
  const operation = valueAt(upgraded({ paths: { "/": { post } } }), ["paths", "/", "post"]) as JsonObject;
  return {
    ...spec,
    parameters: [],
    ...operation,
    responses: responsesOf(document, spec),
    ...(fields.length > 0 && { requestBody: formBody(fields, consumes) }),
  };
}
