import { generateKeyPairSync, sign } from "node:crypto";

const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");

/** One answer that serves as both the discovery document and the key set of an issuer at `url`. */
export const issuerDocument = (url) => ({ issuer: url, jwks_uri: url, keys: [publicKey.export({ format: "jwk" })] });

export const authFor = (url) => ({ issuer: url, audience: "bench", rules: [{ if: "{{claims.org}}" }] });

/** About 850 characters long, as real ones are. */
export function tokenFor(url, sub, claims, header) {
  const groups = Array.from({ length: 20 }, (_, index) => `a-group-of-people-${index}`);
  const payload = {
    iss: url,
    aud: "bench",
    sub,
    org: "acme",
    groups,
    exp: Math.floor(Date.now() / 1000) + 3600,
    ...claims,
  };
  const signed = `${encode({ alg: "ES256", ...header })}.${encode(payload)}`;
  return `${signed}.${sign("sha256", Buffer.from(signed), { key: privateKey, dsaEncoding: "ieee-p1363" }).toString("base64url")}`;
}
