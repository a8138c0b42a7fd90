import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, onTestFinished, test } from "vitest";
import { project, serve, skill } from "../support/project.ts";
import { realIssuer } from "../support/real-issuer.ts";

const REDIRECT = "http://127.0.0.1/signed-in";
const CLIENTS = { "1.x": [ClientV1, HttpV1], "2.x": [Client, StreamableHTTPClientTransport] };

/** Fills in the issuer's sign-in and consent pages as a browser would, and returns the final query string. */
async function signIn(start) {
  const cookies = new Map();
  let [url, body] = [start, undefined];
  while (!url.href.startsWith(REDIRECT)) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers, redirect: "manual" });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    const [location, page] = [response.headers.get("location"), await response.text()];
    const prompt = /name="prompt" value="(\w+)"/.exec(page)?.[1];
    expect(location ?? prompt, page).toBeTruthy();
    url = location ? new URL(location, url) : url;
    body = prompt && new URLSearchParams({ prompt, login: "mei", password: "any" });
  }
  return url.searchParams;
}

/** What a desktop client keeps for the SDK. */
function authProvider() {
  const kept = {};
  const keeps = (name) => (value) => void Object.assign(kept, { [name]: value });
  return {
    kept,
    redirectUrl: REDIRECT,
    clientMetadata: {
      redirect_uris: [REDIRECT],
      token_endpoint_auth_method: "none",
      grant_types: ["authorization_code"],
    },
    clientInformation: () => kept.client,
    saveClientInformation: keeps("client"),
    tokens: () => kept.tokens,
    saveTokens: keeps("tokens"),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: keeps("verifier"),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: keeps("discovery"),
    redirectToAuthorization: keeps("page"),
  };
}

function connection(kind, url, provider) {
  const [McpClient, Transport] = CLIENTS[kind];
  const client = new McpClient({ name: "test", version: "1" });
  const transport = new Transport(new URL(`${url}/mcp`), { authProvider: provider });
  onTestFinished(() => client.close());
  return { client, transport, connecting: client.connect(transport) };
}

test.each(Object.keys(CLIENTS))("the official %s client discovers a real issuer, signs in and calls", async (kind) => {
  const issuer = await realIssuer();
  const served = await serve(project([], { "a.mjs": "export const run = (args, { caller }) => [caller.name, args]" }));
  served.save({
    skills: [skill("who", { entry: "a.mjs", bind: { tenant: "{{caller.claims.org}}" } })],
    auth: { issuer, audience: `${served.url}/mcp`, tokenScopes: ["tools"], rules: [{ if: "{{claims.org}}" }] },
  });
  await served.skills.reload();

  const provider = authProvider();
  const first = connection(kind, served.url, provider);
  await expect(first.connecting).rejects.toThrow("Unauthorized");
  const query = await signIn(provider.kept.page);
  await first.transport.finishAuth(kind === "1.x" ? query.get("code") : query);

  const { client, connecting } = connection(kind, served.url, provider);
  await connecting;
  const { content } = await client.callTool({ name: "who" });
  expect(JSON.parse(content[0].text)).toEqual([`${issuer}#mei`, { tenant: "甲" }]);
});

test.each(Object.keys(CLIENTS))("with keys alone, the official %s client says that a key is needed", async (kind) => {
  const { url } = await serve(project([]), { SKILLS_API_KEY: "admin-key" });
  await expect(connection(kind, url, authProvider()).connecting).rejects.toThrow("A key is needed");
});
