import { authWarnings } from "../access/auth-rules.ts";
import { unmatchedPatterns } from "../core/registry/filter.ts";
import type { Registry } from "../core/registry/registry.ts";
import { nameIn, type Skill } from "../core/registry/skill.ts";
import { View } from "../core/registry/view.ts";
import { upFrontApprovals } from "../core/registry/workflows.ts";
import type { Host } from "../kinds/kind.ts";
import { referencesOf } from "../kinds/kinds.ts";
import type { Definition } from "../manifest/manifest.ts";
import { locate, locateInMain, type Manifest } from "../manifest/manifest.ts";
import { ManifestFile } from "../manifest/manifest-file.ts";
import { mayMatchUnder } from "../manifest/overrides.ts";
import { type Problem, sortByPosition } from "../manifest/problem.ts";
import { webhookWarnings } from "../manifest/webhook-findings.ts";
import { concernsProperty } from "../schema/bound.ts";
import { errorAt, type Finding, isError, under, warningAt } from "../schema/finding.ts";
import { lintDefaults, lintSchema } from "../schema/lint.ts";
import { providerWarnings } from "../schema/provider-warnings.ts";
import { describeErrors, summarize } from "../schema/violations.ts";
import type { Env } from "../settings/env.ts";
import { triggerFindings } from "../triggers/findings.ts";
import { timeSliced } from "../util/async.ts";
import { pointerTo } from "../util/json.ts";
import { didYouMean } from "../util/text.ts";
import type { Catalog } from "./catalog.ts";
import { encryptionFindings } from "./encryption-findings.ts";
import { fileFindings, returnsFindings } from "./file-findings.ts";
import type { SkillSlot } from "./plan-skills.ts";
import type { Slot } from "./slot.ts";
import { activeVersion } from "./slot.ts";
import { stepFindings } from "./step-findings.ts";

/** Whether a name or a pattern could be that of a tool whose server has not listed it. */
const mayYetMatchIn = (registry: Registry) => (pattern: string) => mayMatchUnder(pattern, registry.unknownPrefixes);

/** Reports references to skills that do not exist or are unavailable. */
function grantFindings({ record, scope }: Definition, registry: Registry, { manifest }: Catalog): Finding[] {
  const { layer } = registry.scope(scope);
  const uses = record.uses?.map((reference, index) => ({ reference, pointer: `/uses/${index}` })) ?? [];
  return [...uses, ...referencesOf(record)].flatMap(({ reference, pointer }) => {
    const name = nameIn(reference);
    const family = layer.find(name);
    if (family && new View([family]).lookup(reference)) return [];
    // Its server's own problem is reported instead.
    if (!family && mayYetMatchIn(registry)(name)) return [];
    const names = [...manifest.definitions.map(({ record }) => record), ...registry.root.layer.families()].map(
      ({ name }) => name,
    );
    return !family && names.includes(name)
      ? warningAt(
          pointer,
          `"${name}" is disabled, left out or in another scope, so calls to it fail. Make it available.`,
        )
      : errorAt(pointer, `There is no skill "${reference}".${didYouMean(name, names) || " Add it, or remove this."}`);
  });
}

function agentFindings({ slot, definition }: SkillSlot, registry: Registry): Finding[] {
  const skills = slot.latest.code.agent?.skills;
  if (!skills) return [];
  const known = registry.scope(definition.scope).layer.reachable();
  return under("/agent", unmatchedPatterns({ skills }, known, mayYetMatchIn(registry)));
}

/** Patterns that match nothing. A typo in one may expose a skill, or leave it without its hook. */
function patternFindings({ manifest }: Catalog, registry: Registry): Finding[] {
  const { scopes, hooks, definitions } = manifest;
  const mayYetMatch = mayYetMatchIn(registry);
  if (scopes.size === 0 && hooks.length === 0) return [];
  const declared = definitions.map(({ record, malformed }) => ({
    name: record.name,
    aliases: (!malformed && record.aliases) || [],
  }));
  const known = [...declared, ...registry.root.layer.families()];
  return [
    ...[...scopes].flatMap(([name, filter]) =>
      under(pointerTo("/scopes", name), unmatchedPatterns(filter, known, mayYetMatch)),
    ),
    ...hooks.flatMap(({ skills }, index) =>
      under(`/hooks/${index}`, unmatchedPatterns({ skills }, known, mayYetMatch)),
    ),
  ];
}

async function hookFindings({ manifest, hooks }: Catalog, deep: boolean): Promise<Finding[]> {
  if (deep) await Promise.all([...hooks.values()].map(({ latest }) => latest.load()));
  return manifest.hooks.flatMap(({ entry }, index) => under(`/hooks/${index}`, slotFindings(hooks.get(entry) as Slot)));
}

function keyFindings({ clients }: Manifest, env: Env): Finding[] {
  const findings: Finding[] = [];
  for (const [index, { name, keyEnv }] of clients.entries()) {
    const twin = clients.slice(0, index).find((other) => env[other.keyEnv] === env[keyEnv]);
    const pointer = `/clients/${index}/keyEnv`;
    if (!env[keyEnv]?.trim())
      findings.push(warningAt(pointer, `This variable is not set, so "${name}" is locked out. Set it.`));
    else if (twin || env[keyEnv] === env.SKILLS_API_KEY) {
      findings.push(
        errorAt(pointer, `"${name}" has the same key as "${twin?.name ?? "admin"}", so neither gets in. Change one.`),
      );
    }
  }
  return findings;
}

/** What shows only by compiling a skill's schemas and importing its code. */
async function deepFindings(skill: Skill): Promise<Finding[]> {
  if (skill.schemaErrors.length > 0) return [];
  const { parameters, returns, examples = [] } = skill.record;
  const findings = [
    ...under("/parameters", lintSchema(parameters ?? {})),
    ...under("/returns", lintSchema(returns ?? {})),
  ];
  if (findings.some(isError)) return findings;
  findings.push(...providerWarnings(skill.record.name, skill.record.description, skill.publishedParameters));
  await skill.load();
  if (!skill.loaded) return findings;
  findings.push(...under("/parameters", lintDefaults(skill.parameters)));
  for (const [index, { args, error }] of examples.entries()) {
    const errors = skill.loaded.parameters
      .errors(structuredClone(args))
      ?.filter((each) => !concernsProperty(each, skill.bound));
    const message =
      errors?.length && `This example fails "parameters": ${summarize(describeErrors(errors, skill.writeOnly))}`;
    if (message && !error) findings.push(warningAt(`/examples/${index}/args`, message));
  }
  return findings;
}

/** The problems of a slot's newest version, noting when the previous version is still running. */
function slotFindings(slot: Slot): Finding[] {
  const hasLastGood = slot.state === "replacing" && slot.latest.loadError && !slot.lastGood.loadError;
  const note = hasLastGood ? " The last good definition still serves." : "";
  return slot.latest.inspect().map((finding) => ({ ...finding, message: finding.message + note }));
}

function canaryFindings({ slot, definition }: SkillSlot, registry: Registry): Finding[] {
  const skill = activeVersion(slot);
  if (!skill?.record.canary || registry.scope(definition.scope).layer.find(skill.record.name)?.stable !== skill)
    return [];
  return [warningAt("/canary", 'No stable version serves, so this one gets every call. Add one, or remove "canary".')];
}

function approverFindings({ slot, definition }: SkillSlot, registry: Registry): Finding[] {
  return upFrontApprovals(slot.latest, registry.scope(definition.scope).layer)
    .filter(({ policy }) => policy?.by?.readsSentArgs)
    .map(({ label }) =>
      errorAt(
        "/name",
        `Nobody can approve this: it is approved before it starts, and the "by" of ${label} reads arguments that are not known then. Have that read only approver, caller and bound arguments.`,
      ),
    );
}

const neverDisposedWarning = (file: string): Problem =>
  new ManifestFile(file, {}).locate(
    warningAt(
      "",
      'Its dispose() never runs, since no handler or hook re-exports it. Add `export { dispose } from "…"` to those that import it.',
    ),
  );

/** All of a catalog's problems. Code is loaded only with `deep`. Yields to the event loop as it goes. */
export async function findProblems(
  catalog: Catalog,
  registry: Registry,
  host: Host,
  deep: boolean,
): Promise<Problem[]> {
  const { manifest } = catalog;
  const problems = [...manifest.problems, ...catalog.omissions(deep), ...catalog.problems];
  for await (const entry of timeSliced(catalog.skills)) {
    const { slot, definition } = entry;
    const findings = [
      ...(deep ? await deepFindings(slot.latest) : []),
      ...slotFindings(slot),
      ...returnsFindings(slot.latest),
      ...grantFindings(definition, registry, catalog),
      ...stepFindings(definition, registry),
      ...agentFindings(entry, registry),
      ...canaryFindings(entry, registry),
      ...approverFindings(entry, registry),
    ];
    problems.push(...findings.map((finding) => locate(definition, finding)));
  }
  const findings = [
    ...(await hookFindings(catalog, deep)),
    ...patternFindings(catalog, registry),
    ...keyFindings(manifest, host.settings.env),
    ...(manifest.auth ? authWarnings(manifest.auth, host.settings.env) : []),
    ...encryptionFindings(catalog, host.settings),
    ...fileFindings(catalog, host.settings),
    ...webhookWarnings(manifest.webhooks, host.settings.env),
    ...(await triggerFindings(manifest, { registry, env: host.settings.env, deep })),
  ];
  problems.push(...locateInMain(manifest, findings));
  if (deep) {
    problems.push(...manifest.files.flatMap((file) => file.repeatedKeys()));
    problems.push(...(await host.modules.neverDisposed()).map(neverDisposedWarning));
  }
  return sortByPosition(problems);
}
