import type { ServerResponse } from "node:http";
import { Socket } from "node:net";
import type { Keyring } from "../access/keyring.ts";
import type { Rights } from "../access/rights.ts";
import { expiryOf, type SignIn } from "../access/sign-in.ts";
import type { Caller } from "../core/call/origin.ts";

const CHECK_INTERVAL_MS = 500;

/** Closes a caller's open responses when a reload revokes its access, and a user's streams when the token expires. */
export class OpenResponses {
  /** The latest response on each connection. */
  readonly #open = new Map<Socket, { caller: Caller; response: ServerResponse }>();
  readonly #stopListening: () => void;
  #timer?: NodeJS.Timeout;

  constructor(private readonly parts: { keyring: Keyring; rights: Rights; signIn: SignIn }) {
    this.#stopListening = parts.keyring.changes.add(() => this.#closeRevoked());
  }

  add(socket: unknown, response: ServerResponse, caller: Caller): void {
    // An injected request has no real socket, which would never close.
    if (!(socket instanceof Socket) || socket.destroyed) return;
    if (!this.#open.has(socket)) socket.once("close", () => this.#open.delete(socket));
    this.#open.set(socket, { caller, response });
    if (this.parts.signIn.isOn) this.#timer ??= setInterval(() => this.#closeExpired(), CHECK_INTERVAL_MS).unref();
  }

  close(): void {
    this.#stopListening();
    clearInterval(this.#timer);
  }

  async #closeRevoked(): Promise<void> {
    for (const { caller, response } of [...this.#open.values()])
      if (!(await this.parts.rights.isStillAuthorized(caller)) && !response.writableEnded) response.destroy();
  }

  /** Only streams are closed: a call that began before the token expired still gets its response. */
  #closeExpired(): void {
    for (const { caller, response } of this.#open.values()) {
      const isStream = response.headersSent && !response.writableEnded;
      if (isStream && this.parts.signIn.issuerOf(caller) && expiryOf(caller) <= Date.now()) response.destroy();
    }
  }
}
