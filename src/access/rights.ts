import type { Admission } from "../core/admission.ts";
import type { Arrival } from "../core/call.ts";
import type { Caller } from "../core/origin.ts";
import type { Registry } from "../core/registry.ts";
import type { View } from "../core/view.ts";
import type { Keyring } from "./keyring.ts";

/** Says why a call that was let in earlier may not go on, if it may not. */
export type Objection = (caller: string, admission: Admission) => string | undefined;

/** Who may call what, for work that outlasts the moment at which it was let in. */
export class Rights {
  constructor(
    private readonly keyring: Keyring,
    private readonly registry: Registry,
  ) {}

  admissionOf({ name, request }: Arrival): Admission {
    const {
      origin: { caller },
      view,
      parent,
      isGranted,
      async,
      job,
    } = request;
    if (job) return job.admission;
    if (parent && (isGranted || async)) return this.admissionOf(parent);
    const isClient = this.keyring.isClient(caller);
    if (!isClient && caller.scope === undefined) return {};
    const family = view.lookup(name)?.family;
    const isManifests = family && this.registry.layer(family.layer.id) === family.layer;
    const called = isManifests ? { layer: family.layer.id, name: family.name } : undefined;
    return isClient ? { isClient, called } : { scope: caller.scope, called };
  }

  /** A stored caller, with the rights that it has today. */
  refresh(caller: Caller, { isClient }: Admission): Caller {
    return (isClient && this.keyring.clients.get(caller.name)) || caller;
  }

  isLockedOut(name: string): boolean {
    return this.keyring.isLockedOut(name);
  }

  readonly objection: Objection = (...args) =>
    this.#judge(this.keyring.clients, (scope) => this.registry.scope(scope).view())(...args);

  /** What `objection` says at this moment, to compare with after a reload. */
  snapshot(): Objection {
    const views = new Map(
      [undefined, ...this.registry.named.keys()].map((name) => [name, this.registry.scope(name).view()]),
    );
    return this.#judge(this.keyring.clients, (scope) => views.get(scope));
  }

  #judge(clients: Map<string, Caller>, viewOf: (scope: string | undefined) => View | undefined): Objection {
    return (name, { isClient, scope, called }) => {
      const client = clients.get(name);
      // SKILLS_API_KEY is in no manifest, so a process that only runs jobs may well lack it.
      if (isClient && !client && name !== "admin")
        return `The client "${name}" ${this.isLockedOut(name) ? "has no valid key" : "was removed"}.`;
      const family = called && this.registry.layer(called.layer)?.find(called.name);
      // A skill that is gone altogether is no matter of rights.
      if (!called || family?.layer.id !== called.layer) return undefined;
      const seen = viewOf(isClient ? client?.scope : scope)?.find(called.name);
      return seen?.layer === family.layer ? undefined : `The caller's scope no longer has "${called.name}".`;
    };
  }
}
