// One hand-written route that validates and logs a line, and a list that is serialised for each request.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import fastify from "fastify";

const [port, logFile, manifest] = process.argv.slice(2);
const pino = createRequire(import.meta.resolve("fastify"))("pino");
const log = pino(pino.destination({ dest: logFile, sync: false, minLength: 4096 }));
const body = { type: "object", properties: { a: { type: "number" }, b: { type: "number" } }, required: ["a", "b"] };
const skills = manifest && JSON.parse(readFileSync(manifest, "utf8")).skills.map(({ entry: _, ...skill }) => skill);

const app = fastify();
app.post("/skills/add", { schema: { body } }, async ({ body: args }) => {
  log.info({ skill: "add", args, outcome: "ok" });
  return { ok: true, result: { sum: args.a + args.b } };
});
app.get("/skills", async () => ({ skills }));
await app.listen({ port: Number(port), host: "127.0.0.1" });
