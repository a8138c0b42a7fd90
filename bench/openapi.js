// Imports real documents, and holds the request of each skill against its document on a loopback mock.
// Usage: node bench/openapi.js <document>...
import assert from "node:assert";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import SwaggerParser from "@apidevtools/swagger-parser";
import { Ajv2020 } from "ajv/dist/2020.js";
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
  if (type === "string") return FORMATS[schema.format] ?? (schema.pattern ? (schema.examples?.[0] ?? "a") : "a b/c&d");
  return type === "boolean" ? true : (schema.minimum ?? 1);
}

function assertAgrees(request, args, { path, method, spec, parameters, security }, document) {
  const url = new URL(request.url, "http://mock");
  const given = (name, place) => args[`${name}_${place}`] ?? args[name];
  assert.equal(request.method, method.toUpperCase());
  assert.equal(url.pathname, `/base${path.replace(/\{(.+?)\}/g, (_, name) => encodeURIComponent(args[name]))}`);
  const query = parameters.filter((parameter) => parameter.in === "query");
  const expected = query.flatMap(({ name, explode = true }) =>
    (explode ? [given(name, "query")].flat() : [`${given(name, "query")}`]).map((value) => [name, `${value}`]),
  );
  assert.deepEqual([...url.searchParams], expected);
  for (const { name } of parameters.filter((parameter) => parameter.in === "header"))
    assert.ok(request.headers[name.toLowerCase()], name);
  for (const { type, scheme, name } of Object.keys(security[0] ?? {}).map(
    (key) => document.components.securitySchemes[key],
  )) {
    const credential =
      type === "apiKey" ? "secret" : scheme === "basic" ? `Basic ${btoa("secret:secret")}` : "Bearer secret";
    assert.equal(request.headers[(name ?? "authorization").toLowerCase()], credential);
  }
  const schema = spec.requestBody?.content["application/json"].schema;
  if (!schema) return assert.equal(request.body, "");
  const body = JSON.parse(request.body);
  const ajv = new Ajv2020({ strict: false, validateFormats: false, validateSchema: false });
  assert.ok(ajv.validate(schema, body), ajv.errorsText());
  for (const [name, { readOnly }] of Object.entries(schema.properties ?? {}))
    if (!readOnly) assert.deepEqual(body[name], args.body?.[name] ?? given(name, "body"));
}

let last;
const mock = createServer(async (request, response) => {
  last = { method: request.method, url: request.url, headers: request.headers, body: await text(request) };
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
  const records = JSON.parse(readFileSync(out, "utf8")).skills;
  const env = Object.fromEntries(
    records.flatMap(({ requires }) => requires?.env ?? []).map((name) => [name, "secret"]),
  );
  const skills = await createDispatcher({ registry: place.registry, env });
  const problems = await skills.check();
  const document = await SwaggerParser.dereference(file);
  let agreeing = 0;
  for (const { name, parameters, http } of records) {
    const shape = (path) => path.replace(/\{+.+?\}+/g, "*");
    const [path, item] = Object.entries(document.paths).find(
      ([path, item]) => base + shape(path) === shape(http.url) && item[http.method.toLowerCase()],
    );
    const spec = item[http.method.toLowerCase()];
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
      assertAgrees(last, args, operation, document);
      agreeing++;
    } catch (error) {
      console.log(`  ${name}: ${error.message}`);
    }
  }
  const errors = problems.filter(({ severity }) => severity === "error").length;
  console.log(
    `=> ${agreeing} of ${records.length} agree; check: ${errors} errors, ${problems.length - errors} warnings\n`,
  );
  if (agreeing < records.length || errors > 0) process.exitCode = 1;
  await skills.close();
}
mock.close();
