import { setTimeout as sleep } from "node:timers/promises";
import { SSEClientTransport, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import type { Network } from "../../net/network.ts";
import type { Endpoint } from "./server-setting.ts";
import { incoming, MAX_MESSAGE_LENGTH, Noise, outgoing, TOO_LONG } from "./wire.ts";

/** The JSON-RPC error that stands in for an answer whose stream was cut. */
export const CUT_OFF = { code: -31_999, message: "The connection was lost." };

/** Passes on a body in bounded parts: an event stream by lines, and anything else whole. */
function exactParts(isEventStream: boolean): TransformStream<string, string> {
  const noise = new Noise();
  let partial = "";
  let eventLength = 0;
  const exactLine = (line: string) => {
    noise.hear(0);
    eventLength = line.trim() ? eventLength + line.length : 0;
    return `${line.startsWith("data:") ? incoming(line) : line}\n`;
  };
  return new TransformStream({
    async transform(text, output) {
      const lines = isEventStream ? text.split("\n") : [text];
      lines[0] = partial + lines[0];
      partial = lines.pop() as string;
      if (lines.length > 0) output.enqueue(lines.map(exactLine).join(""));
      if (eventLength + partial.length > MAX_MESSAGE_LENGTH) throw new Error(TOO_LONG);
      const restMs = noise.restMs();
      if (restMs > 0) await sleep(restMs);
    },
    flush: (output) => output.enqueue(incoming(partial)),
  });
}

const exactFetch = (network: Network) => async (url: string | URL, init?: RequestInit) => {
  const response = await network.fetch(url, {
    ...init,
    body: typeof init?.body === "string" ? outgoing(init.body) : undefined,
  });
  if (!response.body) return response;
  const isEventStream = /event-stream/i.test(response.headers.get("content-type") ?? "");
  const text = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(exactParts(isEventStream));
  return new Response(text.pipeThrough(new TextEncoderStream()), response);
};

/** The official transport, through the service's proxy, with bounded messages and exact integers. */
export function httpTransport({ url, headers, isSse }: Endpoint, network: Network): Transport {
  const options = { requestInit: { headers }, fetch: exactFetch(network) };
  if (isSse) return new SSEClientTransport(new URL(url), options);
  const transport = new StreamableHTTPClientTransport(new URL(url), options);
  const send = transport.send.bind(transport);
  // Left alone, a request whose stream ends with no answer would wait for its deadline.
  transport.send = (message, sending) => {
    const id = "method" in message && "id" in message ? message.id : undefined;
    const failIfUnanswered = () => id !== undefined && transport.onmessage?.({ jsonrpc: "2.0", id, error: CUT_OFF });
    return send(message, { ...sending, onRequestStreamEnd: sending?.onRequestStreamEnd ?? failIfUnanswered });
  };
  return transport;
}
