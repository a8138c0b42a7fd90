import type { Dispatcher, DispatcherOptions } from "../api.ts";
import { Service } from "../dispatcher.ts";
import { LibraryDispatcher } from "../library.ts";
import { surviveStrayErrors } from "../log/stray-errors.ts";

export interface CommonOptions {
  registry?: string;
  json?: boolean;
}

export interface Session {
  service: Service;
  skills: Dispatcher;
  /** Aborts on Ctrl-C. */
  signal: AbortSignal;
}

/** Runs one command against the manifest, and closes everything after it. Resolves to the exit code. */
export async function withSession(
  options: DispatcherOptions,
  command: (session: Session) => Promise<number>,
  { thorough = false } = {},
): Promise<number> {
  const service = await Service.start({ registry: options.registry }, { needsManifest: true, thorough });
  surviveStrayErrors(service.log);
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => controller.abort());
  try {
    return await command({ service, skills: new LibraryDispatcher(service), signal: controller.signal });
  } finally {
    await service.close();
  }
}
