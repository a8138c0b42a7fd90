import { expect, test } from "vitest";
import { eventually, project, serve, skill } from "../support/project.ts";
import { realIssuer } from "../support/real-issuer.ts";
import { addressOf, visit } from "./browser.ts";

test("a person signs in at a real issuer, lands where the link pointed, and approves a colleague's call", async () => {
  const served = await serve(project([], { "a.mjs": 'export const run = () => "refunded";' }));
  const address = await addressOf(served);
  const client = { client_id: "console", token_endpoint_auth_method: "none", redirect_uris: [`${address}/`] };
  const issuer = await realIssuer({ clients: [client], clientBasedCORS: () => true });
  const auth = { issuer, audience: `${address}/mcp`, tokenScopes: ["tools"], consoleClientId: "console", rules: [{}] };
  const approval = { by: "{{approver.claims.org = caller.claims.org}}" };
  served.save({ auth, skills: [skill("refund", { entry: "a.mjs", approval })] });
  await eventually(async () => expect((await served.get("/skills")).status).toBe(401));
  const { job } = await served.skills.call("refund", {}, { caller: { name: "mei", claims: { org: "甲" } } });

  const { page, press, see, audit } = await visit(served, "#/inbox", { address, hosts: [issuer] });
  await see("Or use a key");
  await audit("sign-in");
  await press("Sign in");
  await page.locator("[name=login]").fill("lan");
  await page.locator("[name=password]").fill("any");
  await press("Sign-in");
  await press("Continue");
  await press("Approve");
  await see("Approved by lan");
  expect(page.url()).toBe(`${address}/#/inbox`);
  expect((await served.skills.jobs.get(job.id, { waitMs: 5000 })).result).toBe("refunded");
  await press("Sign out");
  await see("Or use a key");
});
