import { setTimeout as sleep } from "node:timers/promises";
import { DispatchError, SkillError } from "../../core/call/errors.ts";
import type { Invocation } from "../../core/call/runner.ts";
import { type Span, type SpanFacts, traced } from "../../core/call/tracing.ts";
import type { Host } from "../../kinds/kind.ts";
import { backoffMs, onAbort, within } from "../../util/async.ts";
import type { JsonObject } from "../../util/json.ts";
import { Listeners } from "../../util/listeners.ts";
import { messageOf } from "../../util/text.ts";
import type { Link } from "./link.ts";
import { type Offer, RequestFailure } from "./offer.ts";
import type { Address } from "./server-setting.ts";

/** The longest that a call waits for a server to start. */
const START_WAIT_MS = 20_000;
const MAX_RETRY_MS = 60_000;
/** A connection that ends sooner counts as one more failure. */
const STEADY_MS = 10_000;
const LIST_PAUSE_MS = 250;
/** A server over HTTP may have no way to tell of a change, and its end is not seen either. */
const POLL_MS = 30_000;

function requestSpan(method: string, tool?: JsonObject): SpanFacts {
  const name = tool?.name as string | undefined;
  const attributes = { "mcp.method.name": method, "gen_ai.tool.name": name };
  return { name: name ? `${method} ${name}` : method, kind: "CLIENT", attributes };
}

/** Keeps one server connected, and knows what it offers. */
export class Mount {
  state: "starting" | "connected" | "down" = "starting";
  /** What it last listed. Its skills stay while it is down. */
  offer?: Offer;
  /** Why it is down, or why its list is out of date. */
  fault?: string;
  /** Its first try is under way, and calls wait for its skills. */
  isAwaited = true;
  readonly #tries = new Listeners();
  readonly #stop = new AbortController();
  readonly #life: Promise<void>;
  #link?: Link;
  #failures = 0;
  #running = 0;
  #isListing = false;
  #isListStale = false;
  #told = "";

  constructor(
    readonly name: string,
    private readonly address: Address,
    private readonly host: Host,
    private readonly changed: () => void,
  ) {
    void within(START_WAIT_MS, this.#tries.next()).then(() => {
      this.isAwaited = false;
      this.#tell();
    });
    this.#life = this.#keepConnected();
  }

  /** Undefined if it is connected. A call waits for one try after a healthy server has dropped, and for no later one. */
  ready({ timeoutMs }: Invocation): Promise<void> | undefined {
    if (this.#link) return undefined;
    const trying = this.#failures <= 1 ? within(Math.min(timeoutMs, START_WAIT_MS), this.#tries.next()) : undefined;
    return Promise.resolve(trying).then(() => {
      if (!this.#link) throw this.#unavailable();
    });
  }

  /** Sends a request a second time only if the server has said that it did not look at the first. */
  async request(method: string, params: JsonObject, call: Invocation, tool?: JsonObject): Promise<JsonObject> {
    this.#running++;
    try {
      return await this.#send(method, params, call, tool).catch(async (error) => {
        if (error.fate !== "session lost") throw error;
        await this.ready(call);
        return this.#send(method, params, call, tool);
      });
    } catch (error) {
      throw error instanceof RequestFailure ? this.#errorFor(error) : error;
    } finally {
      this.#running--;
    }
  }

  async close(): Promise<void> {
    this.#stop.abort();
    await this.#life;
  }

  async #send(method: string, params: JsonObject, call: Invocation, tool?: JsonObject): Promise<JsonObject> {
    const link = this.#link;
    if (!link) throw this.#unavailable();
    const send = (span?: Span) =>
      link.request(method, span?.context ? { ...params, _meta: span.context } : params, call, tool);
    call.effects.begin();
    return traced(call.origin, () => requestSpan(method, tool), send).catch((failure: RequestFailure) => {
      if (failure.fate === "not run" || failure.fate === "session lost") call.effects.retract();
      if (failure.fate === "session lost") this.#giveUp(link, "Its session has ended.");
      else if (failure.fate !== "answered" && call.lifetime.abortReason?.code !== "CANCELLED") void this.#listAgain();
      throw failure;
    });
  }

  #errorFor({ fate, message }: RequestFailure): Error {
    if (fate === "answered") return new SkillError(message);
    // Its words may hold its paths and its log, which are for the operator.
    this.host.log.debug(`A request to the MCP server "${this.name}" failed. ${message}`);
    if (fate !== "unknown") return this.#unavailable();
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
      this.#becomeDown(await this.#serve().catch(messageOf));
      const waitMs = this.#failures === 0 ? 0 : backoffMs(this.#failures - 1, MAX_RETRY_MS);
      await sleep(waitMs, undefined, { signal, ref: false }).catch(() => {});
    }
    this.#tries.emit();
  }

  /** Connects, and resolves to why the connection ended. */
  async #serve(): Promise<string> {
    const { signal } = this.#stop;
    this.#failures++;
    let link: Link | undefined;
    let poll: NodeJS.Timeout | undefined;
    const unfollow = onAbort(signal, () => void link?.close());
    try {
      link = await (await import("./link.ts")).Link.open(this.name, this.address, this.host, signal);
      signal.throwIfAborted();
      link.follow(() => void this.#listAgain());
      this.offer = await link.offer();
      const connectedAt = performance.now();
      this.#becomeConnected(link);
      if ("url" in this.address) poll = setInterval(() => void this.#listAgain(), POLL_MS).unref();
      const reason = await link.ended;
      if (performance.now() - connectedAt > STEADY_MS) this.#failures = 0;
      return reason;
    } catch (error) {
      this.#becomeDown(messageOf(error));
      this.#tries.emit();
      throw error;
    } finally {
      this.#link = undefined;
      clearInterval(poll);
      unfollow();
      await link?.close();
    }
  }

  #becomeConnected(link: Link): void {
    this.#link = link;
    this.state = "connected";
    this.fault = undefined;
    this.#tries.emit();
    this.#tell();
    if (this.#isListStale) void this.#listAgain();
  }

  #becomeDown(fault: string): void {
    this.state = "down";
    this.fault = fault;
    this.#tell();
  }

  #giveUp(link: Link, reason: string): void {
    if (this.#link === link) this.#link = undefined;
    void link.close(reason);
  }

  /** This is also the test of whether the server is alive. Requests that come during one share the next. */
  async #listAgain(): Promise<void> {
    this.#isListStale = true;
    if (this.#isListing) return;
    this.#isListing = true;
    while (this.#isListStale && this.#link) {
      this.#isListStale = false;
      await this.#list(this.#link);
      await sleep(LIST_PAUSE_MS, undefined, { ref: false });
    }
    this.#isListing = false;
  }

  async #list(link: Link): Promise<void> {
    const outcome = await link.offer().catch(messageOf);
    if (this.#link !== link) return;
    if (typeof outcome !== "string") this.offer = outcome;
    // A server that works on one request at a time is only busy.
    else if (this.#running === 0) this.#giveUp(link, outcome);
    else this.#isListStale = true;
    this.#tell();
  }

  #tell(): void {
    const news = JSON.stringify([this.state, this.isAwaited, this.fault, this.offer]);
    if (news !== this.#told && !this.#stop.signal.aborted) this.changed();
    this.#told = news;
  }
}
