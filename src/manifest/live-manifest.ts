import type { Registry } from "../core/scope.ts";
import type { Secrets } from "../core/secrets.ts";
import type { Log } from "../core/types.ts";
import type { Runners } from "../runners/runners.ts";
import { type Settings, SetupError } from "../settings.ts";
import { Catalog } from "./catalog.ts";
import { formatProblem, type Problem } from "./manifest-file.ts";
import { findProblems, inOrder } from "./problems.ts";
import { readManifest } from "./read.ts";
import { SkillFiles } from "./skill-files.ts";

/** A manifest that cannot be used. */
export class ManifestError extends SetupError {
  override readonly name = "ManifestError";

  constructor(readonly problems: Problem[]) {
    super(problems.map(formatProblem).join("\n"));
  }
}

interface Parts {
  settings: Settings;
  registry: Registry;
  runners: Runners;
  secrets: Secrets;
  log: Log;
}

/** The manifest that a dispatcher serves. */
export class LiveManifest {
  readonly catalog: Catalog;
  readonly #skillFiles = new SkillFiles();
  #reported = new Set<string>();

  constructor(private readonly parts: Parts) {
    this.catalog = new Catalog(parts.registry, parts.runners, parts.settings.env);
  }

  /** Throws a ManifestError with every problem if the manifest is malformed. */
  async start(deep: boolean): Promise<void> {
    const manifest = await readManifest(this.parts.settings.registry, this.#skillFiles);
    await this.catalog.apply(manifest);
    if (manifest.errors.length > 0)
      throw new ManifestError(inOrder([...manifest.errors, ...(await this.problems({ deep }))]));
  }

  async problems({ deep = false } = {}): Promise<Problem[]> {
    const { registry, settings, secrets } = this.parts;
    const problems = await findProblems(this.catalog, registry, settings.env, deep);
    return problems.map((problem) => ({ ...problem, message: secrets.scrub(problem.message) }));
  }

  /** Logs the problems that the last report did not have. */
  async report(): Promise<void> {
    const problems = await this.problems();
    const before = this.#reported;
    this.#reported = new Set(problems.map(formatProblem));
    for (const problem of problems) {
      const line = formatProblem(problem);
      if (!before.has(line)) this.parts.log[problem.severity === "error" ? "error" : "warn"](line);
    }
  }

  close(): Promise<void> {
    return this.catalog.close();
  }
}
