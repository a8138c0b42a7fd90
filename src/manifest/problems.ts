import { setImmediate as nextTurn } from "node:timers/promises";
import { matcher, type Registry } from "../core/scope.ts";
import type { Skill } from "../core/skill.ts";
import { View } from "../core/view.ts";
import { errorAt, type Finding, lintDefaults, lintSchema, under, warningAt } from "../schema/lint.ts";
import { providerWarnings } from "../schema/providers.ts";
import { describeErrors, summarize } from "../schema/violations.ts";
import type { Env } from "../settings.ts";
import { pointerTo } from "../util/json.ts";
import { didYouMean } from "../util/text.ts";
import type { Catalog, Slot } from "./catalog.ts";
import { locate, type Manifest } from "./manifest.ts";
import type { Problem } from "./manifest-file.ts";

/** Names in `uses` and `steps` that lead nowhere. */
function grantFindings({ latest, definition }: Slot, registry: Registry, { definitions }: Manifest): Finding[] {
  const { layer } = registry.scope(definition.scope);
  return latest.grants.flatMap((reference, index) => {
    const [name = ""] = reference.split("@");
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

function accessFindings({ scopes, clients, definitions }: Manifest, registry: Registry, env: Env): Finding[] {
  const findings: Finding[] = [];
  if (scopes.size > 0) {
    const declared = definitions.map(({ record, malformed }) => ({
      name: record.name,
      aliases: (!malformed && record.aliases) || [],
    }));
    const known = [...declared, ...registry.root.layer.families()];
    for (const [name, filter] of scopes) {
      for (const list of ["allow", "deny"] as const) {
        for (const [index, pattern] of filter[list]?.entries() ?? []) {
          if (known.some(matcher([pattern]))) continue;
          const remedy =
            didYouMean(
              pattern,
              known.map((skill) => skill.name),
            ) || " Correct or remove it.";
          findings.push(
            warningAt(`${pointerTo("/scopes", name)}/${list}/${index}`, `"${pattern}" names no known skill.${remedy}`),
          );
        }
      }
    }
  }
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
  const warnings = providerWarnings(skill.record.name, skill.record.description, skill.parameters);
  findings.push(...warnings.map(([field, message]) => warningAt(`/${field}`, message)));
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

export const inOrder = (problems: Problem[]): Problem[] =>
  problems.toSorted((a, b) => a.file.localeCompare(b.file) || a.line - b.line || a.column - b.column);

/** Everything wrong with the skills of a catalog. Only a `deep` look loads them. Yields the thread as it goes. */
export async function findProblems(catalog: Catalog, registry: Registry, env: Env, deep: boolean): Promise<Problem[]> {
  const { manifest, slots } = catalog;
  const problems = [...manifest.problems, ...catalog.omissions(deep), ...catalog.refused];
  for (const [index, slot] of slots.entries()) {
    if (index % 100 === 99) await nextTurn();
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
  for (const finding of accessFindings(manifest, registry, env))
    problems.push(...(manifest.files[0] ? [manifest.files[0].locate(finding)] : []));
  if (deep) problems.push(...manifest.files.flatMap((file) => file.repeatedKeys()));
  return inOrder(problems);
}
