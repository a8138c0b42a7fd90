import type { Admission } from "../core/call/admission.ts";
import type { IncomingCall } from "../core/call/call.ts";
import { DispatchError } from "../core/call/errors.ts";
import { runningJobIn } from "../core/call/mode.ts";
import type { Caller } from "../core/call/origin.ts";
import { frozenCaller, LOCAL_CALLER } from "../core/call/origin.ts";
import { isInternal } from "../core/registry/layer.ts";
import type { Registry } from "../core/registry/registry.ts";
import { isTriggerName } from "../core/registry/trigger.ts";
import type { View } from "../core/registry/view.ts";
import type { Keyring } from "./keyring.ts";
import type { SignIn } from "./sign-in.ts";

/** Returns why a call that was authorized earlier no longer is, or undefined if it still is. */
export type AccessCheck = (caller: string, admission: Admission, isAdmin?: boolean) => string | undefined;

/** Re-checks authorization for work that outlives the request that started it. */
export class Rights {
  constructor(
    private readonly keyring: Keyring,
    private readonly signIn: SignIn,
    private readonly registry: Registry,
  ) {}

  admissionOf({ name, request }: IncomingCall): Admission {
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
    const isInManifestLayer = family && this.registry.layer(family.layer.id) === family.layer;
    // An example runs an internal skill as a step would, whatever its caller's scope has.
    const isByScope = family && (!isInternal(family) || isTriggerName(caller.name));
    const called = isInManifestLayer && isByScope ? { layer: family.layer.id, name: family.name } : undefined;
    if (issuer) return { issuer, called };
    return isClient ? { isClient, called } : { scope: caller.scope, called };
  }

  /** A stored caller, with its original claims and its current rights. Throws if it has lost access. */
  async refresh(caller: Caller, { isClient, issuer, called }: Admission): Promise<Caller> {
    if (isClient) return this.keyring.withClaims(caller.name, caller.claims) ?? frozenCaller(caller);
    if (!issuer) return frozenCaller(caller);
    const user = await this.signIn.userWith(caller.claims ?? {});
    const denialReason = this.denialReason(user.name, { scope: user.scope, called }, user.admin);
    if (denialReason) throw new DispatchError("FORBIDDEN", denialReason);
    return user;
  }

  /**
   * Whether a caller that authenticated over HTTP still would, with the same rights. A host app's callers are not
   * re-checked.
   */
  async isStillAuthorized(caller: Caller): Promise<boolean> {
    if (this.signIn.issuerOf(caller)) return this.signIn.isStillAuthorized(caller);
    return (caller !== LOCAL_CALLER && !this.keyring.isClient(caller)) || this.keyring.isStillAuthorized(caller);
  }

  isLockedOut(name: string): boolean {
    return this.keyring.isLockedOut(name);
  }

  /** Whether it was a client, and the manifest no longer has it. */
  isRemoved(name: string, { isClient }: Admission): boolean {
    return !this.isLockedOut(name) && this.denialReason(name, { isClient }) !== undefined;
  }

  readonly denialReason: AccessCheck = (...args) =>
    this.#accessCheck(this.keyring.clients, (scope, admin) => this.registry.scopeOf({ scope, admin }).view())(...args);

  /** `denialReason` frozen at this moment, to compare with after a reload. */
  snapshot(): AccessCheck {
    const scopes = [undefined, ...this.registry.named.keys()];
    const viewsFor = (admin: boolean) =>
      new Map(scopes.map((scope) => [scope, this.registry.scopeOf({ scope, admin }).view()]));
    const [ofAdmins, ofOthers] = [viewsFor(true), viewsFor(false)];
    return this.#accessCheck(this.keyring.clients, (scope, admin) => (admin ? ofAdmins : ofOthers).get(scope));
  }

  #accessCheck(
    clients: Map<string, Caller>,
    viewOf: (scope: string | undefined, admin: boolean) => View | undefined,
  ): AccessCheck {
    const trusted = this.signIn.settings?.issuer;
    return (name, { isClient, issuer, scope, called }, isAdmin = true) => {
      // A user's rights follow from claims, which only `refresh` has.
      if (issuer) return issuer === trusted ? undefined : "The caller's issuer is no longer trusted.";
      const client = clients.get(name);
      // SKILLS_API_KEY is in no manifest, so a process that only runs jobs may well lack it.
      if (isClient && !client && name !== "admin")
        return `The client "${name}" ${this.isLockedOut(name) ? "has no valid key" : "was removed"}.`;
      const family = called && this.registry.layer(called.layer)?.find(called.name);
      // A skill that was removed altogether is not an authorization failure.
      if (!called || family?.layer.id !== called.layer) return undefined;
      const view = client && isClient ? viewOf(client.scope, client.admin) : viewOf(scope, isAdmin);
      const seen = view?.withInternal().find(called.name);
      return seen?.layer === family.layer ? undefined : `The caller's scope no longer has "${called.name}".`;
    };
  }
}
