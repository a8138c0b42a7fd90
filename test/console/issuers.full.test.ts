import { expect, test } from "vitest";
import { AUDIENCE, tokenIssuer } from "../support/issuer.ts";
import { eventually, object, project, serve, skill } from "../support/project.ts";
import { realIssuer } from "../support/real-issuer.ts";
import { addressOf, visit } from "./browser.ts";

const bearer = (access_token, more) => ({ access_token, token_type: "Bearer", ...more });

/** The console of a service whose issuer signs anyone in at once. */
async function withIssuer(issuerOptions) {
  const issuer = await tokenIssuer(issuerOptions);
  issuer.grant = async () => bearer(await issuer.sign());
  const served = await serve(project({ skills: [], auth: { ...issuer.auth(), consoleClientId: "console" } }));
  return { issuer, served, ...(await visit(served, "", { hosts: [issuer.origin] })) };
}

async function withRealIssuer(audience) {
  const served = await serve(project([]));
  const address = await addressOf(served);
  const client = { client_id: "console", token_endpoint_auth_method: "none", redirect_uris: [`${address}/`] };
  const issuer = await realIssuer({ clients: [client], clientBasedCORS: () => true });
  served.save({
    skills: [],
    auth: { issuer, audience, tokenScopes: ["tools"], consoleClientId: "console", rules: [{}] },
  });
  await served.skills.reload();
  return visit(served, "", { address, hosts: [issuer] });
}

async function signInAs(name, { page, press, button }) {
  await press("Sign in");
  await page.locator("[name=login]").fill(name);
  await page.locator("[name=password]").fill("any");
  await press("Sign-in");
  await press("Continue");
  await button("Sign out").waitFor();
}

test.each([
  ["a nonce of the issuer's own", { aud: "console", nonce: "theirs" }],
  ["an empty nonce", { aud: "console", nonce: "" }],
  ["another audience", { aud: AUDIENCE }],
])("an ID token with %s stops neither signing in nor renewing", async (_, claims) => {
  const { issuer, page, press, see } = await withIssuer();
  const id_token = await issuer.sign({ iat: Math.floor(Date.now() / 1000), ...claims });
  issuer.grant = async (form) =>
    form.has("code")
      ? bearer(await issuer.sign({ name: "First" }), { id_token, refresh_token: "r", expires_in: 600 })
      : bearer(await issuer.sign({ name: "Renewed" }), { id_token });
  await press("Sign in");
  await see("First");
  await page.clock.setFixedTime(Date.now() + 500_000);
  await page.reload();
  await see("Renewed");
});

test("an issuer with only OAuth metadata signs people in, and is not asked for openid", async () => {
  const { issuer, press, see } = await withIssuer({ metadataAt: "/.well-known/oauth-authorization-server" });
  await press("Sign in");
  await see("Sign out");
  expect(issuer.requests.find(({ url }) => url.startsWith("/authorize")).url).not.toContain("scope");
});

test("an audience that is a URI but no web address is asked for as the resource", async () => {
  const tab = await withRealIssuer("api://tools");
  await signInAs("lan", tab);
  await tab.see("lan");
});

test.each([
  [{ aud: "account" }, `The token's aud is account, and this service needs ${AUDIENCE}.`, "令牌的 aud 是 account"],
  [{ aud: undefined }, `The token has no aud, and this service needs ${AUDIENCE}.`, "令牌没有 aud"],
  [{ exp: 1 }, "Your sign-in has expired.", "登录已过期。"],
])("a token with %j is refused with its cause, in both languages", async (claims, english, chinese) => {
  const { issuer, page, press, see, audit } = await withIssuer();
  issuer.grant = async () => bearer(await issuer.sign(claims));
  await press("Sign in");
  await see(english);
  await audit("refused-token");
  await page.locator("button[lang=zh-CN]").click();
  await see(chinese);
});

test("an opaque token is not taken for a wrong key, nor a pasted ID token", async () => {
  const { issuer, page, press, see } = await withIssuer();
  issuer.grant = () => bearer("opaque");
  await press("Sign in");
  await see("The token is not a signed JWT");
  await page.getByLabel("Key").fill(await issuer.sign({ typ: "ID" }));
  await press("Continue");
  await see("This is an ID token");
});

test("after signing out, a new tab has to log in again", async () => {
  const first = await withRealIssuer(AUDIENCE);
  await signInAs("lan", first);
  await first.press("Sign out");
  await first.see("Or use a key");
  const second = await first.openTab();
  await signInAs("mei", second);
  await second.see("mei");
});

test("a redirect with another flow's state is left alone", async () => {
  const { issuer, page, press, see } = await withIssuer();
  const address = page.url();
  await page.route(`${issuer.origin}/authorize*`, (route) => route.fulfill({ body: "Log in" }));
  await press("Sign in");
  await page.waitForURL(/authorize/);
  const state = new URL(page.url()).searchParams.get("state");
  await page.goto(`${address}?code=c&state=other`);
  await see("Or use a key");
  expect(issuer.requests.map(({ url }) => url)).not.toContain("/token");
  await page.goto(`${address}?code=c&state=${state}`);
  await see("Sign out");
});

test.each([
  ["the same person", "mei", "杭州"],
  ["another person", "lan", ""],
])("after a sign-in has expired, %s finds what they had typed, and no secret", async (_, sub, kept) => {
  const { issuer, served, page, press, field, follow, see } = await withIssuer();
  const parameters = object({ city: { type: "string" }, pin: { type: "string", writeOnly: true } });
  served.skills.register(skill("ship", { parameters, run: () => "shipped" }));
  await press("Sign in");
  await follow("ship");
  await field("city").fill("杭州");
  await field("pin").fill("hunter2");
  const expired = await issuer.sign({ exp: 1 });
  await page.evaluate((bearer) => {
    const key = Object.keys(sessionStorage).find((name) => name.endsWith(" key"));
    sessionStorage.setItem(key, JSON.stringify({ bearer, isToken: true }));
  }, expired);
  await press("Run");
  await see("Your sign-in has expired.");
  issuer.grant = async () => bearer(await issuer.sign({ sub }));
  await press("Sign in");
  await see("Sign out");
  expect([await field("city").inputValue(), await field("pin").inputValue()]).toEqual([kept, ""]);
  expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toContain("hunter2");
});

test("an issuer that hangs is named, and leaves no blank page", async () => {
  const { issuer, press, see } = await withIssuer();
  issuer.grant = () => new Promise(() => {});
  await press("Sign in");
  await eventually(() => expect(issuer.requests.at(-1).url).toBe("/token"));
  await see("Waiting for the issuer…");
  await see("The issuer did not answer in time.");
});
