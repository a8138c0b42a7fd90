import { expect, test } from "vitest";
import { mockServer } from "../support/endpoints.ts";
import { cli, object, open, project } from "../support/project.ts";

const string = { type: "string" };
const list = { type: "array", items: { type: "integer" } };
const parameter = (name, place, schema, more) => ({ name, in: place, schema, ...more });
const body = (type, schema, more) => ({ required: true, content: { [type]: { schema, ...more } } });
const node = { $ref: "#/components/schemas/Node" };
const document = {
  openapi: "3.0.3",
  info: { title: "Tree", version: "1" },
  servers: [{ url: "/relative" }],
  components: {
    schemas: {
      Node: object(
        {
          id: string,
          size: { type: "number", minimum: 0, exclusiveMinimum: true, nullable: true, default: 1 },
          made: { ...string, readOnly: true },
          children: { type: "array", items: node },
        },
        ["made"],
      ),
    },
    securitySchemes: { key: { type: "apiKey", in: "query", name: "k" }, login: { type: "http", scheme: "basic" } },
  },
  paths: {
    "/nodes/{id}": {
      parameters: [parameter("id", "path", string)],
      put: {
        operationId: "save.Node",
        tags: ["write"],
        parameters: [parameter("id", "query", string)],
        requestBody: body("application/json", node),
        security: [{ login: [] }],
      },
      post: {
        operationId: "save node",
        requestBody: body("application/x-www-form-urlencoded", object({ in: list, "a[b]": string }), {
          encoding: { in: { explode: false } },
        }),
      },
      patch: { requestBody: body("multipart/mixed", object({})) },
    },
    "/find/{ids}{m}": {
      get: {
        operationId: "查找",
        security: [{ key: [] }],
        parameters: [
          parameter("ids", "path", list),
          parameter("m", "path", string, { style: "matrix" }),
          parameter("each", "query", list),
          parameter("pipe", "query", list, { style: "pipeDelimited" }),
          parameter("deep", "query", object({ a: string }), { style: "deepObject" }),
          parameter("flat", "query", object({ b: string })),
          parameter("pairs", "query", object({ c: string }), { explode: false }),
          parameter("X-Ids", "header", list),
          parameter("sid", "cookie", string),
        ],
      },
    },
  },
};

test("an imported operation sends the request that its document describes", async () => {
  const { url, requests } = await mockServer(() => ({}));
  const place = project({ include: ["api.json"], skills: [] }, { "doc.json": `\ufeff${JSON.stringify(document)}` });
  const run = (...args) => cli(["import", "openapi", "doc.json", "--out", "api.json", ...args], { cwd: place.root });
  expect((await run()).stderr).toContain("--base-url");
  expect((await run("--base-url", url)).stderr).toMatch(
    /Skipped PATCH \/nodes\/\{id\}: its body is multipart.*Set TREE_LOGIN_USER, TREE_LOGIN_PASSWORD, TREE_KEY/s,
  );
  const { skills } = await open(
    place,
    { TREE_LOGIN_USER: "u", TREE_LOGIN_PASSWORD: "p", TREE_KEY: "key" },
    { watch: false },
  );
  expect((await skills.check()).filter(({ severity }) => severity === "error")).toEqual([]);
  expect(skills.list().map(({ name, readOnly }) => [name, readOnly])).toEqual([
    ["save_node", undefined],
    ["save_node_2", undefined],
    ["get_find_ids_m", true],
  ]);

  await skills.call("save_node", { id: "a/b", id_query: "q", id_body: "b", size: null, children: [{ children: [] }] });
  await skills.call("save_node_2", { id: "1", in: [1, 2], a_b: "x" });
  await skills.call("get_find_ids_m", {
    ids: [1, 2],
    m: "x",
    each: [3, 4],
    pipe: [5, 6],
    deep: { a: "7" },
    flat: { b: "8" },
    pairs: { c: "9" },
    "X-Ids": [1, 2],
    sid: "a;b",
  });
  await skills.call("get_find_ids_m", { ids: [1], m: "x" });
  expect(requests).toMatchObject([
    {
      method: "PUT",
      url: "/nodes/a%2Fb?id=q",
      headers: { authorization: "Basic dTpw" },
      text: '{"id":"b","size":null,"children":[{"children":[]}]}',
    },
    { text: "in=1%2C2&a%5Bb%5D=x" },
    {
      url: "/find/1,2;m=x?each=3&each=4&pipe=5%7C6&deep%5Ba%5D=7&b=8&pairs=c%2C9&k=key",
      headers: { "x-ids": "1,2", cookie: "sid=a%3Bb" },
    },
    { url: "/find/1;m=x?k=key", headers: expect.not.objectContaining({ cookie: expect.anything() }) },
  ]);
  expect(
    (await skills.call("save_node", { id: "a", children: [{ children: [{ size: 0 }] }] })).error.details[0].path,
  ).toBe("/children/0/children/0/size");
  expect((await run("--base-url", url)).stderr).toContain("--force");
  expect((await run("--base-url", url, "--force", "--tag", "write", "--operation", "查找")).stderr).toContain(
    "Wrote 2 skills",
  );
});

test("a document and the files that it refers to are read as UTF-8, and a base URL's variable is required", async () => {
  const main = { openapi: "3.1.0", info: { title: "t", version: "1" }, paths: { "/a": { $ref: "路径 1.yaml" } } };
  const place = project([], { "文档 100%/doc.json": main, "文档 100%/路径 1.yaml": "\ufeffget:\r\n  summary: 你\r\n" });
  const options = ["--out", "api.json", "--force", "--base-url", "{{env.BASE}}"];
  const run = () => cli(["import", "openapi", "文档 100%/doc.json", ...options], { cwd: place.root });
  expect(await run()).toMatchObject({ code: 0 });
  expect(JSON.parse(place.read("api.json"))).toMatchObject({
    connections: { api: { http: { baseUrl: "{{env.BASE}}" } } },
    skills: [{ description: "你" }],
  });
  const inside = ["import", "openapi", "doc.json", "--out", "../spaced.json", "--base-url", "{{ env.BASE }}"];
  expect(await cli(inside, { cwd: place.path("文档 100%") })).toMatchObject({ code: 0 });
  expect((await cli(["check", "--registry", "spaced.json"], { cwd: place.root })).stdout).toContain(
    "until you set BASE",
  );
  place.write("文档 100%/路径 1.yaml", Buffer.from("get:\n  summary: \xc4\xe3\n", "latin1"));
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringMatching(/1\.yaml is not UTF-8/) });
});
