import { expect, test } from "vitest";
import { open } from "../support/project.ts";
import { UNGUARDED, withPacks } from "./pack-project.ts";

test("pwsh runs in the workspace, speaks Chinese, and reports failures as results", async () => {
  const { skills, read } = await open(withPacks(["pwsh"], { overrides: UNGUARDED }));
  const run = async (command, more) => (await skills.call("pwsh", { command, ...more })).result;
  expect(await run(`Set-Content a.txt '你好'; "它说 ""$(Get-Content a.txt)""" # comment`)).toMatchObject({
    exit_code: 0,
    stdout: '它说 "你好"\n',
  });
  expect(read("workspace/a.txt")).toBe("你好\n");
  expect((await run("sh -c 'exit 7'")).exit_code).toBe(7);
  expect(await run("Get-Item absent")).toMatchObject({
    exit_code: 1,
    stderr: expect.stringMatching(/Cannot find path/),
  });
  for (const failure of ["Get-Item absent", "exit 1", "throw 'absent'"])
    expect(await run(`[pscustomobject]@{ 名称 = '表格' }\n${failure}`), failure).toMatchObject({
      exit_code: 1,
      stdout: expect.stringContaining("表格"),
      stderr: expect.stringContaining(failure === "exit 1" ? "" : "absent"),
    });
  expect((await run("using namespace System.Text\nparam($n = 2)\n[StringBuilder]::new('a').Length + $n")).stdout).toBe(
    "3\n",
  );
  const { stderr } = await run("1 +* 2");
  expect(stderr).toContain("1 +* 2");
  expect(stderr).not.toMatch(/\[\d+;?\d*m|OutputEncoding/);
  expect((await run("Start-Sleep 60", { timeout_ms: 500 })).timed_out).toBe(true);
  const { job_id } = await run("1 + 1", { run_in_background: true });
  expect((await skills.jobs.get(job_id, { waitMs: 20_000 })).result.stdout).toBe("2\n");
}, 90_000);

test("pwsh is not listed where PowerShell is not installed", async () => {
  expect((await open(withPacks(["pwsh"]), { PATH: "/nowhere" })).skills.list()).toEqual([]);
});
