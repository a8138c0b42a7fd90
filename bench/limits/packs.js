import assert from "node:assert/strict";
import { readdirSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { endsAfter, savesUntilListed, sendEndlessly } from "./subject.js";

const packs = (...names) => names.map((name) => `skill-dispatcher/registry/${name}.json`);

export const PACK_LIMITS = {
  "`run_code`, `web_fetch`": {
    async check(subject) {
      const { gives, mock, mockUrl } = subject;
      const overrides = { web_fetch: { config: { allowHosts: [new URL(mockUrl).host] } } };
      await savesUntilListed(subject, { include: packs("code", "web"), overrides }, "run_code");
      await endsAfter(10, gives("run_code", { code: "while (true);" }, "SKILL_ERROR"));
      await gives("run_code", { code: "for (const all = []; ; ) all.push(Array(1e5).fill(1));" }, "SKILL_ERROR");
      mock.answer = (response) => sendEndlessly(response, "text/html", "x".repeat(10_000));
      assert.match((await gives("web_fetch", { url: mockUrl }, "SKILL_ERROR")).error.message, /too large/);
    },
  },
  "Saved skills": {
    async check(subject) {
      await savesUntilListed(subject, { include: packs("saved") }, "save_skill");
      const save = (name, code) => subject.gives("save_skill", { name, description: "One", code: "return 1" }, code);
      for (let index = 0; index < 50; index++) await save(`one_${index}`, "ok");
      await save("one_more", "SKILL_ERROR");
      for (let index = 0; index < 50; index++) await subject.gives("delete_skill", { name: `one_${index}` }, "ok");
    },
  },
  "A saved skill": {
    async check(subject) {
      await savesUntilListed(subject, { include: packs("saved") }, "save_skill");
      const skill = { name: "same", description: "Same", parameters: { type: "object" }, code: "return args" };
      const save = (fields, code) => subject.gives("save_skill", { ...skill, ...fields }, code);
      await save({ code: "1".repeat(20_001) }, "SKILL_ERROR");
      await save({ parameters: { description: "x".repeat(4000) } }, "SKILL_ERROR");
      await save({ description: "x".repeat(1001) }, "SKILL_ERROR");
      await save({}, "ok");
      await subject.gives("same", { text: "x".repeat(100_000) }, "SKILL_ERROR");
      await subject.gives("delete_skill", { name: "same" }, "ok");
    },
  },
  "`lsp`": {
    async check(subject) {
      const servers = [{ command: ["cat"], languages: { ".ts": "typescript" } }];
      await savesUntilListed(subject, { include: packs("lsp"), overrides: { lsp: { config: { servers } } } }, "lsp");
      subject.write("workspace/large.ts", "a");
      truncateSync(join(subject.root, "workspace/large.ts"), 1e9);
      const { error } = await subject.gives("lsp", { operation: "diagnostics", path: "large.ts" }, "SKILL_ERROR");
      assert.match(error.message, /too large/);
    },
  },
  "`read_file`": {
    async check({ write, result }) {
      write("workspace/lines", "line\n".repeat(1e6));
      write("workspace/line", "x".repeat(5e7));
      assert.match(await result("read_file", { path: "lines" }), /^.{7400,7600}Go on with start_line=\d+\.\]$/s);
      assert.match(await result("read_file", { path: "line" }), /^1\tx{6000,6001}… \[The rest/);
    },
  },
  "`edit_file`, `read_image`": {
    async check({ write, root, gives }) {
      write("workspace/large", "a");
      truncateSync(join(root, "workspace/large"), 1e9);
      const refusals = [
        await gives("edit_file", { path: "large", old_string: "a", new_string: "b" }, "SKILL_ERROR"),
        await gives("read_image", { path: "large" }, "SKILL_ERROR"),
      ];
      for (const { error } of refusals) assert.match(error.message, /too large/);
    },
  },
  "`list_directory`, `glob`, `search_in_files`": {
    async check({ write, result }) {
      for (let index = 0; index < 2000; index++) write(`workspace/${index}`, "match\n".repeat(100));
      for (const [name, args, field, length] of [
        ["list_directory", {}, "entries", 200],
        ["glob", { pattern: "*" }, "files", 200],
        ["search_in_files", { pattern: "match" }, "matches", 50],
        ["search_in_files", { pattern: "match", limit: 1000 }, "matches", 1000],
      ]) {
        const found = await result(name, args);
        assert.deepEqual([found[field].length, /more/.test(found.more)], [length, true]);
      }
    },
  },
  "Backups of replaced files": {
    async check({ root, result }) {
      for (let count = 0; count < 520; count++) await result("write_file", { path: "a", content: `${count}` });
      assert.equal(readdirSync(join(root, ".data/backups")).length, 500);
    },
  },
  "`bash`'s time": {
    waits: true,
    async check({ result, gives }) {
      await gives("bash", { command: "true", timeout_ms: 3_600_001 }, "INVALID_ARGS");
      assert.equal((await endsAfter(120, result("bash", { command: "sleep 200" }))).timed_out, true);
    },
  },
  "`bash`'s output": {
    async check({ result }) {
      const { stdout, stderr } = await result("bash", { command: "yes | head -c 100M; yes | head -c 100M >&2" });
      assert.match(stdout, /^\[The first \d+ characters are cut.*\n[y\n]{1,5000}$/);
      assert.match(stderr, /^\[The first \d+ characters are cut.*\n[y\n]{1,1500}$/);
    },
  },
  Terminals: {
    async check({ result, gives, save, manifest }) {
      const { output } = await result("terminal_open", { command: "seq 1000000", wait_ms: 20_000 });
      assert.match(output, /^\[The first \d+ characters are cut.*\n[\d\n]{1,7000}$/);
      save({ ...manifest, overrides: { ...manifest.overrides, terminal_open: { config: { idleMs: 2000 } } } });
      await sleep(500);
      for (let count = 1; count < 8; count++) await result("terminal_open", { wait_ms: 0 });
      await gives("terminal_open", {}, "SKILL_ERROR");
      while ((await result("terminal_list", {})).terminals.length > 1) await sleep(100);
    },
  },
  "A `calculator` expression": {
    async check({ gives }) {
      await gives("calculator", { expression: "9".repeat(4e6) }, "INVALID_ARGS");
      await gives("calculator", { expression: `${"9!^".repeat(600)}9` }, "SKILL_ERROR");
    },
  },
};
