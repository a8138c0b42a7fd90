import { setTimeout as sleep } from "node:timers/promises";
import { SSEClientTransport, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import { replaceInReply } from "../../core/values/secrets.ts";
import type { Network } from "../../net/network.ts";
import { accountErrorIn, type Bearer } from "./bearer.ts";
import { CONNECTION_LOST } from "./failures.ts";
import type { Endpoint } from "./server-setting.ts";
import { incoming, MAX_MESSAGE_LENGTH, OutputThrottle, outgoing, TOO_LONG } from "./wire.ts";

/** Limits a body's size, redacts `secrets` and quotes its large integers: line by line for an event stream, otherwise as a whole. */
function bodyTransform(isEventStream: boolean, secrets: string[]): TransformStream<string, string> {
  const throttle = new OutputThrottle();
  let partial = "";
  let eventLength = 0;
  const exactLine = (line: string) => {
    throttle.record(0);
    eventLength = line.trim() ? eventLength + line.length : 0;
    return `${line.startsWith("data:") ? incoming(replaceInReply(line, secrets)) : line}\n`;
  };
  return new TransformStream({
    async transform(text, output) {
      const lines = isEventStream ? text.split("\n") : [text];
      lines[0] = partial + lines[0];
      partial = lines.pop() as string;
      if (lines.length > 0) output.enqueue(lines.map(exactLine).join(""));
      if (eventLength + partial.length > MAX_MESSAGE_LENGTH) throw new Error(TOO_LONG);
      const pauseMs = throttle.pauseMs();
      if (pauseMs > 0) await sleep(pauseMs);
    },
    flush: (output) => output.enqueue(incoming(replaceInReply(partial, secrets))),
  });
}

const exactFetch = (network: Network, bearer?: Bearer) => async (url: string | URL, init?: RequestInit) => {
  const exact = { ...init, body: typeof init?.body === "string" ? outgoing(init.body) : undefined };
  const response = await (bearer ?? network).fetch(url, exact);
  if (!response.body) return response;
  const isEventStream = /event-stream/i.test(response.headers.get("content-type") ?? "");
  const text = response.body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(bodyTransform(isEventStream, bearer?.secrets ?? []));
  return new Response(text.pipeThrough(new TextEncoderStream()), response);
};

/** The official one keeps only the message of a failure to open its stream, and a call needs an account's error whole. */
function sseTransport(url: URL, requestInit: RequestInit, send: ReturnType<typeof exactFetch>): Transport {
  let refusal: unknown;
  const fetch: typeof send = (...request) =>
    send(...request).catch((error) => {
      if (accountErrorIn(error)) refusal = error;
      throw error;
    });
  const transport = new SSEClientTransport(url, { requestInit, fetch });
  const start = transport.start.bind(transport);
  transport.start = () => start().catch((error) => Promise.reject(refusal ?? error));
  return transport;
}

/** The official transport, through the service's proxy, with bounded messages and exact integers. */
export function httpTransport(
  { url, headers, transport: kind }: Endpoint,
  network: Network,
  bearer?: Bearer,
): Transport {
  const options = { requestInit: { headers }, fetch: exactFetch(network, bearer) };
  if (kind === "sse") return sseTransport(new URL(url), options.requestInit, options.fetch);
  const transport = new StreamableHTTPClientTransport(new URL(url), options);
  const send = transport.send.bind(transport);
  // Left alone, a request whose stream ends with no answer would wait for its deadline.
  transport.send = (message, sending) => {
    const id = "method" in message && "id" in message ? message.id : undefined;
    const failIfUnanswered = () =>
      id !== undefined && transport.onmessage?.({ jsonrpc: "2.0", id, error: CONNECTION_LOST });
    return send(message, { ...sending, onRequestStreamEnd: sending?.onRequestStreamEnd ?? failIfUnanswered });
  };
  return transport;
}
