import type { IncomingMessage, ServerResponse } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler } from "@modelcontextprotocol/server";
import type { Requester } from "../core/call/requester.ts";
import type { Scope } from "../core/registry/scope.ts";
import type { Service } from "../service/service.ts";
import { serveAsAccepted } from "./accept.ts";
import { onListChanges } from "./list-changes.ts";
import { createMcpServer } from "./server.ts";

/** The SDK's HTTP handlers: one per scope, so that a listener is notified only of changes that it can see. */
export class McpHandlers {
  readonly #byScope = new Map<Scope, { handle: ReturnType<typeof toNodeHandler>; close(): Promise<void> }>();

  constructor(private readonly service: Service) {}

  handle(requester: Requester, request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void> {
    const entry = this.#byScope.get(requester.scope) ?? this.#create(requester.scope);
    const auth = { token: "", clientId: requester.origin.caller.name, scopes: [], extra: { requester } };
    return entry.handle(Object.assign(request, { auth }), response, body);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#byScope.values()].map(({ close }) => close()));
  }

  #create(scope: Scope) {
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
