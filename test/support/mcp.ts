import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { onTestFinished } from "vitest";
import { CLI } from "./project.ts";

/** The official transport starts a server twice, first to ask for its revision. A subclass asks the one that it keeps. */
class OneProcessStdio extends StdioClientTransport {}

/**
 * An official client of `kind` "1.x", "2025" or "2026": over HTTP to a served project, or over stdio given arguments.
 * `onForm` gives it elicitation in `modes`, and `extensions` are passed on. `probes` has a stdio client start the extra process.
 */
export async function mcpClient(
  kind,
  target,
  { onForm, modes = { form: {} }, extensions, probes, name = "test" } = {},
) {
  const isV1 = kind === "1.x";
  const seen = { changes: 0, errors: [] };
  const options = {
    listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: () => seen.changes++ } },
    ...(onForm && { capabilities: { elicitation: modes } }),
    extensions,
    ...(kind === "2026" && { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
  };
  const client = new (isV1 ? ClientV1 : Client)({ name, version: "1" }, options);
  const headers = target.key ? { authorization: `Bearer ${target.key}` } : {};
  const Stdio = probes ? StdioClientTransport : OneProcessStdio;
  const transport = Array.isArray(target)
    ? new (isV1 ? StdioV1 : Stdio)({
        command: process.execPath,
        args: [CLI, "mcp", ...target],
        stderr: "ignore",
      })
    : new (isV1 ? HttpV1 : StreamableHTTPClientTransport)(new URL(`${target.url}/mcp`), { requestInit: { headers } });
  if (onForm)
    client.setRequestHandler(isV1 ? ElicitRequestSchema : "elicitation/create", ({ params }) => onForm(params));
  client.onerror = (error) => seen.errors.push(error);
  await client.connect(transport);
  onTestFinished(() => client.close());
  const list = async (cursor) => {
    const { tools, nextCursor } = await client.listTools(cursor && { cursor });
    return nextCursor ? [...tools, ...(await list(nextCursor))] : tools;
  };
  const call = (tool, args, more) =>
    client.callTool({ name: tool, arguments: args }, ...(isV1 ? [undefined, more] : [more]));
  const names = async () => (await list()).map((tool) => tool.name);
  return { client, seen, list, names, call };
}

export const textOf = ({ content }) => content.map(({ text }) => text).join("\n");
export const factsOf = ({ _meta }) => _meta["skill-dispatcher/call"];
