import { DispatchError } from "../core/call/errors.ts";
import { type Caller, requireAdmin } from "../core/call/origin.ts";
import type { Family } from "../core/registry/layer.ts";
import { isInternal } from "../core/registry/layer.ts";
import { reach } from "../core/registry/reach.ts";
import type { Registry } from "../core/registry/registry.ts";
import type { Skill } from "../core/registry/skill.ts";
import { requestShape } from "../core/values/request-shape.ts";
import type { Secrets } from "../core/values/secrets.ts";
import { type KnownRequest, type KnownRequests, SOURCES } from "../store/known-requests.ts";
import { defined } from "../util/json.ts";
import { clip, digest } from "../util/text.ts";
import { wordingOf } from "./wording.ts";

export interface LabelledRequest {
  request: string;
  skill: string;
  /** `model` keeps a model-written request one, with its `language` and `wording`. Any other becomes an admin's. */
  source?: string;
  language?: string;
  wording?: string;
}

type NewRequest = Omit<KnownRequest, "id" | "createdAt">;
type Batch = Pick<KnownRequest, "skill" | "language" | "wording">;

const MAX_EXAMPLES_AT_ONCE = 10_000;
const MAX_PER_SKILL = 200;
const MAX_REQUEST_LENGTH = 4000;
/** In characters. Every process keeps all known requests in memory. */
const MAX_TOTAL_LENGTH = 32_000_000;

const TEXT = { type: "string" };
const LABEL = { ...TEXT, maxLength: 100 };
/** Other fields are ignored, so that a listing can be sent back unchanged. */
const EXAMPLE = {
  type: "object",
  properties: { request: { ...TEXT, pattern: "\\S", maxLength: MAX_REQUEST_LENGTH }, skill: TEXT },
  required: ["request", "skill"],
  if: { properties: { source: { const: "model" } }, required: ["source"] },
  // biome-ignore lint/suspicious/noThenProperty: a keyword of JSON Schema
  then: { properties: { language: LABEL, wording: LABEL } },
};
export const feedbackShape = requestShape<{ examples: LabelledRequest[] }>(
  { examples: { type: "array", items: EXAMPLE, maxItems: MAX_EXAMPLES_AT_ONCE } },
  ["examples"],
);

const lengthOf = (lists: Iterable<readonly KnownRequest[]>) =>
  [...lists].flat().reduce((sum, { request }) => sum + request.length, 0);

/** What the model wrote for a skill's earlier wording gives way to what it has written for the present one. */
function withoutOutdated(list: KnownRequest[], wording: string | undefined): KnownRequest[] {
  const upToDate = new Set(
    list.filter((each) => each.wording && each.wording === wording).map((each) => each.language),
  );
  return list.filter((each) => !each.wording || each.wording === wording || !upToDate.has(each.language));
}

/** Evicts by source, and then the oldest. */
function withinLimit(list: KnownRequest[]): KnownRequest[] {
  const evictionOrder = SOURCES.flatMap((source) => list.filter((each) => each.source === source));
  const evicted = new Set(evictionOrder.slice(0, Math.max(0, list.length - MAX_PER_SKILL)));
  return list.filter((each) => !evicted.has(each));
}

/** What an agent or a delegating handler passes on is not known, and a saved skill is its caller's own. */
const mayTakePrivateValues = ({ unlogged, code, record, hasDelegated }: Skill) =>
  unlogged.size > 0 || code.agent || hasDelegated || record.isSaved;

/** What admins, and the router, tell search about which requests belong to which skill. */
export class Feedback {
  constructor(private readonly parts: { knownRequests: KnownRequests; registry: Registry; secrets: Secrets }) {}

  /** Stores all or none. `dropped` counts those, old or new, that a full skill had no room for. */
  async add(caller: Caller, body: unknown): Promise<{ added: number; dropped: number }> {
    requireAdmin(caller);
    const { examples } = feedbackShape.parse(body);
    await this.parts.registry.whenListed();
    return this.#store(
      examples.map(({ request, skill, source, language, wording }) => ({
        request,
        skill: this.#nameOf(skill),
        ...(source === "model" ? { source, language, wording } : { source: "admin" }),
      })),
    );
  }

  /** The skills of every scope that search can find, or just the one that is named. */
  async teachable(caller: Caller, only?: string): Promise<Skill[]> {
    requireAdmin(caller);
    const { registry, knownRequests } = this.parts;
    await Promise.all([registry.whenListed(), knownRequests.refresh()]);
    const name = only === undefined ? undefined : this.#nameOf(only);
    const families = registry.scopes.flatMap((scope) => scope.view().families);
    const byName = new Map(families.toReversed().map((family) => [family.name, family.stable]));
    return [...byName.values()].reverse().filter(({ record }) => name === undefined || record.name === name);
  }

  /** False if the model has written these already, or if people's requests leave no room. */
  wantsRequests({ skill, language, wording }: Batch): boolean {
    const known = this.parts.knownRequests.of(skill);
    const written = known.filter(({ source }) => source === "model");
    const isWritten = written.some((each) => each.language === language && each.wording === wording);
    return !isWritten && known.length - written.length < MAX_PER_SKILL;
  }

  /** Stores a routed request, unless it may hold a private value for a skill in `called` or for one that they call. */
  async learn(request: string, called: Family[], succeeded: string[]): Promise<void> {
    const reached = called.flatMap(({ versions, layer }) => versions.flatMap((each) => reach(each, layer)));
    if (reached.some(mayTakePrivateValues)) return;
    if (succeeded.length === 0 || request.length > MAX_REQUEST_LENGTH) return;
    await this.#store(succeeded.map((skill) => ({ request, skill, source: "route" })));
  }

  async list(caller: Caller, { skill, source }: { skill?: string; source?: string } = {}): Promise<KnownRequest[]> {
    requireAdmin(caller);
    const { knownRequests } = this.parts;
    await knownRequests.refresh();
    const names = skill === undefined ? [...knownRequests.lists.keys()].sort() : [skill];
    return names.flatMap((name) => knownRequests.of(name)).filter((each) => !source || each.source === source);
  }

  /** Removes the requests that match every given field, and returns their count. */
  async remove(caller: Caller, which: Partial<Pick<KnownRequest, "id" | "skill">> & { source?: string }) {
    requireAdmin(caller);
    const { knownRequests } = this.parts;
    const fields = (["id", "skill", "source"] as const).filter((field) => which[field] !== undefined);
    if (fields.length === 0)
      throw new DispatchError("INVALID_REQUEST", 'Say which requests to remove: by "id", "skill" or "source".');
    let removed = 0;
    await knownRequests.change(() => {
      const changed = new Map<string, KnownRequest[]>();
      for (const [skill, list] of knownRequests.lists) {
        const kept = list.filter((each) => fields.some((field) => each[field] !== which[field]));
        if (kept.length < list.length) changed.set(skill, kept);
        removed += list.length - kept.length;
      }
      return changed;
    });
    return removed;
  }

  #find(reference: string): Family | undefined {
    return this.parts.registry.scopes
      .map(({ layer }) => layer.find(reference))
      .find((found) => found && !isInternal(found));
  }

  #nameOf(reference: string): string {
    const family = this.#find(reference);
    if (family) return family.name;
    const { message } = this.parts.registry.root.view().unknown(clip(reference, 100));
    throw new DispatchError("UNKNOWN_TOOL", `${message} Nothing was stored.`);
  }

  async #store(examples: NewRequest[]) {
    const { knownRequests, secrets } = this.parts;
    const counts = { added: 0, dropped: 0 };
    const createdAt = new Date().toISOString();
    const presentWording = (skill: string) => {
      const family = this.#find(skill);
      return family && wordingOf(family.stable).wording;
    };
    await knownRequests.change(() => {
      const grown = new Map<string, Map<string, KnownRequest>>();
      for (const { request: sent, ...example } of examples) {
        const { skill, source } = example;
        const request = secrets.scrubResult(sent).trim();
        const id = Buffer.from(digest(`${skill}\n${request}`), "base64url").toString("hex", 0, 8);
        const byId = grown.get(skill) ?? new Map(knownRequests.of(skill).map((each) => [each.id, each]));
        grown.set(skill, byId);
        const twin = byId.get(id);
        const isNewer =
          source === "model" && example.wording !== twin?.wording && example.wording === presentWording(skill);
        const outranks = !twin || SOURCES.indexOf(source) > SOURCES.indexOf(twin.source);
        if (outranks || (isNewer && twin.source === "model"))
          byId.set(id, { id, request, ...defined(example), createdAt });
      }
      const changed = new Map<string, KnownRequest[]>();
      for (const [skill, byId] of grown) {
        const before = new Set(knownRequests.of(skill));
        const all = [...byId.values()];
        const list = all.some(({ wording }) => wording) ? withoutOutdated(all, presentWording(skill)) : all;
        const kept = withinLimit(list);
        const added = list.filter((each) => !before.has(each)).length;
        counts.added += added;
        counts.dropped += list.length - kept.length;
        if (added > 0) changed.set(skill, kept);
      }
      if (lengthOf(new Map([...knownRequests.lists, ...changed]).values()) <= MAX_TOTAL_LENGTH) return changed;
      throw new DispatchError(
        "TOO_LARGE",
        `Known requests may have ${MAX_TOTAL_LENGTH} characters in all. Remove some.`,
      );
    });
    return counts;
  }
}
