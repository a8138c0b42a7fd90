import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { mockServer } from "./endpoints.ts";

export const AUDIENCE = "https://tools.example.com/mcp";

export async function signingKey(kid, alg = "ES256") {
  const { privateKey, publicKey } = await generateKeyPair(alg);
  return { kid, alg, privateKey, jwk: { ...(await exportJWK(publicKey)), kid, alg } };
}

/** An issuer on loopback that publishes `keys` and signs whatever it is asked to. */
export async function tokenIssuer() {
  const issuer = { keys: [await signingKey("first")], isDown: false };
  const { url, requests } = await mockServer((request, response) => {
    if (issuer.isDown) return response.writeHead(502).end();
    return request.url === "/keys"
      ? { keys: issuer.keys.map(({ jwk }) => jwk) }
      : { issuer: url, jwks_uri: `${url}/keys` };
  });
  const sign = (claims, { kid, alg, privateKey } = issuer.keys[0]) =>
    new SignJWT({ iss: url, aud: AUDIENCE, sub: "mei", exp: Math.floor(Date.now() / 1000) + 3600, ...claims })
      .setProtectedHeader({ alg, kid })
      .sign(privateKey);
  const auth = (rules = [{}]) => ({ issuer: url, audience: AUDIENCE, rules });
  return Object.assign(issuer, { url, requests, sign, auth });
}
