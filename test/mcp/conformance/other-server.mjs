// The suite's resources and prompts, which reach it through a mount.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { completable, McpServer, ResourceTemplate } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const description = "A fixture of the MCP conformance suite";
const text = (words) => ({ type: "text", text: words });
const said = (...blocks) => ({ messages: blocks.map((content) => ({ role: "user", content })) });

serveStdio(() => {
  const server = new McpServer({ name: "other", version: "1" });
  const resource = (name, uri, read) =>
    server.registerResource(name, uri, { description }, ({ href }, values) => ({
      contents: [{ uri: href, ...read(values) }],
    }));
  resource("text", "test://static-text", () => ({ mimeType: "text/plain", text: "Some text" }));
  resource("binary", "test://static-binary", () => ({ mimeType: "image/png", blob: "cG5n" }));
  resource("data", new ResourceTemplate("test://template/{id}/data", { list: undefined }), ({ id }) => ({
    text: `Data of ${id}`,
  }));

  const prompt = (name, fields, get) =>
    server.registerPrompt(name, { description, argsSchema: fields && z.object(fields) }, get);
  prompt("test_simple_prompt", undefined, () => said(text("Some text")));
  prompt("test_prompt_with_image", undefined, () => said({ type: "image", mimeType: "image/png", data: "cG5n" }));
  prompt(
    "test_prompt_with_arguments",
    { arg1: completable(z.string(), () => ["test"]), arg2: z.string() },
    ({ arg1, arg2 }) => said(text(`${arg1} and ${arg2}`)),
  );
  prompt("test_prompt_with_embedded_resource", { resourceUri: z.string() }, ({ resourceUri }) =>
    said({ type: "resource", resource: { uri: resourceUri, mimeType: "text/plain", text: "A note" } }),
  );

  server.registerTool("protocol_error_job", { description }, () => process.exit(1));
  server.registerTool("test_trigger_prompt_change", { description }, async () => {
    prompt(randomUUID(), undefined, () => said(text("A new one")));
    return sleep(500, { content: [] });
  });
  return server;
});
