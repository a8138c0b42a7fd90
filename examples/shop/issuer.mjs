// issuer.mjs
// A stand-in for an OpenID Connect provider. It gives anyone a token, so use it only on your own machine.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { exportJWK, generateKeyPair, SignJWT } from "jose";

const issuer = "http://127.0.0.1:4000";
const { publicKey, privateKey } = await generateKeyPair("ES256");
const header = { alg: "ES256", kid: randomUUID() };
const keys = [{ ...(await exportJWK(publicKey)), ...header }];

function tokenFor(sub) {
  const claims = { iss: issuer, aud: "shop", sub, role: sub === "manager" ? "manager" : "customer" };
  return new SignJWT(claims).setProtectedHeader(header).setExpirationTime("8h").sign(privateKey);
}

createServer(async ({ url }, response) => {
  if (url.startsWith("/token/")) response.end(await tokenFor(url.slice("/token/".length)));
  else if (url === "/keys") response.end(JSON.stringify({ keys }));
  else response.end(JSON.stringify({ issuer, jwks_uri: `${issuer}/keys` }));
}).listen(new URL(issuer).port, "127.0.0.1", () => console.log(`Issuing tokens at ${issuer}`));
