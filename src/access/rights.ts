import type { Admission } from "../core/call/admission.ts";
import { type Arrival, runningJobIn } from "../core/call/call.ts";
import { DispatchError } from "../core/call/errors.ts";
import type { Caller } from "../core/call/origin.ts";
import { frozenCaller, LOCAL_CALLER } from "../core/call/origin.ts";
import type { Registry } from "../core/registry/registry.ts";
import type { View } from "../core/registry/view.ts";
import type { Keyring } from "./keyring.ts";
import type { SignIn } from "./sign-in.ts";

/** Says why a call that was let in earlier may not go on, if it may not. */
export type Objection = (caller: string, admission: Admission, isAdmin?: boolean) => string | undefined;

/** Who may call what, for work that outlasts the moment at which it was let in. */
export class Rights {
  constructor(
    private readonly keyring: Keyring,
    private readonly signIn: SignIn,
    private readonly registry: Registry,
  ) {}

  admissionOf({ name, request }: Arrival): Admission {
    const {
      origin: { caller },
      view,
      parent,
    } = request;
    const job = runningJobIn(request);
    if (job) return job.admission;
    if (parent && parent.relation !== "chosen") return this.admissionOf(parent.call);
    const isClient = this.keyring.isClient(caller);
    const issuer = this.signIn.issuerOf(caller);
    if (!isClient && !issuer && caller.scope === undefined) return {};
    const family = view.lookup(name)?.family;
    const isManifests = family && this.registry.layer(family.layer.id) === family.layer;
    const called = isManifests ? { layer: family.layer.id, name: family.name } : undefined;
    if (issuer) return { issuer, called };
    return isClient ? { isClient, called } : { scope: caller.scope, called };
  }

  /** A stored caller, with the claims that it had and the rights that it has today. Throws if it has lost them. */
  async refresh(caller: Caller, { isClient, issuer, called }: Admission): Promise<Caller> {
    if (isClient) return this.keyring.withClaims(caller.name, caller.claims) ?? frozenCaller(caller);
    if (!issuer) return frozenCaller(caller);
    const user = await this.signIn.userWith(caller.claims ?? {});
    const objection = this.objection(user.name, { scope: user.scope, called }, user.admin);
    if (objection) throw new DispatchError("FORBIDDEN", objection);
    return user;
  }

  /** Whether a caller who was let in over HTTP would be now, with the same rights. A host program's are its own affair. */
  async stillAdmits(caller: Caller): Promise<boolean> {
    if (this.signIn.issuerOf(caller)) return this.signIn.stillAdmits(caller);
    return (caller !== LOCAL_CALLER && !this.keyring.isClient(caller)) || this.keyring.stillAdmits(caller);
  }

  isLockedOut(name: string): boolean {
    return this.keyring.isLockedOut(name);
  }

  readonly objection: Objection = (...args) =>
    this.#judge(this.keyring.clients, (scope, admin) => this.registry.scopeOf({ scope, admin }).view())(...args);

  /** What `objection` says at this moment, to compare with after a reload. */
  snapshot(): Objection {
    const scopes = [undefined, ...this.registry.named.keys()];
    const viewsFor = (admin: boolean) =>
      new Map(scopes.map((scope) => [scope, this.registry.scopeOf({ scope, admin }).view()]));
    const [ofAdmins, ofOthers] = [viewsFor(true), viewsFor(false)];
    return this.#judge(this.keyring.clients, (scope, admin) => (admin ? ofAdmins : ofOthers).get(scope));
  }

  #judge(
    clients: Map<string, Caller>,
    viewOf: (scope: string | undefined, admin: boolean) => View | undefined,
  ): Objection {
    const trusted = this.signIn.settings?.issuer;
    return (name, { isClient, issuer, scope, called }, isAdmin = true) => {
      // A user's rights follow from claims, which only `refresh` has.
      if (issuer) return issuer === trusted ? undefined : "The caller's issuer is no longer trusted.";
      const client = clients.get(name);
      // SKILLS_API_KEY is in no manifest, so a process that only runs jobs may well lack it.
      if (isClient && !client && name !== "admin")
        return `The client "${name}" ${this.isLockedOut(name) ? "has no valid key" : "was removed"}.`;
      const family = called && this.registry.layer(called.layer)?.find(called.name);
      // A skill that is gone altogether is no matter of rights.
      if (!called || family?.layer.id !== called.layer) return undefined;
      const seen = (client && isClient ? viewOf(client.scope, client.admin) : viewOf(scope, isAdmin))?.find(
        called.name,
      );
      return seen?.layer === family.layer ? undefined : `The caller's scope no longer has "${called.name}".`;
    };
  }
}
