import { isUtf8 } from "node:buffer";
import { buffer } from "node:stream/consumers";
import { parseJson } from "../util/json.ts";
import { decodeUtf8 } from "../util/text.ts";
import type { CallerOptions } from "./as-caller.ts";
import { chosenCaller } from "./as-caller.ts";
import { type Output, printErr, problemLine, UsageError } from "./output.ts";
import { type CommonOptions, withSession } from "./session.ts";

async function readStdin(): Promise<string> {
  const bytes = await buffer(process.stdin);
  if (isUtf8(bytes)) return decodeUtf8(bytes);
  throw new UsageError("The arguments on stdin are not UTF-8; they may be UTF-16 or GBK. Send JSON in UTF-8.");
}

export async function call(
  out: Output,
  name: string,
  text = "{}",
  options: CommonOptions & CallerOptions & { repair?: boolean } = {},
) {
  const source = text === "-" ? await readStdin() : text;
  const args = options.repair ? source : parseJson(source.trim() || "{}");
  if (args === undefined) {
    throw new UsageError(
      `The arguments are not JSON. Write them as in '{"text":"hi"}', or pass - to read them from stdin.`,
    );
  }
  return withSession(options, async ({ service, signal }) => {
    await service.loadCanaryRollbacks();
    const caller = await chosenCaller(service, options);
    const view = service.registry.scopeOf(caller).view();
    const result = await service.pipeline.call(name, args, {
      origin: { caller },
      view,
      signal,
      author: options.repair ? "model" : "program",
    });
    out.json(result, options.json);
    for (const reason of service.catalog.omissions(false))
      if (!result.ok && reason.skill === name) printErr(problemLine(reason));
    return result.ok ? 0 : 1;
  });
}
