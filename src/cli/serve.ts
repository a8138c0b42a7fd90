import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { setFlagsFromString } from "node:v8";
import { createServer } from "../http/server.ts";
import { isLoopback } from "../util/loopback.ts";
import { SetupError } from "../util/setup-error.ts";
import { messageOf, plural } from "../util/text.ts";
import { printErr } from "./output.ts";
import { type WatchOptions, watchMode, withSession } from "./session.ts";

interface ServeOptions extends WatchOptions {
  port?: number;
  host?: string;
  allowAnonymous?: boolean;
}

export const serve = (options: ServeOptions) =>
  withSession({ ...options, watch: watchMode(options), runsJobs: true }, async ({ service, skills, signal }) => {
    const { port = service.settings.port, host = service.settings.host } = options;
    if (!isLoopback(host) && !service.keyring.required && !service.settings.allowAnonymous) {
      throw new SetupError(
        `With no key, anyone who reaches ${host} could run the skills. Set SKILLS_API_KEY, or pass --allow-anonymous.`,
      );
    }
    process.on("SIGHUP", () => void skills.reload());
    // V8 takes calls that wait together for long-lived data, and then makes every later one in the old generation.
    // That slows calls to mounted programs. A library leaves its host's flags alone, so it is set here.
    setFlagsFromString("--no-allocation-site-pretenuring");
    const app = createServer(skills);
    await app.listen({ port, host }).catch((error: NodeJS.ErrnoException) => {
      const cause = error.code === "EADDRINUSE" ? "it is in use" : messageOf(error);
      throw new SetupError(`Cannot listen on ${host}:${port}: ${cause}. Choose another with --port or --host.`);
    });
    const shown = ["0.0.0.0", "::"].includes(host) ? "localhost" : host.includes(":") ? `[${host}]` : host;
    const count = plural(service.registry.root.view().families.length, "skill");
    const tell = service.settings.logFormat === "json" ? service.log.info : printErr;
    tell(`Serving ${count} at http://${shown}:${(app.server.address() as AddressInfo).port}`);
    if (service.catalog.skills.some(({ definition }) => definition.record.approval === true)) {
      const now = service.keyring.required
        ? "Give agents the key of a client that is no admin."
        : "With no keys set, every local caller is the admin.";
      service.log.warn(`Approval binds an agent only if its key is not an admin's. ${now}`);
    }
    service.reloader.reportAfterStart();

    if (!signal.aborted) await once(signal, "abort");
    tell("Finishing running calls. Send the signal again to stop at once.");
    await Promise.all([app.close(), service.close()]);
    return 0;
  });
