import type { Call, CallRequest } from "../core/call/call.ts";
import { DispatchError, SkillError } from "../core/call/errors.ts";
import { type Caller, claimsDigest, LOCAL_CALLER } from "../core/call/origin.ts";
import type { Handler } from "../core/call/runner.ts";
import { namesPrivateParameter, wordsIn } from "../core/registry/private-in-program.ts";
import type { Registry } from "../core/registry/registry.ts";
import { Skill } from "../core/registry/skill.ts";
import { isTriggerName } from "../core/registry/trigger.ts";
import type { SavedSkill, SkillFields, SkillToSave } from "../core/values/types.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import type { Store } from "../store/store.ts";
import type { SavedRow } from "../store/tables.ts";
import { defined } from "../util/json.ts";
import { clip, digest } from "../util/text.ts";
import { requireSavable } from "./definition.ts";
import { Owners } from "./owners.ts";
import { sandboxIn } from "./pack.ts";
import { runSaved } from "./run-saved.ts";
import { SavedTable } from "./table.ts";
import { SavedViews } from "./views.ts";

const PAGE_SIZE = 100;
const TIMEOUT_MS = 300_000;

interface SavedParts {
  registry: Registry;
  store: Store;
  pipeline: Pipeline;
  keyring: { required: boolean };
  settings: { manifestName: string; allowAnonymous: boolean };
}

type StoredRecord = Pick<SkillToSave, "description" | "parameters"> & { codeDigest: string };

/** In hexadecimal, since one that began with "-" would be an option on the command line. */
const idOf = (owner: string, name: string) =>
  Buffer.from(digest(`${owner} ${name}`), "base64url").toString("hex", 0, 16);

/** PostgreSQL fails on this character. */
const storable = (text: string) => text.replaceAll("\0", "\uFFFD");

function requireAdmin({ admin }: Caller): void {
  if (!admin) throw new DispatchError("FORBIDDEN", "Only an admin may list or delete the skills of all callers.");
}

function describe({ id, caller, owner, name, record, code, updated_at }: SavedRow): SavedSkill {
  const { description, parameters }: StoredRecord = JSON.parse(record);
  const updatedAt = new Date(updated_at).toISOString();
  return defined({ id, caller, owner, name, description, parameters, code: JSON.parse(code), updatedAt });
}

/** Saves, lists and deletes the programs that callers keep as skills, and shows them to the registry. */
export class SavedSkills {
  readonly #table: SavedTable;
  readonly #owners: Owners;
  readonly #views: SavedViews;
  readonly #keys = new WeakMap<Caller, string>();

  constructor(private readonly parts: SavedParts) {
    const { registry, store, settings } = parts;
    this.#table = new SavedTable(store, settings.manifestName);
    this.#owners = new Owners({ registry, table: this.#table, createSkill: (...row) => this.#createSkill(...row) });
    this.#views = new SavedViews(registry, this.#owners, (caller) => this.#keyOf(caller));
    // Requests read for themselves. This is for those who listen for changes.
    store.savedNotices.add(({ savedBy }) =>
      this.#owners
        .find(savedBy)
        ?.read()
        .catch(() => {}),
    );
  }

  /** Until then, no request has anything to do with saved skills. */
  serve(): void {
    this.parts.registry.saved = this.#views;
  }

  async save({ origin: { caller }, view }: CallRequest, skill: SkillToSave): Promise<{ replaced: boolean }> {
    this.#requireSaver(caller);
    // A library's scope may have skills that the caller's scope in the manifest lacks.
    const isInView = (name: string) => view.find(name)?.versions.some(({ record }) => !record.isSaved) ?? false;
    await requireSavable(skill, (name) => isInView(name) || this.#views.isTaken(name, caller));
    const { name, description, parameters, code } = skill;
    const owner = this.#keyOf(caller);
    const record = JSON.stringify({ description, parameters, codeDigest: digest(code) } satisfies StoredRecord);
    const row = {
      id: idOf(owner, name),
      owner,
      caller: storable(caller.name),
      name,
      record,
      code: JSON.stringify(code),
      digest: digest(record),
      updated_at: Date.now(),
    };
    const outcome = await this.#table.put(row, namesPrivateParameter(wordsIn(code), view, "writeOnly"));
    await this.#announce([owner]);
    return outcome;
  }

  async deleteOwn(caller: Caller, name: string): Promise<void> {
    const owners = await this.#table.delete("id", idOf(this.#keyOf(caller), name));
    if (owners.length === 0) throw new SkillError(`You have saved no skill named "${clip(`${name}`, 64)}".`);
    await this.#announce(owners);
  }

  async list(admin: Caller, { of, cursor = "" }: { of?: string; cursor?: string }) {
    requireAdmin(admin);
    const rows = await this.#table.page(of && storable(of), storable(cursor), PAGE_SIZE + 1);
    const skills = rows.slice(0, PAGE_SIZE).map(describe);
    return rows.length > PAGE_SIZE ? { skills, nextCursor: skills.at(-1)?.id } : { skills };
  }

  async delete(admin: Caller, id: string): Promise<void> {
    requireAdmin(admin);
    const owners = await this.#table.delete("id", storable(id));
    if (owners.length === 0) throw new DispatchError("NOT_FOUND", `There is no saved skill "${clip(id, 40)}".`);
    await this.#announce(owners);
  }

  /** For a client that was removed, so that the next of its name starts with none. */
  async deleteAllOf(name: string, removedAt: number): Promise<void> {
    await this.#announce(await this.#table.delete("caller", storable(name), removedAt));
  }

  #requireSaver(caller: Caller): void {
    const { registry, settings, keyring } = this.parts;
    const refusal = (why: string) => new SkillError(`Nothing was saved: ${why}`);
    if (isTriggerName(caller.name)) throw refusal("a trigger has no skills of its own.");
    if (caller.name === LOCAL_CALLER.name && settings.allowAnonymous && !keyring.required)
      throw refusal("anonymous callers cannot be told apart. Give them keys, or set up sign-in.");
    if (!sandboxIn(registry.scopeOf(caller).view()))
      throw refusal("the caller must have both save_skill and run_code.");
  }

  #keyOf(caller: Caller): string {
    const key =
      this.#keys.get(caller) ??
      digest(JSON.stringify([this.parts.settings.manifestName, caller.name, claimsDigest(caller)]));
    this.#keys.set(caller, key);
    return key;
  }

  /** The change is stored, so a read that fails now must not make it look undone. */
  async #announce(owners: string[]): Promise<void> {
    await Promise.allSettled(owners.map((key) => this.#owners.find(key)?.read()));
    this.parts.store.announce(...owners.map((savedBy) => ({ savedBy })));
  }

  #createSkill(owner: string, name: string, stored: string): Skill {
    const { description, parameters, codeDigest }: StoredRecord = JSON.parse(stored);
    // With the digest in its record, a job can tell that the code has changed. `asks`: any of its calls may need a person.
    const config = { codeDigest };
    const record: SkillFields = {
      name,
      description,
      parameters,
      config,
      timeoutMs: TIMEOUT_MS,
      asks: true,
      isSaved: true,
    };
    const handler: Handler = async (call) => {
      const code = this.#keyOf(call.origin.caller) === owner ? await this.#table.codeOf(owner, name) : undefined;
      if (code === undefined || digest(code) !== codeDigest)
        throw new SkillError(`"${name}" was changed or deleted before it ran. Call it again.`);
      return runSaved(this.parts, this.#views, call as Call, code);
    };
    return new Skill(defined(record), { pointer: "", reportsEffects: true, load: async () => handler }, "");
  }
}
