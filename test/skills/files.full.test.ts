import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, symlinkSync, truncateSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { withFiles } from "./pack-project.ts";

// A process's peak of memory never falls, so this test needs a process that has done little else.
test("reading ten lines of a 1 GB file keeps memory flat", async () => {
  const { use, path } = await withFiles({ "workspace/huge": "line\n".repeat(5000) });
  await use("read_file", { path: "huge" });
  truncateSync(path("workspace/huge"), 2 ** 30);
  const before = process.resourceUsage().maxRSS;
  // The last of them is the rest of the file, as one line.
  expect((await use("read_file", { path: "huge", start_line: 4992, end_line: 5001 })).split("\n")).toHaveLength(10);
  expect((process.resourceUsage().maxRSS - before) / 1024).toBeLessThan(50);
});

test.runIf(process.platform === "linux")(
  "no skill leaves the workspace while a folder is swapped for a link",
  async () => {
    const { use, path, read } = await withFiles({
      "workspace/d/a": "inside",
      "outside/a": "private",
      "outside/private": "",
    });
    symlinkSync(path("outside"), path("workspace/link"));
    // A write may make `d` anew while it is away, which is then moved aside.
    const swapping = `const { renameSync: move } = require("node:fs");
    const into = (from) => { for (;;) try { return move(from, "d") } catch { try { move("d", "made" + Math.random()) } catch {} } };
    for (const end = Date.now() + 120000; Date.now() < end; ) { move("d", "real"); into("link"); move("d", "link"); into("real") }`;
    const swapper = spawn(process.execPath, ["-e", swapping], { cwd: path("workspace") });
    onTestFinished(() => void swapper.kill());
    const seen = [];
    for (let round = 0; round < 300; round++) {
      seen.push(await use("read_file", { path: "d/a" }), await use("list_directory", { path: "d" }));
      await use("write_file", { path: `d/${round % 2 ? "a" : `new${round}/a`}`, content: "inside" });
      if (round % 5 > 0) continue;
      seen.push(await use("search_in_files", { pattern: "i" }), await use("glob", { pattern: "**" }));
    }
    expect(swapper.kill()).toBe(true);
    await once(swapper, "exit");
    expect(seen.filter((result) => JSON.stringify(result).includes("private"))).toEqual([]);
    expect(readdirSync(path("outside"))).toEqual(["a", "private"]);
    expect(read("outside/a")).toBe("private");
  },
  120_000,
);
