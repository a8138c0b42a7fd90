import { isUtf8 } from "node:buffer";
import { buffer } from "node:stream/consumers";
import { omissionWarnings } from "../catalog/omissions.ts";
import type { Job, StepWait } from "../core/call/job.ts";
import { isObject, parseJson } from "../util/json.ts";
import { decodeUtf8 } from "../util/text.ts";
import { visible } from "../util/visible.ts";
import type { CallerOptions } from "./as-caller.ts";
import { chosenCaller } from "./as-caller.ts";
import { reportLeftOut } from "./left-out.ts";
import { pathArguments, requireTarget, saveResult, storeLocalFile } from "./local-files.ts";
import { type Output, printErr, problemLine, quoted, UsageError } from "./output.ts";
import { type CommonOptions, withSession } from "./session.ts";
import { stepText } from "./step-text.ts";

async function readStdin(): Promise<string> {
  const bytes = await buffer(process.stdin);
  if (isUtf8(bytes)) return decodeUtf8(bytes);
  throw new UsageError("The arguments on stdin are not UTF-8; they may be UTF-16 or GBK. Send JSON in UTF-8.");
}

const callerFlags = ({ caller, claims }: CallerOptions) =>
  (caller === undefined ? "" : ` --caller ${quoted(caller)}`) +
  (claims === undefined ? "" : ` --claims ${quoted(claims)}`);

/** This process ends here, so the job does not go on by itself unless a service runs. */
function adviceFor(
  { id, state, account, waitsFor, expiresAt }: Job,
  waitsAt: StepWait,
  options: CallerOptions,
): string {
  const { step, signal } = waitsAt;
  const stored = `Job ${id} is stored, at ${stepText(waitsAt, 200)}`;
  // Connecting comes first, since it listens on the service's port.
  if (account)
    return `${stored}\nRun: skill-dispatcher connect ${quoted(account.name)}${callerFlags(options)}\nIt then goes on with "skill-dispatcher serve" running.`;
  const when = waitsFor ? `once job ${waitsFor} has ended` : `at ${expiresAt}`;
  const next: Record<string, string> = {
    awaiting_approval: `run: skill-dispatcher approve ${id} --step ${quoted(step)}`,
    awaiting_input: "answer it in the console.",
    interrupted: `run: skill-dispatcher resume ${id} --step ${quoted(step)}, with --retry or --result`,
    waiting: signal === undefined ? `it goes on ${when}.` : `run: skill-dispatcher signal ${quoted(signal)}`,
  };
  return `${stored}\nWith "skill-dispatcher serve" running, ${next[state]}`;
}

export async function call(
  out: Output,
  name: string,
  text = "{}",
  options: CommonOptions & CallerOptions & { repair?: boolean; out?: string },
) {
  const source = text === "-" ? await readStdin() : text;
  const args = options.repair ? source : parseJson(source.trim() || "{}");
  if (args === undefined) {
    throw new UsageError(
      `The arguments are not JSON. Write them as in '{"text":"hi"}', or pass - to read them from stdin.`,
    );
  }
  if (options.out !== undefined) requireTarget(options.out);
  return withSession(options, async ({ service, signal }) => {
    await service.loadCanaryRollbacks();
    const caller = await chosenCaller(service, options);
    const view = service.registry.scopeOf(caller).view();
    const { files } = service;
    const skill = view.skill(name);
    // No service may be running to do it.
    if ((skill?.takesFiles || skill?.code.givesFile) && service.store.exists) await files.purge().catch(() => {});
    for (const { value, replace } of skill?.takesFiles && isObject(args) ? pathArguments(args, skill) : [])
      replace(await storeLocalFile(files, caller, value as string, signal));
    const result = await service.pipeline.call(name, args, {
      origin: { caller },
      view,
      signal,
      author: options.repair ? "model" : "program",
    });
    out.json(result, options.json);
    if (result.ok && options.out !== undefined)
      for (const path of await saveResult(files, caller, result.result, options.out))
        printErr(`Saved ${visible(path)}.`);
    if (result.job?.waitsAt) printErr(adviceFor(result.job, result.job.waitsAt, options));
    const omitted = result.ok
      ? []
      : service.catalog.omitted.filter(({ definition }) => definition.record.name === name);
    for (const reason of omissionWarnings(omitted)) printErr(problemLine(reason));
    reportLeftOut(service.catalog, options);
    return result.ok ? 0 : 1;
  });
}
