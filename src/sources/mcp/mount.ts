import { setTimeout as sleep } from "node:timers/promises";
import type { AccountSpec } from "../../core/call/account.ts";
import { DispatchError, SkillError } from "../../core/call/errors.ts";
import type { Invocation } from "../../core/call/runner.ts";
import { type Span, type SpanInfo, traced } from "../../core/call/tracing.ts";
import type { OpenCall } from "../../kinds/asking/open-call.ts";
import type { Host } from "../../kinds/kind.ts";
import { backoffMs, onAbort, within } from "../../util/async.ts";
import type { JsonObject } from "../../util/json.ts";
import { Listeners } from "../../util/listeners.ts";
import { messageOf } from "../../util/text.ts";
import { AccountLinks } from "./account-links.ts";
import { accountErrorIn, Bearer } from "./bearer.ts";
import type { McpConnection } from "./connection.ts";
import { type McpRequest, RequestFailure } from "./request.ts";
import type { ServerLists } from "./server-lists.ts";
import type { Address } from "./server-setting.ts";
import { withRevisionAdvice } from "./tool-result.ts";

/** The longest that a call waits for a server to start. */
const START_WAIT_MS = 20_000;
const MAX_RETRY_MS = 60_000;
/** A connection that ends sooner counts as one more failure. */
const MIN_UPTIME_MS = 10_000;
const PING_MS = 10_000;
const LIST_PAUSE_MS = 250;
/** An HTTP server is polled, since it may send no notifications and its shutdown is not otherwise noticed. */
const POLL_MS = 30_000;
/** Another process may connect an account before this one has opened the database, and so with no notice. */
const ACCOUNT_POLL_MS = 1000;

function requestSpan({ method, tool }: McpRequest): SpanInfo {
  const name = tool?.name;
  const attributes = { "mcp.method.name": method, "gen_ai.tool.name": name };
  return { name: name ? `${method} ${name}` : method, kind: "CLIENT", attributes };
}

export type MountState = Pick<Mount, "name" | "state" | "isAwaited" | "failure">;

/** Keeps one server connected, and knows what it offers. */
export class Mount {
  state: "starting" | "connected" | "down" | "needs account" = "starting";
  readonly account?: AccountSpec;
  /** What it last listed. Its skills stay while it is down. */
  lists?: ServerLists;
  /** Why it is down. */
  failure?: string;
  /** The first connection attempt is in progress, and calls wait for its skills. */
  isAwaited = true;
  /** The calls that have asked a question, by id, with those of the mounts that this one replaced. */
  readonly heldCalls: Map<string, OpenCall<JsonObject>>;
  readonly #attempts = new Listeners();
  /** Ends the pause before the next attempt. */
  readonly #retryNow = new Listeners();
  readonly #stop = new AbortController();
  readonly #connectLoop: Promise<void>;
  /** With an account, calls have connections of their own, and `#connection` only lists. */
  readonly #links?: AccountLinks;
  #connection?: McpConnection;
  #failures = 0;
  #running = 0;
  #isListing = false;
  #isListStale = false;
  #lastSnapshot = "";

  constructor(
    readonly name: string,
    private readonly address: Address,
    private readonly host: Host,
    private readonly changed: () => void,
  ) {
    this.heldCalls = host.heldCalls.of(`server ${name}`);
    if ("url" in address && address.oauth) {
      this.account = { name, url: address.url, isShared: !address.oauth.perUser, oauth: address.oauth };
      this.#links = new AccountLinks(this.account, address, host);
    }
    void within(START_WAIT_MS, this.#attempts.next()).then(() => {
      this.isAwaited = false;
      this.#notifyIfChanged();
    });
    this.#connectLoop = this.#keepConnected();
  }

  /**
   * Undefined if it is connected. After a healthy server drops, a call waits for the first reconnection attempt only.
   */
  ready({ timeoutMs }: Invocation): Promise<void> | undefined {
    if (this.#connection || this.#links) return undefined;
    const trying = this.#failures <= 1 ? within(Math.min(timeoutMs, START_WAIT_MS), this.#attempts.next()) : undefined;
    return Promise.resolve(trying).then(() => {
      if (!this.#connection) throw this.#unavailable();
    });
  }

  /** Retries only after a lost session, when the server is known not to have run the request. */
  async request(request: McpRequest, call: Invocation): Promise<JsonObject> {
    this.#running++;
    try {
      return await this.#send(request, call).catch(async (error) => {
        if (error.outcome !== "session lost") throw error;
        await this.ready(call);
        return this.#send(request, call);
      });
    } catch (error) {
      throw error instanceof RequestFailure ? this.#errorFor(error) : error;
    } finally {
      this.#running--;
    }
  }

  /** Its state as it is now: a connected server is asked for its lists, and one that is down is tried at once. */
  async ping(): Promise<MountState> {
    const { name, isAwaited } = this;
    if (this.#connection) {
      const silence = () => `It has not answered within ${PING_MS / 1000} s, and may be busy.`;
      const failure = await within(PING_MS, this.#list(this.#connection), silence);
      return { name, isAwaited, state: failure === undefined ? "connected" : "down", failure };
    }
    const attempt = this.#attempts.next();
    this.#retryNow.emit();
    await within(PING_MS, attempt);
    return this;
  }

  async close(): Promise<void> {
    this.#stop.abort();
    await Promise.all([this.#connectLoop, this.#links?.close()]);
  }

  async #send(request: McpRequest, call: Invocation): Promise<JsonObject> {
    if (this.#links) return this.#links.use(call.origin, (connection) => this.#sendOn(connection, request, call));
    if (!this.#connection) throw this.#unavailable();
    return this.#sendOn(this.#connection, request, call);
  }

  #sendOn(connection: McpConnection, request: McpRequest, call: Invocation) {
    const { params } = request;
    const send = (span?: Span) =>
      connection.request(request, span?.context ? { ...params, _meta: span.context } : params);
    call.effects.begin();
    return traced(call.origin, () => requestSpan(request), send).catch((failure: RequestFailure) => {
      if (failure.outcome === "not run" || failure.outcome === "session lost") call.effects.retract();
      if (failure.outcome === "session lost") this.#disconnect(connection, "Its session has ended.");
      else if (
        failure.outcome !== "answered" &&
        !accountErrorIn(failure) &&
        request.lifetime.abortReason?.code !== "CANCELLED"
      )
        void this.#refreshLists();
      throw failure;
    });
  }

  #errorFor({ outcome, message, cause }: RequestFailure): Error {
    const refusal = accountErrorIn(cause);
    if (refusal) return refusal;
    if (outcome === "answered") return new SkillError(withRevisionAdvice(message));
    // The message may contain the server's paths and log output, which only the operator should see.
    this.host.log.debug(`A request to the MCP server "${this.name}" failed. ${message}`);
    if (outcome !== "unknown") return this.#unavailable();
    const advice = "so the call may have done its work, or part of it. Check before you try again.";
    return new DispatchError("INTERRUPTED", `The MCP server "${this.name}" gave no usable answer, ${advice}`);
  }

  #unavailable(): DispatchError {
    const message = `The MCP server "${this.name}" is not available, so the call did not run. Try again later; /status has the cause.`;
    return new DispatchError("SKILL_UNAVAILABLE", message, { retryAfterSeconds: 5 });
  }

  async #keepConnected(): Promise<void> {
    const { signal } = this.#stop;
    while (!signal.aborted) {
      const failure = await this.#serve().catch(messageOf);
      if (failure !== undefined) this.#setDown(failure);
      if (failure !== undefined && !signal.aborted) this.#makeRoomToStart();
      const retryMs = this.#failures === 0 ? 0 : backoffMs(this.#failures - 1, MAX_RETRY_MS);
      await this.#pause(failure === undefined ? ACCOUNT_POLL_MS : retryMs);
    }
    this.#attempts.emit();
  }

  /** The process that this one replaces may have a port or a lock that it needs, and stays while it has a question open. */
  #makeRoomToStart(): void {
    if (this.lists || "url" in this.address) return;
    for (const call of this.heldCalls.values()) call.release();
  }

  async #pause(ms: number): Promise<void> {
    const pause = new AbortController();
    const undo = [onAbort(this.#stop.signal, () => pause.abort()), this.#retryNow.add(() => pause.abort())];
    await sleep(ms, undefined, { signal: pause.signal, ref: false }).catch(() => {});
    for (const stop of undo) stop();
  }

  /** Undefined until an admin has connected an account. */
  async #adminBearer(spec: AccountSpec): Promise<Bearer | undefined> {
    const { accountTokens } = this.host;
    const admin = await accountTokens.findAdmin(spec);
    return admin && new Bearer(spec, admin, await accountTokens.get(spec, admin), this.host, true);
  }

  /** The resources and instructions that a server gives one user are that user's, so they are not shown to the others. */
  #setLists(lists: ServerLists): void {
    const isPrivate = this.account && !this.account.isShared;
    const resources = lists.resources && { ...lists.resources, resources: [] };
    this.lists = isPrivate ? { ...lists, resources, instructions: undefined } : lists;
  }

  /** Connects, and resolves to why the connection ended. Undefined if there is no account to connect with. */
  async #serve(): Promise<string | undefined> {
    const { signal } = this.#stop;
    this.#failures++;
    let connection: McpConnection | undefined;
    let poll: NodeJS.Timeout | undefined;
    const unsubscribe = onAbort(signal, () => void connection?.close());
    try {
      const bearer = this.account && (await this.#adminBearer(this.account));
      if (this.account && !bearer) return this.#setNeedsAccount();
      const { McpConnection } = await import("./connection.ts");
      connection = await McpConnection.open(this.name, this.address, this.host, signal, bearer);
      signal.throwIfAborted();
      connection.onListChanged(() => void this.#refreshLists());
      this.#setLists(await connection.fetchLists());
      const connectedAt = performance.now();
      this.#setConnected(connection);
      if ("url" in this.address) poll = setInterval(() => void this.#refreshLists(), POLL_MS).unref();
      const reason = await connection.ended;
      if (performance.now() - connectedAt > MIN_UPTIME_MS) this.#failures = 0;
      return reason;
    } catch (error) {
      this.#setDown(messageOf(error));
      this.#attempts.emit();
      throw error;
    } finally {
      this.#connection = undefined;
      clearInterval(poll);
      unsubscribe();
      await connection?.close();
    }
  }

  #setConnected(connection: McpConnection): void {
    this.#connection = connection;
    this.state = "connected";
    this.failure = undefined;
    this.#attempts.emit();
    this.#notifyIfChanged();
    if (this.#isListStale) void this.#refreshLists();
  }

  #setNeedsAccount(): undefined {
    this.#failures = 0;
    this.state = "needs account";
    this.failure = undefined;
    this.#attempts.emit();
    this.#notifyIfChanged();
  }

  #setDown(failure: string): void {
    this.state = "down";
    this.failure = failure;
    this.#notifyIfChanged();
  }

  #disconnect(connection: McpConnection, reason: string): void {
    if (this.#connection === connection) this.#connection = undefined;
    void connection.close(reason);
  }

  /** Doubles as the health check. Refreshes that are requested during one are coalesced into the next. */
  async #refreshLists(): Promise<void> {
    this.#isListStale = true;
    if (this.#isListing) return;
    this.#isListing = true;
    while (this.#isListStale && this.#connection) {
      this.#isListStale = false;
      await this.#list(this.#connection);
      await sleep(LIST_PAUSE_MS, undefined, { ref: false });
    }
    this.#isListing = false;
  }

  /** Gives the cause if it fails. */
  async #list(connection: McpConnection): Promise<string | undefined> {
    const outcome = await connection.fetchLists().catch(messageOf);
    const failure = typeof outcome === "string" ? outcome : undefined;
    if (this.#connection !== connection) return failure;
    if (typeof outcome !== "string") this.#setLists(outcome);
    // A server that handles one request at a time may just be busy, so only an idle one is disconnected.
    else if (this.#running === 0 || this.#links) this.#disconnect(connection, outcome);
    // Over HTTP the poll asks again. A revoked key is refused at once, and a question may stay open for an hour.
    else if (!("url" in this.address)) this.#isListStale = true;
    this.#notifyIfChanged();
    return failure;
  }

  #notifyIfChanged(): void {
    const snapshot = JSON.stringify([this.state, this.isAwaited, this.failure, this.lists]);
    if (snapshot !== this.#lastSnapshot && !this.#stop.signal.aborted) this.changed();
    this.#lastSnapshot = snapshot;
  }
}
