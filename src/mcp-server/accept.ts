const JSON_TYPE = "application/json";
const STREAM_TYPE = "text/event-stream";

/** A wildcard counts as JSON, since the client has not said that it can read an event stream. */
export const acceptsJson = (accept = "*/*"): boolean => /application\/json|(application|\*)\/\*/i.test(accept);

async function asJson(events: Response): Promise<string> {
  const data = (await events.text()).split("\n").findLast((line) => line.startsWith("data: "));
  return data?.slice("data: ".length) ?? "";
}

const asEvent = async (json: Response) => `event: message\ndata: ${await json.text()}\n\n`;

/** The SDK wants a client to accept both JSON and events. One that accepts only one of them gets that one. */
export async function serveAsAccepted(
  request: Request,
  serve: (request: Request) => Promise<Response>,
): Promise<Response> {
  const accept = request.headers.get("accept") ?? undefined;
  const [takesJson, takesEvents] = [acceptsJson(accept), /text\/(event-stream|\*)/i.test(accept ?? "")];
  if (!takesJson && !takesEvents) return serve(request);
  request.headers.set("accept", `${JSON_TYPE}, ${STREAM_TYPE}`);
  const response = await serve(request);
  const isStream = response.headers.get("content-type")?.startsWith(STREAM_TYPE);
  const isEndless = request.headers.get("mcp-method") === "subscriptions/listen";
  if (response.status !== 200 || isEndless || (isStream ? takesEvents : takesJson)) return response;
  const headers = new Headers(response.headers);
  headers.set("content-type", isStream ? JSON_TYPE : STREAM_TYPE);
  headers.delete("content-length");
  return new Response(await (isStream ? asJson : asEvent)(response), { headers });
}
