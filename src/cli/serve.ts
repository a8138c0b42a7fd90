import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { createServer } from "../http/server.ts";
import { SetupError } from "../settings.ts";
import { messageOf, plural } from "../util/text.ts";
import { say } from "./output.ts";
import { type CommonOptions, withSession } from "./session.ts";

export const serve = (options: CommonOptions & { port?: number; host?: string }) =>
  withSession(options, async ({ service, skills, signal }) => {
    const { port = service.settings.port, host = service.settings.host } = options;
    const app = createServer(skills);
    await app.listen({ port, host }).catch((error: NodeJS.ErrnoException) => {
      const cause = error.code === "EADDRINUSE" ? "it is in use" : messageOf(error);
      throw new SetupError(`Cannot listen on ${host}:${port}: ${cause}. Choose another with --port or --host.`);
    });
    const shown = ["0.0.0.0", "::"].includes(host) ? "localhost" : host.includes(":") ? `[${host}]` : host;
    const count = plural(service.registry.root.view().families.length, "skill");
    say(`Serving ${count} at http://${shown}:${(app.server.address() as AddressInfo).port}`);
    void service.manifest.report();

    if (!signal.aborted) await once(signal, "abort");
    say("Finishing running calls. Send the signal again to stop at once.");
    await Promise.all([app.close(), service.close()]);
    return 0;
  });
