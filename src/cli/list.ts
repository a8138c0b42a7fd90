import { LOCAL_CALLER } from "../core/call/origin.ts";
import { clip } from "../util/text.ts";
import { reportLeftOut } from "./left-out.ts";
import type { Output } from "./output.ts";
import { type CommonOptions, withSession } from "./session.ts";

export const list = (out: Output, { search, ...options }: CommonOptions & { search?: string }) =>
  withSession(options, async ({ service, skills }) => {
    await skills.ready();
    await service.registry.withSaved(service.registry.root, LOCAL_CALLER).refresh();
    reportLeftOut(service.catalog, options);
    const listing = search ? await skills.search(search) : { skills: skills.list() };
    const found = listing.skills;
    const width = found.reduce((widest, { name }) => Math.max(widest, name.length), 0);
    if (options.json) out.json(listing, true);
    else
      for (const { name, description } of found)
        out.line(`${name.padEnd(width)}  ${clip(description.split("\n")[0] ?? "", 100)}`);
    return 0;
  });
