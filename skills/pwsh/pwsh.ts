import type { SkillContext } from "skill-dispatcher";
import { runShell } from "../shell/bash.ts";
import type { PwshArgs } from "./types.generated.ts";

const PLAIN_UTF8 =
  "[Console]::OutputEncoding = $OutputEncoding = [Text.UTF8Encoding]::new(); $PSStyle.OutputRendering = 'PlainText'; $ProgressPreference = 'SilentlyContinue';";
/** By itself, PowerShell turns every program's failure into 1. */
const KEEP_EXIT_CODE = "if (-not $?) { exit ($LASTEXITCODE ? $LASTEXITCODE : 1) }";

export const pwsh = (args: PwshArgs, ctx: SkillContext) =>
  runShell(args, ctx, [
    "pwsh",
    "-NoProfile",
    "-NonInteractive",
    "-Command",
    `${PLAIN_UTF8} ${args.command}\n${KEEP_EXIT_CODE}`,
  ]);
