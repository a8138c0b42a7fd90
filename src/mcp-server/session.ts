import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { Requester } from "../core/call/requester.ts";
import { inTrace, tracing } from "../core/call/tracing.ts";
import type { View } from "../core/registry/view.ts";
import type { Service } from "../service/service.ts";
import { within } from "../util/async.ts";
import { type Json, type JsonObject, valueAt } from "../util/json.ts";
import { MountedLists } from "./mounted-lists.ts";
import { type Peer, parseCapabilities } from "./peer.ts";
import { badCursor, protocolErrorOf } from "./protocol-errors.ts";

export interface TransportOptions {
  /**
   * A 2025 client over stateless HTTP gets no change notifications, and in that revision a dropped connection does not
   * cancel a call.
   */
  isLegacyHttp?: boolean;
  maxBytes?: number;
  /** Its client may list only once, so a list waits a moment for mounted servers that are starting. */
  listsOnce?: boolean;
}

/** Stock clients give up after 64 pages. */
const MAX_PAGES = 50;
const LIST_WAIT_MS = 3000;

/** The state that the handlers of one SDK server share, for one caller. */
export class Session {
  constructor(
    readonly server: Server,
    readonly service: Service,
    readonly requester: Requester,
    readonly transport: TransportOptions,
  ) {}

  view(): View {
    return this.requester.scope.view();
  }

  async viewToList(): Promise<View> {
    const { registry } = this.service;
    if (this.transport.listsOnce && registry.isPending()) await within(LIST_WAIT_MS, registry.whenListed());
    await this.requester.scope.refresh();
    return this.view();
  }

  async mountedLists(): Promise<MountedLists> {
    return MountedLists.of(await this.viewToList(), this.requester.origin.caller);
  }

  peerOf({ mcpReq: { envelope, _meta }, http }: ServerContext): Peer {
    const { service, requester, transport, server } = this;
    const declared = (envelope as JsonObject | undefined)?.[CLIENT_CAPABILITIES_META_KEY];
    const { supportsTasks, ...elicitation } = parseCapabilities(declared ?? (server.getClientCapabilities() as Json));
    const name = valueAt(envelope, [CLIENT_INFO_META_KEY, "name"]) ?? server.getClientVersion()?.name;
    const userAgent = http?.req?.headers.get("user-agent") ?? "";
    return {
      ...requester,
      isUnnamedPython: name === undefined ? userAgent.startsWith("python-httpx") : name === "mcp",
      origin: inTrace(requester.origin, tracing.tracer?.read(_meta)),
      service,
      maxBytes: transport.maxBytes,
      ...elicitation,
      supportsTasks: supportsTasks && envelope !== undefined,
    };
  }

  signalOf({ mcpReq }: ServerContext): AbortSignal | undefined {
    return this.transport.isLegacyHttp ? undefined : mcpReq.signal;
  }

  pageSizeFor(count: number): number {
    return Math.max(this.service.settings.mcpPageSize, Math.ceil(count / MAX_PAGES));
  }

  page<Item>(all: Item[], cursor = "0", size = this.pageSizeFor(all.length)): { items: Item[]; nextCursor?: string } {
    if (!/^\d*$/.test(cursor)) throw badCursor();
    const end = Number(cursor) + size;
    return { items: all.slice(Number(cursor), end), ...(end < all.length && { nextCursor: `${end}` }) };
  }

  /** A skill's result, for a request that is no `tools/call`. `about` goes into its error. */
  async read(name: string, args: JsonObject, context: ServerContext, about?: object): Promise<Json> {
    const request = { origin: this.peerOf(context).origin, view: this.view(), signal: this.signalOf(context) };
    const outcome = await this.service.pipeline.call(name, args, request);
    if (outcome.ok) return outcome.result;
    throw protocolErrorOf(outcome.error, about);
  }
}
