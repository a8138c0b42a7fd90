import { DispatchError } from "../core/call/errors.ts";
import { Layer } from "../core/registry/layer.ts";
import type { Registry } from "../core/registry/registry.ts";
import type { Skill } from "../core/registry/skill.ts";
import { within } from "../util/async.ts";
import type { SavedTable } from "./table.ts";

const LAYER_PREFIX = "saved/";
const READ_WAIT_MS = 3000;
const REREAD_MS = 1000;
/** Each owner counts as one, and so does each of its skills. */
const MAX_REMEMBERED = 5000;

interface OwnerParts {
  registry: Registry;
  table: SavedTable;
  createSkill(owner: string, name: string, record: string): Skill;
}

/** This process's copy of one caller's saved skills, without their code. */
export class Owner {
  readonly layer: Layer;
  /** When its latest read began. */
  readAt = -Infinity;
  #skills = new Map<string, { digest: string; skill: Skill }>();
  #readsBegun = 0;
  #readApplied = 0;

  constructor(
    readonly key: string,
    private readonly parts: OwnerParts,
    private readonly onResize: (owner: Owner) => void,
  ) {
    this.layer = new Layer(LAYER_PREFIX + key, parts.registry.root.layer);
  }

  get size(): number {
    return this.#skills.size;
  }

  /** Afterwards it has all that any process had stored before. */
  read(): Promise<void> {
    this.readAt = performance.now();
    return within(READ_WAIT_MS, this.#read(), () => {
      const message = "The database does not answer, so saved skills cannot be read. Try again.";
      throw new DispatchError("STORE_UNAVAILABLE", message, { retryAfterSeconds: 2 });
    });
  }

  async #read(): Promise<void> {
    const { table, registry, createSkill } = this.parts;
    const turn = ++this.#readsBegun;
    const heads = await table.heads(this.key);
    const isSame = heads.every(({ name, digest }) => this.#skills.get(name)?.digest === digest);
    const rows = isSame && heads.length === this.size ? undefined : await table.records(this.key);
    // Reads may end out of order.
    if (turn < this.#readApplied) return;
    this.#readApplied = turn;
    if (!rows) return;
    const before = this.#skills;
    this.#skills = new Map();
    for (const { name, digest, record } of rows.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const known = before.get(name);
      this.#skills.set(name, known?.digest === digest ? known : { digest, skill: createSkill(this.key, name, record) });
    }
    this.layer.declare([...this.#skills.values()].map(({ skill }) => skill));
    this.onResize(this);
    registry.savedChanges.emit();
  }
}

/** The owners that were used last, and any other that a request or a stream still holds. */
export class Owners {
  readonly #known = new Map<string, WeakRef<Owner>>();
  readonly #collected = new FinalizationRegistry<string>((key) => {
    if (!this.find(key)) this.#known.delete(key);
  });
  /** Oldest first, with what each counts for. */
  readonly #recent = new Map<Owner, number>();
  #total = 0;

  constructor(private readonly parts: OwnerParts) {}

  find(key: string): Owner | undefined {
    return this.#known.get(key)?.deref();
  }

  get(key: string): Owner {
    const owner = this.find(key) ?? this.#create(key);
    this.#remember(owner);
    return owner;
  }

  /** The queue cannot wait for a read, and comes back to a job that it had to pass over. */
  layer(id: string): Layer | undefined {
    if (!id.startsWith(LAYER_PREFIX)) return undefined;
    const owner = this.get(id.slice(LAYER_PREFIX.length));
    if (performance.now() - owner.readAt > REREAD_MS) owner.read().catch(() => {});
    return owner.layer;
  }

  #create(key: string): Owner {
    const owner = new Owner(key, this.parts, (resized) => this.#remember(resized));
    this.#known.set(key, new WeakRef(owner));
    this.#collected.register(owner, key);
    return owner;
  }

  #remember(owner: Owner): void {
    this.#forget(owner);
    this.#recent.set(owner, owner.size + 1);
    this.#total += owner.size + 1;
    for (const oldest of this.#recent.keys()) {
      if (this.#total <= MAX_REMEMBERED) return;
      this.#forget(oldest);
    }
  }

  #forget(owner: Owner): void {
    this.#total -= this.#recent.get(owner) ?? 0;
    this.#recent.delete(owner);
  }
}
