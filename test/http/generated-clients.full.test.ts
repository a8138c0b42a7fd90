import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { object, REPO, serveStarter, skill } from "../support/project.ts";
import { pythonWith, run } from "../support/python.ts";

const python = pythonWith("openapi-python-client");

const PYTHON = `
import json, sys
from skill_dispatcher_client import Client, models
from skill_dispatcher_client.api.service import service_batch, service_get_job
from skill_dispatcher_client.api.skills import total

client = Client(base_url=sys.argv[1])
args = models.TotalArgs(lines=[models.TotalArgsLine(count=2), models.TotalArgsLine(count=3)])
calls = [{"skill": "total", "args": args.to_dict()}, {"skill": "absent"}]
batch = service_batch.sync(client=client, body=models.ServiceBatchBody.from_dict({"calls": calls}))
job = total.sync(client=client, body=args, prefer="respond-async").job
print(json.dumps({
    "call": total.sync(client=client, body=args).result.count,
    "batch": [batch.results[0].result["count"], batch.results[1].error.code],
    "job": service_get_job.sync(job.id, client=client, wait=20).job.result["count"],
}))
`;

const TYPESCRIPT = `
import createClient from "openapi-fetch";
import type { paths } from "./api.ts";

const client = createClient<paths>({ baseUrl: process.argv[2] });
const body = { lines: [{ count: 2 }, { count: 3 }] };
const called = (await client.POST("/skills/total", { body })).data!;
const calls = [{ skill: "total", args: body }, { skill: "absent" }];
const { results } = (await client.POST("/batch", { body: { calls } })).data!;
const stored = (await client.POST("/skills/total", { body, params: { header: { Prefer: "respond-async" } } })).data!;
const params = { path: { id: "job" in stored ? stored.job.id : "" }, query: { wait: 20 } };
const { job } = (await client.GET("/jobs/{id}", { params })).data!;
const countOf = (result: unknown) => (result as { count: number }).count;
const call: number | undefined = "result" in called ? called.result.count : undefined;
const batch = results.map((each) => (each.ok ? countOf(each.result) : each.error.code));
console.log(JSON.stringify({ call, batch, job: countOf(job.result) }));
// @ts-expect-error A count is a number.
const wrong = () => client.POST("/skills/total", { body: { lines: [{ count: "2" }] } });
`;

const EXPECTED = { call: 5, batch: [5, "UNKNOWN_TOOL"], job: 5 };

async function served() {
  const service = await serveStarter();
  const line = object({ count: { type: "integer" } }, ["count"]);
  const lines = { type: "array", items: { $ref: "#/$defs/Line" } };
  const parameters = { ...object({ lines }, ["lines"]), $defs: { Line: line } };
  const add = ({ lines }) => ({ count: lines.reduce((sum, { count }) => sum + count, 0) });
  service.skills.register(skill("total", { parameters, returns: line, run: add }));
  service.skills.register(skill("job", { parameters, returns: line, run: add }));
  service.write("openapi.json", (await service.get("/openapi.json")).text);
  return service;
}

test("a client from openapi-python-client calls a skill, a batch and a job", async () => {
  const { root: cwd, url } = await served();
  const env = { PATH: `${join(python, "..")}:${process.env.PATH}` };
  const generate = ["generate", "--path", "openapi.json", "--meta", "none", "--fail-on-warning"];
  await run("openapi-python-client", generate, { cwd, env });
  expect(JSON.parse((await run(python, ["-c", PYTHON, url], { cwd })).stdout)).toEqual(EXPECTED);
}, 120_000);

test("a client from openapi-typescript calls a skill, a batch and a job, and is typed", async () => {
  const { root: cwd, url, write, path } = await served();
  write("package.json", { type: "module" });
  write("client.ts", TYPESCRIPT);
  // It needs an older TypeScript than the project's.
  await run("npm", ["install", "--silent", "openapi-typescript@7", "openapi-fetch", "typescript@5"], { cwd });
  symlinkSync(join(REPO, "node_modules/@types"), path("node_modules/@types"));
  await run("npx", ["openapi-typescript", "openapi.json", "-o", "api.ts"], { cwd });
  const strictly = "--strict --noEmit --skipLibCheck --module nodenext --allowImportingTsExtensions --types node";
  await run("npx", ["tsc", ...strictly.split(" "), "client.ts"], { cwd });
  const { stdout } = await run(process.execPath, [join(REPO, "node_modules/tsx/dist/cli.mjs"), "client.ts", url], {
    cwd,
  });
  expect(JSON.parse(stdout)).toEqual(EXPECTED);
}, 300_000);
