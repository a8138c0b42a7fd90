import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { minimalEnv, runProcess, type SkillContext, SkillError } from "skill-dispatcher";
import { Tail } from "./tail.ts";
import type { BashArgs, BashResult } from "./types.generated.ts";
import { workingFolder } from "./working-folder.ts";

const [DEFAULT_TIMEOUT_MS, BACKGROUND_TIMEOUT_MS] = [120_000, 3_600_000];
/** How long the answer waits for a command to obey SIGTERM. SIGKILL follows either way. */
const GRACE_MS = 200;

export async function runShell(
  { run_in_background, ...args }: BashArgs,
  ctx: SkillContext,
  argv: string[],
): Promise<BashResult> {
  const { command, workdir, timeout_ms = DEFAULT_TIMEOUT_MS } = args;
  if (command.includes("\0")) throw new SkillError("A command cannot hold a NUL character.");
  const cwd = await workingFolder(workdir, ctx);
  if (run_in_background) return { job_id: (await ctx.jobs.start({ timeout_ms: BACKGROUND_TIMEOUT_MS, ...args })).id };

  const output = { stdout: new Tail(5000), stderr: new Tail(1500), both: new Tail(6000) };
  let printed = 0;
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), timeout_ms);
  ctx.signal.addEventListener("abort", () => deadline.abort());
  const running = runProcess(argv, {
    cwd,
    env: minimalEnv(process.env),
    signal: ctx.signal.aborted ? ctx.signal : deadline.signal,
    onOutput(text, stream) {
      output[stream].add(text);
      output.both.add(text);
      printed += text.length;
      ctx.progress(printed, undefined, `${output.both}`);
    },
  });
  const overdue = once(deadline.signal, "abort").then(() => sleep(GRACE_MS, { exitCode: null, signal: "SIGKILL" }));
  const { exitCode, signal } = await Promise.race([running, overdue]).finally(() => clearTimeout(timer));
  return {
    exit_code: exitCode,
    signal,
    timed_out: deadline.signal.aborted,
    stdout: `${output.stdout}`,
    stderr: `${output.stderr}`,
  };
}

export const bash = (args: BashArgs, ctx: SkillContext) => runShell(args, ctx, ["bash", "-c", args.command]);
