// The other systems that the soak's processes reach: a shop's API and its OAuth provider. They note what was done.
import { randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";

const USES_OF_A_TOKEN = 5;

export function soakUpstream() {
  const holds = new Set();
  const released = new Set();
  const notes = new Map();
  const tokens = new Map();

  /** A code is its user's name. The provider drops the refreshes of an "unlucky" one. */
  async function grant(request, response) {
    const form = new URLSearchParams(await text(request));
    const user = form.get("code") ?? form.get("refresh_token").replace("refresh-token-of-", "");
    if (form.has("refresh_token") && user === "unlucky") return void response.destroy();
    const token = randomUUID();
    tokens.set(`Bearer ${token}`, { user, uses: 0 });
    return { access_token: token, refresh_token: `refresh-token-of-${user}` };
  }

  function who({ headers: { authorization } }, response) {
    const token = tokens.get(authorization);
    if (token && ++token.uses <= USES_OF_A_TOKEN) return { user: token.user };
    tokens.delete(authorization);
    response.writeHead(401).end();
  }

  const routes = {
    token: grant,
    who,
    hold: (_, __, id) => ({ held: holds.add(id).size }),
    release: (_, __, id) => ({ released: holds.delete(id) && released.add(id).size }),
    note: (_, __, id) => ({ noted: notes.set(id, (notes.get(id) ?? 0) + 1).size }),
    refuse: (_, response) => void response.writeHead(422).end(),
    copy: (request, response) => void request.pipe(response),
    cut: (_, response) =>
      void response.writeHead(200, { "content-length": 1e6 }).write("half", () => response.destroy()),
  };

  async function answer(request, response) {
    const [, route, id] = request.url.split("/").map(decodeURIComponent);
    const body = await (routes[route] ?? routes.refuse)(request, response, id);
    if (body) response.setHeader("content-type", "application/json").end(JSON.stringify(body));
  }

  return { answer, holds, released, notes };
}
