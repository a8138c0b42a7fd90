// A disk that is really full, under the log and the database. Needs Linux, and root to mount it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { post, scratchProject, spawnService } from "./support.js";

const echo = { name: "echo", description: "d", entry: "a.mjs", parameters: { type: "object" } };
const place = scratchProject([echo], { "a.mjs": "export const run = (args) => args;" });
const disk = join(place.root, "disk");
mkdirSync(disk);
execFileSync("mount", ["-t", "tmpfs", "-o", "size=2m", "tmpfs", disk]);
try {
  const service = await spawnService(place, { SKILLS_DATA_DIR: disk });
  const job = () => post(`${service.url}/skills/echo`, { pad: "x".repeat(50_000) }, { prefer: "respond-async" });
  await job();
  assert.throws(() => writeFileSync(join(disk, "filler"), Buffer.alloc(3e6)), { code: "ENOSPC" });
  const errors = [];
  for (let count = 0; count < 100; count++) errors.push((await job()).error);
  await sleep(300);
  assert.deepEqual(
    [errors.at(-1).code, (await post(`${service.url}/skills/echo`, {})).ok],
    ["STORE_UNAVAILABLE", true],
  );
  assert.match(errors.at(-1).message, /disk space/);
  rmSync(join(disk, "filler"));
  assert.ok((await job()).job);
  console.log(`a full disk: "${errors.at(-1).message}", and it recovered. The log said:\n${service.log()}`);
  service.child.kill();
} finally {
  execFileSync("umount", ["--lazy", disk]);
}
