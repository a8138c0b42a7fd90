// Imports real documents, and checks the request of each skill against its document on a loopback mock.
// Usage: node bench/openapi.js <document>...
import assert from "node:assert";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import SwaggerParser from "@apidevtools/swagger-parser";
import { Ajv2020 } from "ajv/dist/2020.js";
import qs from "qs";
import { createDispatcher } from "skill-dispatcher";
import { REPO, scratchProject } from "./support.js";

const FORMATS = {
  date: "2026-01-02",
  "date-time": "2026-01-02T03:04:05Z",
  email: "a@example.com",
  uri: "https://example.com/a",
  uuid: "123e4567-e89b-12d3-a456-426614174000",
};

/** A value with every optional part filled in, and text that needs encoding. */
function sample(schema, depth = 0) {
  if (schema.properties?.base64) return { filename: "a.png", base64: "AP+A" };
  const [choice] = schema.oneOf ?? schema.anyOf ?? [];
  if (schema.allOf)
    return Object.assign(
      {},
      ...[{ ...schema, allOf: undefined, type: "object" }, ...schema.allOf].map((part) => sample(part, depth)),
    );
  if (choice && !schema.properties) return sample(choice, depth);
  if (schema.enum || "const" in schema) return schema.const ?? schema.enum[0];
  const [type = schema.properties ? "object" : "string"] = [schema.type ?? []].flat();
  if (type === "object")
    return Object.fromEntries(
      Object.entries(schema.properties ?? {}).map(([name, part]) => [name, sample(part, depth + 1)]),
    );
  if (type === "array")
    return Array.from({ length: Math.min(schema.maxItems ?? 2, schema.uniqueItems ? 1 : 2) }, () =>
      sample(schema.items ?? {}, depth + 1),
    );
  if (type === "string")
    return (
      FORMATS[schema.format] ??
      (/base64/.test(schema.description)
        ? "AP+A"
        : schema.pattern
          ? (schema.examples?.[0] ?? "a")
          : "a b/c&d".slice(0, schema.maxLength).padEnd(schema.minLength ?? 0, "x"))
    );
  return type === "boolean" ? true : (schema.minimum ?? 1);
}

/** What a form or a query can say of a value: all is text, and what is empty is not there. */
function asFields(value) {
  if (typeof value !== "object") return `${value}`;
  const entries = Object.entries(value)
    .map(([key, item]) => [key, asFields(item)])
    .filter(([, item]) => item !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function assertFields(text, fields) {
  const parsed = qs.parse(text, { depth: 20, parameterLimit: Infinity });
  const expected = fields.map(({ name, value, style, explode, collectionFormat, type }) => {
    const isJoined = Array.isArray(value) && (explode === false || (type === "array" && collectionFormat !== "multi"));
    if (Array.isArray(value) && style === "deepObject")
      assert.ok(text.includes(encodeURIComponent(`${name}[0]`)) || !asFields(value), name);
    return [name, isJoined ? `${value}` : value];
  });
  assert.deepEqual(asFields(parsed), asFields(Object.fromEntries(expected)));
}

function assertSignedIn({ headers }, url, { security }, document) {
  for (const key of Object.keys(security[0] ?? {})) {
    const {
      type,
      scheme = type,
      name,
      in: place,
    } = (document.securityDefinitions ?? document.components.securitySchemes)[key];
    const sent = place === "query" ? url.searchParams.get(name) : headers[(name ?? "authorization").toLowerCase()];
    assert.equal(
      sent,
      type === "apiKey" ? "secret" : scheme === "basic" ? `Basic ${btoa("secret:secret")}` : "Bearer secret",
    );
    if (place === "query") url.searchParams.delete(name);
  }
}

async function assertBody({ headers, bytes }, args, { spec, parameters, method }) {
  const type = headers["content-type"]?.split(";")[0];
  const given = (name) => args.body?.[name] ?? args[`${name}_body`] ?? args[name];
  const inForm = parameters.filter((parameter) => parameter.in === "formData");
  const inBody = parameters.find((parameter) => parameter.in === "body");
  const content =
    spec.requestBody?.content ??
    Object.fromEntries((inBody || inForm[0] ? spec.consumes : []).map((each) => [each, inBody ?? {}]));
  if (type === undefined) {
    const hasFields = Object.values(content).some(
      ({ schema }) => Object.keys(schema?.properties ?? { any: 1 }).length > 0,
    );
    return assert.ok(!hasFields && bytes.length === 0, `no body for ${method}`);
  }
  assert.ok(content[type], `${type} is not declared`);
  const { schema = { properties: Object.fromEntries(inForm.map((field) => [field.name, field])) }, encoding = {} } =
    content[type];
  const properties = Object.entries(schema.properties ?? {}).filter(([, { readOnly }]) => !readOnly);
  if (type.includes("urlencoded"))
    return assertFields(
      `${bytes}`,
      properties.map(([name]) => ({ name, value: given(name), ...encoding[name] })),
    );
  if (type.includes("multipart")) {
    const form = await new Response(bytes, { headers }).formData();
    for (const [name] of properties) {
      const [sent, value] = [form.get(name), [given(name)].flat()[0]];
      if (encoding[name]?.style === "deepObject") {
        const key = typeof value === "object" ? Object.keys(value)[0] : "";
        assert.equal(form.get(`${name}[${key}]`), `${key ? value[key] : value}`);
      } else if (value.base64) assert.equal(Buffer.from(await sent.arrayBuffer()).toString("base64"), value.base64);
      else assert.equal(sent, typeof value === "object" ? JSON.stringify(value) : `${value}`);
    }
    return;
  }
  if (!type.includes("json")) return assert.ok([`${bytes}`, bytes.toString("base64")].includes(args.body));
  const body = JSON.parse(bytes);
  const writable = { ...schema, required: schema.required?.filter((name) => !schema.properties?.[name]?.readOnly) };
  const ajv = new Ajv2020({ strict: false, validateFormats: false, validateSchema: false });
  assert.ok(ajv.validate(writable, body), ajv.errorsText());
  if (properties.length === 0) assert.deepEqual(body, args.body);
  for (const [name] of properties) assert.deepEqual(body[name], given(name));
}

async function assertAgrees(request, args, operation, document) {
  const { path, method, parameters } = operation;
  const url = new URL(request.url, "http://mock");
  assert.equal(request.method, method);
  assert.equal(url.pathname, `/base${path.replace(/\{(.+?)\}/g, (_, name) => encodeURIComponent(args[name]))}`);
  assertSignedIn(request, url, operation, document);
  const query = parameters.filter((parameter) => parameter.in === "query");
  assertFields(
    url.search.slice(1),
    query.map((each) => ({ ...each, value: args[`${each.name}_query`] ?? args[each.name] })),
  );
  for (const { name } of parameters.filter((parameter) => parameter.in === "header"))
    assert.ok(request.headers[name.toLowerCase()], name);
  await assertBody(request, args, operation);
}

let last;
const mock = createServer(async (request, response) => {
  last = { method: request.method, url: request.url, headers: request.headers, bytes: await buffer(request) };
  response.end();
}).listen(0, "127.0.0.1");
await once(mock, "listening");

for (const file of process.argv.slice(2)) {
  const place = scratchProject({ include: ["api.json"], skills: [] });
  const [out, base] = [join(place.root, "api.json"), `http://127.0.0.1:${mock.address().port}/base`];
  console.log(
    spawnSync(process.execPath, [
      join(REPO, "dist/cli.js"),
      "import",
      "openapi",
      file,
      "--out",
      out,
      "--base-url",
      base,
    ])
      .stderr.toString()
      .trim(),
  );
  const written = readFileSync(out, "utf8");
  const records = JSON.parse(written).skills;
  const env = Object.fromEntries(written.match(/(?<=\{\{env\.)\w+/g)?.map((name) => [name, "secret"]) ?? []);
  const skills = await createDispatcher({ registry: place.registry, env });
  const problems = await skills.check();
  const document = await SwaggerParser.dereference(file);
  let agreeing = 0;
  for (const { name, parameters, http } of records) {
    const shape = (path) => path.replace(/\{+.+?\}+/g, "*");
    const [path, item] = Object.entries(document.paths).find(
      ([path, item]) => shape(path) === shape(http.url) && item[http.method.toLowerCase()],
    );
    const spec = { consumes: document.consumes, ...item[http.method.toLowerCase()] };
    const operation = {
      path,
      method: http.method,
      spec,
      parameters: [...(item.parameters ?? []), ...(spec.parameters ?? [])],
      security: spec.security ?? document.security ?? [],
    };
    try {
      const args = sample(parameters);
      const outcome = await skills.call(name, args);
      assert.ok(outcome.ok, outcome.error?.message);
      await assertAgrees(last, args, operation, document);
      agreeing++;
    } catch (error) {
      console.log(`  ${name}: ${error.message.slice(0, 400)}`);
    }
  }
  const total = Object.values(document.paths)
    .flatMap(Object.keys)
    .filter((key) => /^(get|put|post|patch|delete|head|options)$/.test(key)).length;
  const errors = problems.filter(({ severity }) => severity === "error").length;
  console.log(`=> ${agreeing} of ${total} agree; check: ${errors} errors, ${problems.length - errors} warnings\n`);
  if (agreeing < total || errors > 0) process.exitCode = 1;
  await skills.close();
}
mock.close();
