import type { Host } from "../kinds/kind.ts";
import { within } from "../util/async.ts";
import { stackOf } from "../util/text.ts";
import { disposeModule } from "./exports.ts";
import { type ImportedModule, moduleGraph } from "./module-graph.ts";
import { DISPOSE_MS } from "./resolve-entry.ts";

/** A loaded version of a module, which all of its skills share. */
export class ModuleUse {
  readonly #unlisten: () => void;

  constructor(
    readonly module: ImportedModule,
    private readonly host: Host,
  ) {
    this.#unlisten = moduleGraph().growth.add(host.sourcesGrew);
  }

  async close(): Promise<void> {
    this.#unlisten();
    const dispose = async (exports: Record<string, unknown>) => {
      if (await disposeModule(exports)) this.module.forget();
    };
    await within(
      DISPOSE_MS,
      this.module.exports.then(dispose, () => {}),
    ).catch((error) => {
      this.module.forget();
      this.host.log.error(`dispose() of ${this.module.url} threw`, { stack: stackOf(error) });
    });
  }
}
