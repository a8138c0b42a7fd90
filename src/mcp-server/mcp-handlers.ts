import type { IncomingMessage, ServerResponse } from "node:http";
import { finished } from "node:stream";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler } from "@modelcontextprotocol/server";
import type { Requester } from "../core/call/requester.ts";
import type { Scope } from "../core/registry/scope.ts";
import type { Service } from "../service/service.ts";
import { isObject } from "../util/json.ts";
import { serveAsAccepted } from "./accept.ts";
import { onListChanges } from "./list-changes.ts";
import { createMcpServer } from "./server.ts";

interface Entry {
  handle: ReturnType<typeof toNodeHandler>;
  close(): Promise<void>;
}

/** The SDK's HTTP handlers: one per scope, so that a listener is notified only of changes that it can see. */
export class McpHandlers {
  readonly #byScope = new Map<Scope, Entry>();

  constructor(private readonly service: Service) {}

  async handle(requester: Requester, request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void> {
    const { scope } = requester;
    const listens = this.service.registry.saved && isObject(body) && body.method === "subscriptions/listen";
    const entry = listens
      ? await this.#createForListener(scope, response)
      : (this.#byScope.get(scope.shared) ?? this.#create(scope.shared));
    const auth = { token: "", clientId: requester.origin.caller.name, scopes: [], extra: { requester } };
    return entry.handle(Object.assign(request, { auth }), response, body);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#byScope.values()].map(({ close }) => close()));
  }

  /** Only their owner is told of saved skills, so each stream has a handler of its own while it is open. */
  async #createForListener(scope: Scope, response: ServerResponse): Promise<Entry> {
    await scope.refresh();
    const entry = this.#create(scope);
    finished(response, () => {
      this.#byScope.delete(scope);
      void entry.close();
    });
    return entry;
  }

  #create(scope: Scope): Entry {
    const handler = createMcpHandler(
      ({ era, authInfo }) =>
        createMcpServer(this.service, authInfo?.extra?.requester as Requester, {
          isLegacyHttp: era === "legacy",
          listsOnce: era === "legacy",
        }),
      { maxRequestBodySize: this.service.settings.maxBodyBytes },
    );
    const stopListening = onListChanges(this.service, scope, handler.notify);
    const handle = toNodeHandler({
      fetch: (request, options) => serveAsAccepted(request, (asked) => handler.fetch(asked, options)),
    });
    const entry = { handle, close: () => handler.close().finally(stopListening) };
    this.#byScope.set(scope, entry);
    return entry;
  }
}
