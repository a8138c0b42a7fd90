import { idlePatterns } from "../core/filter.ts";
import type { Registry } from "../core/registry.ts";
import { nameIn, type Skill } from "../core/skill.ts";
import { View } from "../core/view.ts";
import { locate, locateInMain, type Manifest } from "../manifest/manifest.ts";
import { inOrder, type Problem } from "../manifest/problem.ts";
import { errorAt, type Finding, under, warningAt } from "../schema/finding.ts";
import { lintDefaults, lintSchema } from "../schema/lint.ts";
import { providerWarnings } from "../schema/provider-warnings.ts";
import { describeErrors, summarize } from "../schema/violations.ts";
import type { Env } from "../settings/env.ts";
import { paced } from "../util/async.ts";
import { pointerTo } from "../util/json.ts";
import { didYouMean } from "../util/text.ts";
import type { Catalog, Slot } from "./catalog.ts";

/** Names in `uses` and `steps` that lead nowhere. */
function grantFindings({ latest, definition }: Slot, registry: Registry, { definitions }: Manifest): Finding[] {
  const { layer } = registry.scope(definition.scope);
  return latest.grants.flatMap((reference, index) => {
    const name = nameIn(reference);
    const family = layer.find(name);
    if (family && new View([family]).lookup(reference)) return [];
    const uses = latest.record.uses?.length ?? 0;
    const pointer = index < uses ? `/uses/${index}` : `/steps/${index - uses}/skill`;
    const names = definitions.map(({ record }) => record.name);
    return !family && names.includes(name)
      ? warningAt(
          pointer,
          `"${name}" is disabled, left out or in another scope, so calls to it fail. Make it available.`,
        )
      : errorAt(pointer, `There is no skill "${reference}".${didYouMean(name, names) || " Add it, or remove this."}`);
  });
}

function scopeFindings({ scopes, definitions }: Manifest, registry: Registry): Finding[] {
  if (scopes.size === 0) return [];
  const declared = definitions.map(({ record, malformed }) => ({
    name: record.name,
    aliases: (!malformed && record.aliases) || [],
  }));
  const known = [...declared, ...registry.root.layer.families()];
  return [...scopes].flatMap(([name, filter]) => under(pointerTo("/scopes", name), idlePatterns(filter, known)));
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
  if (findings.some(({ severity }) => severity === "error")) return findings;
  findings.push(...providerWarnings(skill.record.name, skill.record.description, skill.parameters));
  await skill.load();
  if (!skill.loaded) return findings;
  findings.push(...under("/parameters", lintDefaults(skill.parameters)));
  for (const [index, { args }] of examples.entries()) {
    const errors = skill.loaded.parameters.errors(structuredClone(args));
    const message = errors && `This example fails "parameters": ${summarize(describeErrors(errors, skill.writeOnly))}`;
    if (message) findings.push(warningAt(`/examples/${index}/args`, message));
  }
  return findings;
}

/** Everything wrong with the skills of a catalog. Only a `deep` look loads them. Yields the thread as it goes. */
export async function findProblems(catalog: Catalog, registry: Registry, env: Env, deep: boolean): Promise<Problem[]> {
  const { manifest, slots } = catalog;
  const problems = [...manifest.problems, ...catalog.omissions(deep), ...catalog.refused];
  for await (const slot of paced(slots)) {
    const { latest, serving, definition } = slot;
    const findings = [
      ...(deep ? await deepFindings(latest) : []),
      ...latest.inspect(),
      ...grantFindings(slot, registry, manifest),
    ];
    if (serving.record.canary && registry.scope(definition.scope).layer.find(serving.record.name)?.stable === serving) {
      findings.push(
        warningAt("/canary", 'No stable version serves, so this one gets every call. Add one, or remove "canary".'),
      );
    }
    const note = latest.fault && serving !== latest && !serving.fault ? " The last good definition still serves." : "";
    problems.push(...findings.map((finding) => locate(definition, { ...finding, message: finding.message + note })));
  }
  problems.push(...locateInMain(manifest, [...scopeFindings(manifest, registry), ...keyFindings(manifest, env)]));
  if (deep) problems.push(...manifest.files.flatMap((file) => file.repeatedKeys()));
  return inOrder(problems);
}
