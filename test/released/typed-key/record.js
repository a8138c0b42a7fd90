// Has a release that knew `typed` store a waiting job for each skill, and roll back the canary.
// Usage: node test/released/typed-key/record.js <the built checkout of 7922b70>
import { cpSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Sqlite from "libsql";

const { createDispatcher, createServer } = await import(join(process.argv[2], "dist/index.js"));
const root = mkdtempSync(join(tmpdir(), "skills-"));
for (const name of ["skills.json", "pack.json", "shop.py"]) cpSync(join(import.meta.dirname, name), join(root, name));
const env = { PATH: process.env.PATH, SKILLS_APPROVAL_SECONDS: "2147483647" };
const skills = await createDispatcher({ registry: join(root, "skills.json"), env });
const app = createServer(skills);
await app.listen({ port: 0, host: "127.0.0.1" });
const jobs = {};
for (const name of ["with_key", "without_key", "key_false", "overridden", "mixed"])
  jobs[name] = (await skills.call(name, { amount: 5 })).job.id;
jobs.repeated = (await skills.call("with_key", { amount: 6 }, { repair: true })).job.id;
await skills.call("versioned", { amount: 5 });
await app.close();
await skills.close();
new Sqlite(join(root, ".data/state.db")).exec("pragma wal_checkpoint(truncate)");
cpSync(join(root, ".data/state.db"), join(import.meta.dirname, "state.db"));
writeFileSync(join(import.meta.dirname, "jobs.json"), `${JSON.stringify(jobs, null, 2)}\n`);
