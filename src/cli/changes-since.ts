import { basename } from "node:path";
import { breakingChanges } from "../catalog/breaking-changes.ts";
import { offeredChanges } from "../catalog/offered-changes.ts";
import { SourceMerger } from "../catalog/source-merger.ts";
import type { SkillFields } from "../core/values/types.ts";
import { KIND_FIELDS } from "../kinds/kinds.ts";
import { emptyManifest, type Manifest } from "../manifest/manifest.ts";
import { ManifestFile } from "../manifest/manifest-file.ts";
import type { Problem } from "../manifest/problem.ts";
import { readManifest } from "../manifest/read-manifest.ts";
import { definitionErrors } from "../manifest/shape.ts";
import { warningAt } from "../schema/finding.ts";
import type { Service } from "../service/service.ts";
import { isObject, type Json, listOf } from "../util/json.ts";
import { Listeners } from "../util/listeners.ts";

const isListed = (skill: Json) =>
  isObject(skill) && KIND_FIELDS.every((field) => !(field in skill)) && definitionErrors(skill).length === 0;

/** What `list --json` printed, as a manifest. Undefined for any other file. */
function savedList(path: string): Manifest | undefined {
  const file = new ManifestFile(path);
  const skills = isObject(file.value) && Object.keys(file.value).length === 1 ? listOf(file.value.skills) : [];
  if (skills.length === 0 || !skills.every(isListed)) return undefined;
  const records = skills as unknown as SkillFields[];
  const definitions = records.map((record, index) => ({ record, file, pointer: `/skills/${index}`, root: "" }));
  return { ...emptyManifest(), definitions };
}

/** An older manifest with the skills that its sources offer today. They are started for this, and stopped again. */
async function withSources(manifest: Manifest, { reloader }: Service): Promise<Manifest> {
  const changes = new Listeners();
  const merger = new SourceMerger(reloader.host, () => changes.emit());
  try {
    for (;;) {
      const changed = changes.next();
      const { definitions, providers, problems } = await merger.merge(manifest);
      if (providers.some(({ list }) => list === "awaited")) await changed;
      else
        return { ...manifest, definitions, problems: providers.some(({ list }) => list !== "known") ? problems : [] };
    }
  } finally {
    await Promise.all((await merger.merge(emptyManifest())).dropped.map((source) => source.close?.()));
  }
}

/** An edit of a base that both extend would go unseen. */
function sharedBases({ files: [older] }: Manifest, { files: [newer] }: Manifest): Problem[] {
  const isShared = ({ path }: ManifestFile) => newer?.chain.some((file) => file.path === path);
  const shared = older?.chain.slice(0, -1).find(isShared);
  if (!older || !shared) return [];
  const remedy = 'Compare with a checkout of the older commit, or with what "list --json" printed then.';
  return [
    older.locate(
      warningAt("/extends", `This extends today's ${basename(shared.path)}, whose edits are not seen. ${remedy}`),
    ),
  ];
}

/** For `check --against`, which takes an older manifest or a saved list. */
export async function changesSince(path: string, service: Service): Promise<Problem[]> {
  const { catalog, reloader, secrets } = service;
  const read = savedList(path) ?? (await readManifest(path, reloader.skillFiles));
  if (read.errors.length > 0) return read.errors;
  const older = await withSources(read, service);
  const newer = { ...catalog.manifest, definitions: catalog.definitions };
  const unlisted = older.problems.map((problem) => ({ ...problem, message: secrets.scrub(problem.message) }));
  return [...sharedBases(read, newer), ...unlisted, ...breakingChanges(older, newer), ...offeredChanges(older, newer)];
}
