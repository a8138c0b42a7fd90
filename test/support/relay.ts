import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

/** Passes connections on to a loopback port, its `target`, and can fail as a network does: without telling the client. */
export async function relayTo(port) {
  const links = [];
  const relay = { links, target: port, intercept: () => false };
  const server = createServer((client) => {
    const upstream = connect(relay.target, "127.0.0.1");
    const link = { upstream, client, sent: "", isMute: false };
    links.push(link);
    client.on("data", (bytes) => {
      link.sent += bytes;
      if (!link.isMute && !relay.intercept(bytes, link)) upstream.write(bytes);
    });
    upstream.on("data", (bytes) => link.isMute || client.write(bytes));
    client.on("error", () => {}).on("close", () => link.isMute || upstream.destroy());
    upstream.on("error", () => {}).on("close", () => link.isMute || client.destroy());
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.close();
    for (const { client, upstream } of links) for (const socket of [client, upstream]) socket.destroy();
  });
  return Object.assign(relay, { port: server.address().port });
}
