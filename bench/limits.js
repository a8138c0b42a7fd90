// Under a 256 MB heap: time and memory at the usual size and at ten times that, a refusal past each limit, and whether
// a hostile call stalls a healthy one. As root, also a disk that is really full. Needs Linux.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { median, post, scratchProject, spawnService, statusOf } from "./support.js";

const properties = {
  text: { pattern: "^(a+)+$" },
  ahead: { pattern: "^(?=a)(a+)+$" },
  rows: { uniqueItems: true, items: { required: ["id"] } },
};
const place = scratchProject(
  {
    include: ["skill-dispatcher/registry/skills.json"],
    skills: [
      { name: "echo", description: "d", entry: "a.mjs", parameters: { type: "object", properties } },
      { name: "huge", description: "d", entry: "a.mjs:huge" },
      { name: "yes", description: "d", command: { argv: ["yes"] } },
      { name: "range", description: "d", command: { argv: ["echo", "{{$count([1..9999999].($ * 2))}}"] } },
    ],
  },
  { "a.mjs": "export const run = (args) => args; export const huge = () => Array(1e6).fill('x'.repeat(1e4));" },
);
const { child, url } = await spawnService(place, { NODE_OPTIONS: "--max-old-space-size=256" });

async function timed(path, body) {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  const began = performance.now();
  const outcome = await post(url + path, text);
  return { code: outcome.error?.code ?? "ok", ms: performance.now() - began };
}

const rows = (count) => Array.from({ length: count }, (_, id) => ({ id }));
const GROWING = {
  "300 kB against a pattern": (n) => ["/skills/echo", { text: "a".repeat(300_000 * n) }],
  "10,000 unique objects": (n) => ["/skills/echo", { rows: rows(10_000 * n) }],
  "10,000 invalid items": (n) => ["/skills/echo", { rows: Array(10_000 * n).fill({}) }],
  "a batch of 10": (n) => ["/batch", { calls: Array(10 * n).fill({ skill: "echo" }) }],
  "a 200-character sum": (n) => ["/skills/calculator", { expression: `${"1+".repeat(99 * n)}1` }],
  "writing 300 kB": (n) => ["/skills/write_file", { path: "a", content: "line\n".repeat(60_000 * n) }],
};
for (const [label, request] of Object.entries(GROWING)) {
  const measure = async (n) => {
    const times = [];
    // Starts the count of peak memory afresh.
    writeFileSync(`/proc/${child.pid}/clear_refs`, "5");
    for (let round = 0; round < 5; round++) times.push((await timed(...request(n))).ms);
    return [median(times), statusOf(child, "VmHWM")];
  };
  await measure(1);
  const [[ms, mb], [tenMs, tenMb]] = [await measure(1), await measure(10)];
  console.log(
    `${label}: ${ms.toFixed(1)} ms, ${mb.toFixed(0)} MB; ten times that: ${(tenMs / ms).toFixed(1)} times the time, ${tenMb.toFixed(0)} MB`,
  );
}

const HOSTILE = [
  ["a 5 MB body", "/skills/echo", { text: "a".repeat(5e6) }, "TOO_LARGE"],
  ["100,000 levels", "/skills/echo", `{"a":${"[".repeat(1e5)}${"]".repeat(1e5)}}`, "TOO_LARGE"],
  ["a batch of 100,000", "/batch", { calls: Array(1e5).fill({ skill: "echo" }) }, "INVALID_REQUEST"],
  ["a 10 GB result", "/skills/huge", {}, "INVALID_OUTPUT"],
  ["endless output", "/skills/yes", {}, "SKILL_ERROR"],
  ["a runaway template", "/skills/range", {}, "SKILL_ERROR"],
  ["4 MB against a slow pattern", "/skills/echo", { text: `${"a".repeat(4e6)}!` }, "INVALID_ARGS"],
  ["a slow pattern with lookahead", "/skills/echo", { ahead: `${"a".repeat(99)}!` }, "INVALID_ARGS"],
  ["a 4 MB expression", "/skills/calculator", { expression: "9".repeat(4e6) }, "INVALID_ARGS"],
  ["a tower of powers", "/skills/calculator", { expression: `${"9!^".repeat(600)}9` }, "SKILL_ERROR"],
];
for (const [label, path, body, code] of HOSTILE) {
  const [hostile, healthy] = await Promise.all([timed(path, body), sleep(10).then(() => timed("/skills/echo", {}))]);
  assert.deepEqual([hostile.code, healthy.code], [code, "ok"], label);
  console.log(`${label}: ${code} in ${hostile.ms.toFixed(0)} ms; a call beside it took ${healthy.ms.toFixed(0)} ms`);
}
child.kill();

if (process.getuid() === 0) {
  const disk = join(place.root, "disk");
  mkdirSync(disk);
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=2m", "tmpfs", disk]);
  try {
    const small = await spawnService(place, { SKILLS_DATA_DIR: disk });
    const job = () => post(`${small.url}/skills/echo`, { pad: "x".repeat(50_000) }, { prefer: "respond-async" });
    await job();
    assert.throws(() => writeFileSync(join(disk, "filler"), Buffer.alloc(3e6)), { code: "ENOSPC" });
    const errors = [];
    for (let count = 0; count < 100; count++) errors.push((await job()).error);
    await sleep(300);
    assert.deepEqual(
      [errors.at(-1).code, (await post(`${small.url}/skills/echo`, {})).ok],
      ["STORE_UNAVAILABLE", true],
    );
    assert.match(errors.at(-1).message, /disk space/);
    rmSync(join(disk, "filler"));
    assert.ok((await job()).job);
    console.log(`a full disk: "${errors.at(-1).message}", and it recovered. The log said:\n${small.log()}`);
    small.child.kill();
  } finally {
    execFileSync("umount", ["--lazy", disk]);
  }
}
