import type { CallToolResult, ListToolsResult, ServerContext } from "@modelcontextprotocol/server";
import { alwaysListedIn } from "../agent/shortlist.ts";
import { pageOf } from "../core/registry/paging.ts";
import { mcpTools } from "../core/registry/tools.ts";
import { View } from "../core/registry/view.ts";
import type { Progress } from "../core/values/types.ts";
import type { Service } from "../service/service.ts";
import { defined } from "../util/json.ts";
import { isAccountRequest, waitForAccount } from "./account-request.ts";
import { callTool, callWaitForJob } from "./call-tool.ts";
import { HelperTools, WAIT_FOR_JOB } from "./helper-tools.ts";
import { badCursor, invalidParams, withSafeErrors } from "./protocol-errors.ts";
import { innerCall, searchTools } from "./search-mode.ts";
import type { Session } from "./session.ts";
import { resume, type ToolAnswer } from "./waiting.ts";

const warnedOfPages = new WeakSet<Service>();

function warnOfPages(service: Service, listed: number, count: number): void {
  if (warnedOfPages.has(service)) return;
  warnedOfPages.add(service);
  service.log.warn(
    `MCP lists ${count} tools in pages, and a client that reads only the first sees ${listed}. Raise SKILLS_MCP_PAGE_SIZE, or set SKILLS_MCP_SEARCH.`,
  );
}

/** The helpers are on the first page, so that a client that reads one page has them. */
function toolsPage(session: Session, view: View, cursor: string | undefined, isModern: boolean) {
  const { service, requester, transport } = session;
  const helpers = cursor ? [] : HelperTools.of(service, requester.scope).listed();
  for (let size = session.pageSizeFor(view.families.length); ; size = Math.floor(size / 2)) {
    const page = pageOf(view, size, cursor);
    if (!page) throw badCursor();
    const tools = mcpTools([...page.families, ...helpers], { isModern });
    if (transport.maxBytes && size > 1 && Buffer.byteLength(JSON.stringify(tools)) > transport.maxBytes) continue;
    if (page.nextCursor) warnOfPages(service, size, view.families.length);
    return defined({ tools, nextCursor: page.nextCursor }) as ListToolsResult;
  }
}

function progressListener({ mcpReq }: ServerContext): ((progress: Progress) => void) | undefined {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let latest = -Infinity;
  return ({ done, total, message }) => {
    // The protocol requires progress to increase.
    if (!(done > latest)) return;
    latest = done;
    const params = defined({ progressToken, progress: done, total, message });
    mcpReq.notify({ method: "notifications/progress", params }).catch(() => {});
  };
}

export function serveTools(session: Session): void {
  const { server, service, requester } = session;
  const searchView = service.settings.mcpSearch ? searchTools(service, requester.scope) : undefined;
  const helpers = HelperTools.of(service, requester.scope);
  const withAlwaysListed = (tools: View) => new View([...alwaysListedIn(session.view()), ...tools.families]);
  const viewOf = (name: string) => {
    const isOwn = !searchView || (!searchView.find(name) && session.view().skill(name)?.record.alwaysListed);
    return helpers.viewOf(name) ?? (isOwn ? session.view() : searchView);
  };

  async function answerTo(name: string, args: unknown, context: ServerContext): Promise<ToolAnswer> {
    const { mcpReq } = context;
    const peer = session.peerOf(context);
    if (searchView) await requester.scope.refresh();
    const view = viewOf(name);
    const state = mcpReq.requestState<string>();
    if (state !== undefined) {
      if (!isAccountRequest(state))
        return resume(peer, state, mcpReq.inputResponses, view.skill(name)?.record.returns, mcpReq.signal);
      const refusal = await waitForAccount(peer, { name, state, responses: mcpReq.inputResponses }, mcpReq.signal);
      if (refusal) return refusal;
    }
    const call = { name, args, view, onProgress: progressListener(context), signal: session.signalOf(context) };
    const inner = searchView && (await innerCall(service, name, args, { origin: peer.origin, view }));
    const made = inner
      ? { ...call, ...inner, args: inner.args, view: helpers.viewOf(inner.name) ?? session.view(), isInner: true }
      : call;
    const isWait = made.name === WAIT_FOR_JOB && helpers.viewOf(WAIT_FOR_JOB);
    return isWait ? callWaitForJob(peer, made, mcpReq.signal) : callTool(peer, made);
  }

  server.setRequestHandler(
    "tools/list",
    withSafeErrors(service.log, async ({ params }, { mcpReq }) =>
      toolsPage(
        session,
        searchView ? withAlwaysListed(searchView) : await session.viewToList(),
        params?.cursor,
        mcpReq.envelope !== undefined,
      ),
    ),
  );

  server.setRequestHandler(
    "tools/call",
    withSafeErrors(service.log, async ({ params: { name, arguments: args } }, context) => {
      const before = viewOf(name).skill(name);
      const answer = await answerTo(name, args, context);
      const skill = before ?? viewOf(name).skill(name);
      // After the call, so that the call log has it.
      if (!skill) throw invalidParams(viewOf(name).unknown(name).message);
      const result = answer as unknown as CallToolResult;
      return "resultType" in answer ? result : server.projectCallToolResult(result, skill.record.returns);
    }),
  );
}
