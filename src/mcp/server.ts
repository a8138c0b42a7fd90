import { type CallToolResult, type ListToolsResult, ProtocolError, Server } from "@modelcontextprotocol/server";
import { pageOf } from "../core/paging.ts";
import { mcpTools } from "../core/tools.ts";
import type { Progress } from "../core/types.ts";
import type { Visitor } from "../core/visitor.ts";
import type { Service } from "../service.ts";
import { defined } from "../util/json.ts";
import { callTool } from "./call-tool.ts";
import { innerCall, searchTools } from "./search-mode.ts";
import { serverInfo } from "./server-info.ts";

const INVALID_PARAMS = -32602;
const PAGE_SIZE = 500;
/** Stock clients give up after 64 pages. */
const MAX_PAGES = 50;

/**
 * The SDK's low-level server over one caller's view. It validates nothing: the pipeline does. A 2025 client over
 * stateless HTTP has no stream on which to hear of changes, and by its revision a dropped connection cancels no call.
 */
export function createMcpServer(service: Service, { origin, scope }: Visitor, isLegacyHttp = false): Server {
  const capabilities = { tools: { listChanged: !isLegacyHttp && !service.settings.mcpSearch } };
  const server = new Server(serverInfo(), { capabilities });

  const standIns = service.settings.mcpSearch ? searchTools(service, scope) : undefined;

  server.setRequestHandler("tools/list", ({ params }) => {
    const view = standIns ?? scope.view();
    const page = pageOf(view, Math.max(PAGE_SIZE, Math.ceil(view.families.length / MAX_PAGES)), params?.cursor);
    if (!page) throw new ProtocolError(INVALID_PARAMS, "The cursor is not one of ours. List again from the start.");
    return defined({ tools: mcpTools(page.families), nextCursor: page.nextCursor }) as ListToolsResult;
  });

  server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
    const progressToken = mcpReq._meta?.progressToken;
    let latest = -Infinity;
    const onProgress = ({ done, total, message }: Progress) => {
      // The protocol wants progress to rise.
      if (progressToken === undefined || !(done > latest)) return;
      latest = done;
      const progress = defined({ progressToken, progress: done, total, message });
      mcpReq.notify({ method: "notifications/progress", params: progress }).catch(() => {});
    };
    const view = standIns ?? scope.view();
    const request = { origin, view, onProgress, signal: isLegacyHttp ? undefined : mcpReq.signal };
    const inner = standIns && (await innerCall(service, params.name, params.arguments, request));
    const { result, returns } = await (inner
      ? callTool(service, inner.name, inner.args, { ...request, view: scope.view() }, view.skill(params.name))
      : callTool(service, params.name, params.arguments, request));
    // After the call, so that the call log has it.
    if (!view.lookup(params.name)) throw new ProtocolError(INVALID_PARAMS, view.unknown(params.name).message);
    return server.projectCallToolResult(result as unknown as CallToolResult, returns);
  });
  return server;
}
