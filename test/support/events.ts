import { onTestFinished } from "vitest";

/** Reads a server-sent event stream in the background. */
export async function listen({ url, key }, path = "/events", body = undefined) {
  const controller = new AbortController();
  onTestFinished(() => controller.abort());
  const response = await fetch(url + path, {
    signal: controller.signal,
    headers: {
      accept: "text/event-stream",
      "content-type": "application/json",
      ...(key && { authorization: `Bearer ${key}` }),
    },
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  });
  const events = [];
  const read = async () => {
    let rest = "";
    for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
      const blocks = (rest + text).split("\n\n");
      rest = blocks.pop();
      for (const match of blocks.map((block) => /^event: (.*)\ndata: (.*)$/s.exec(block)))
        if (match) events.push({ event: match[1], data: JSON.parse(match[2]) });
    }
  };
  const of = (name) => events.filter(({ event }) => event === name).map(({ data }) => data);
  return {
    status: response.status,
    events,
    of,
    ended: read().then(
      () => "ended",
      () => "cut",
    ),
    hangUp: () => controller.abort(),
  };
}
