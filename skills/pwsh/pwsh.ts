import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { SkillContext } from "skill-dispatcher";
import { runShell } from "../shell/bash.ts";
import type { PwshArgs } from "./types.generated.ts";

/** By itself, PowerShell turns every program's failure into 1. */
const KEEP_EXIT_CODE = "if ($?) { exit 0 } else { exit ($LASTEXITCODE ? $LASTEXITCODE : 1) }";

/**
 * PowerShell buffers a table to size its columns, and loses it if the process exits first. So the command runs as a
 * script, whose `exit` ends only the script.
 */
const runnerOf = (script: string) => `
  [Console]::OutputEncoding = $OutputEncoding = [Text.UTF8Encoding]::new()
  $PSStyle.OutputRendering = 'PlainText'
  $ProgressPreference = 'SilentlyContinue'
  & { try { & '${script.replace(/['‘’]/g, "$&$&")}' } catch { $global:thrown = $_ } } | Out-Default
  if ($thrown) { [Console]::Error.Write(($thrown | Out-String)); exit 1 }
  exit $LASTEXITCODE`;

export async function pwsh(args: PwshArgs, ctx: SkillContext) {
  const folder = await mkdtemp(join(tmpdir(), "pwsh-"));
  try {
    const script = join(folder, "command.ps1");
    await writeFile(script, `${args.command}\n${KEEP_EXIT_CODE}`);
    const flags = ["-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass"];
    return await runShell(args, ctx, ["pwsh", ...flags, "-Command", runnerOf(script)]);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
