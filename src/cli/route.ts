import { reportLeftOut } from "./left-out.ts";
import type { Output } from "./output.ts";
import { type CommonOptions, withSession } from "./session.ts";

export const route = (out: Output, message: string, options: CommonOptions & { execute: boolean }) =>
  withSession(options, async ({ service, skills, signal }) => {
    await skills.ready();
    reportLeftOut(service.catalog, options);
    await service.loadCanaryRollbacks();
    const result = await skills.route({ message, execute: options.execute }, { signal });
    out.json(result, options.json);
    return result.calls.some(({ ok }) => ok === false) ? 1 : 0;
  });
