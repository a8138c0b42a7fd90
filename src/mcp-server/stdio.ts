import { PassThrough, type Readable, Writable } from "node:stream";
import { ProtocolErrorCode } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Requester } from "../core/call/requester.ts";
import { MAX_VALUE_SIZE } from "../core/values/json-value.ts";
import type { Service } from "../service/service.ts";
import { quoteLargeIntegers } from "../util/large-integers.ts";
import { readLines } from "../util/lines.ts";
import { onListChanges } from "./list-changes.ts";
import { createMcpServer } from "./server.ts";

/** Stock clients disconnect once they have buffered 10 MiB, including what they have read of the next message. */
const MAX_MESSAGE_BYTES = 10 * 2 ** 20 - 128 * 1024;
const MAX_RESULT_BYTES = MAX_MESSAGE_BYTES - 128 * 1024;

/** Quotes large integers, which the SDK's parser would round. */
function withExactIntegers(input: Readable): Readable {
  const output = new PassThrough();
  const onExceeded = () => output.destroy(new Error(`A message is over ${MAX_VALUE_SIZE} characters.`));
  readLines(input, (line) => output.write(`${quoteLargeIntegers(line)}\n`), { maxLength: MAX_VALUE_SIZE, onExceeded });
  return output;
}

/** An answer that is too large becomes an error, and any other such message is dropped. */
function tooLargeError(message: Buffer): string {
  const { id, method } = JSON.parse(message.toString());
  const text = `The answer has ${message.length} bytes, and stdio carries ${MAX_MESSAGE_BYTES}. Use HTTP for it.`;
  const error = { code: ProtocolErrorCode.InternalError, message: text };
  return method ? "" : `${JSON.stringify({ jsonrpc: "2.0", id, error })}\n`;
}

const withinClientsLimit = (output: Writable) =>
  new Writable({
    writev(messages, done) {
      const fitting = messages.map(({ chunk }) =>
        chunk.length > MAX_MESSAGE_BYTES ? Buffer.from(tooLargeError(chunk)) : chunk,
      );
      output.write(Buffer.concat(fitting), done);
    },
  }).setMaxListeners(0);

/** Serves one caller on a pair of pipes. */
export function serveOnPipes(service: Service, requester: Requester, input: Readable, output: Writable): void {
  const createServer = () => {
    const server = createMcpServer(service, requester, { maxBytes: MAX_RESULT_BYTES, listsOnce: true });
    server.onclose = onListChanges(service, requester.scope, {
      toolsChanged: () => void server.sendToolListChanged().catch(() => {}),
      resourcesChanged: () => void server.sendResourceListChanged().catch(() => {}),
      promptsChanged: () => void server.sendPromptListChanged().catch(() => {}),
    });
    return server;
  };
  serveStdio(createServer, {
    transport: new StdioServerTransport(withExactIntegers(input), withinClientsLimit(output)),
    onerror: ({ message }) => service.log.warn(`MCP: ${message}`),
  });
}
