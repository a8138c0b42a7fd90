import { realpathSync } from "node:fs";
import { internalFieldsOf, withJsonSchemas } from "../core/registry/standard-schema.ts";
import { toJson } from "../core/values/json-value.ts";
import type { SkillFields } from "../core/values/types.ts";
import type { Modules } from "../modules/modules.ts";
import { loadFailure } from "../modules/resolve-entry.ts";
import { errorAt, type Finding } from "../schema/finding.ts";
import { type AgentSkill, readAgentSkill } from "../skill-md/agent-skill.ts";
import type { LineMessage } from "../skill-md/frontmatter.ts";
import { MarkdownError } from "../skill-md/skill-markdown.ts";
import { within } from "../util/async.ts";
import type { JsonObject } from "../util/json.ts";
import { signatureOf } from "../util/sources.ts";
import { messageOf } from "../util/text.ts";
import type { Definition, Manifest } from "./manifest.ts";
import { ManifestFile } from "./manifest-file.ts";
import type { Problem } from "./problem.ts";
import { definitionErrors } from "./shape.ts";

const IMPORT_TIMEOUT_MS = 5000;

/** Reads the files that are one skill each: code whose default export is a definition, and SKILL.md. */
export class SkillFiles {
  /** A broken edit leaves a file with no record at all, so its last good one is kept here. */
  readonly #lastGood = new Map<string, SkillFields>();
  readonly #lastGoodMarkdown = new Map<string, AgentSkill>();

  /** Whether a file's import failed in the latest reading. */
  hasFailedImports = false;
  #held: (() => Promise<void>)[] = [];

  constructor(private readonly modules: Modules) {}

  /** Call before each re-read. Returns a function that releases the modules of the previous read. */
  beginRead(): () => Promise<unknown> {
    const held = this.#held;
    this.#held = [];
    this.hasFailedImports = false;
    return () => Promise.all(held.map((release) => release()));
  }

  readMarkdown(path: string, root: string, manifest: Manifest): Definition[] {
    manifest.sources.set(path, signatureOf(path));
    const report = (severity: Problem["severity"], { line, message }: LineMessage) =>
      manifest.problems.push({ severity, file: path, line, column: 1, message });
    try {
      const { warnings, ...skill } = readAgentSkill(path, root);
      for (const warning of warnings) report("warning", warning);
      this.#lastGoodMarkdown.set(path, skill);
    } catch (error) {
      report("error", error instanceof MarkdownError ? error : { line: 1, message: messageOf(error) });
    }
    const skill = this.#lastGoodMarkdown.get(path);
    return skill ? [{ ...skill, file: new ManifestFile(path, {}), pointer: "", root }] : [];
  }

  async read(path: string, root: string, byGlob: boolean, manifest: Manifest): Promise<Definition[]> {
    const file = new ManifestFile(path, {});
    manifest.sources.set(path, signatureOf(path));
    const { module, release } = this.modules.acquire(realpathSync(path));
    this.#held.push(release);
    let findings: Finding[] = [];
    try {
      const exports = await within(IMPORT_TIMEOUT_MS, module.exports.catch(loadFailure), () => {
        throw new Error(`It was still loading after ${IMPORT_TIMEOUT_MS / 1000} s. Move slow set-up into "run".`);
      });
      const { run, dispose: _, ...rest } = (exports.default ?? {}) as Record<string, unknown>;
      if (typeof run === "function") {
        const fields = { ...(toJson(withJsonSchemas(rest)) as JsonObject), entry: `${path}:default` };
        findings = definitionErrors(fields);
        if (findings.length === 0)
          this.#lastGood.set(path, { ...fields, ...internalFieldsOf(rest) } as unknown as SkillFields);
      } else {
        this.#lastGood.delete(path);
        // A glob may also match helpers.
        if (!byGlob)
          findings = [errorAt("", "This file's default export is no skill. Export { name, description, run }.")];
      }
    } catch (error) {
      this.hasFailedImports = true;
      findings = [errorAt("", messageOf(error))];
    }
    for (const [source, signature] of module.sources()) manifest.sources.set(source, signature);
    manifest.problems.push(...findings.map((finding) => file.locate(finding)));
    const record = this.#lastGood.get(path);
    return record ? [{ record, file, pointer: "", root }] : [];
  }
}
