import { errors, type JWTPayload, type JWTVerifyOptions, jwtVerify } from "jose";
import { DispatchError } from "../core/call/errors.ts";
import type { Log } from "../core/values/types.ts";
import type { Network } from "../net/network.ts";
import type { JsonObject } from "../util/json.ts";
import { parseJson } from "../util/json.ts";
import { IssuerKeys } from "./issuer-keys.ts";

/** Asymmetric only: with HMAC, the issuer's public key could be used as the shared secret. */
const ALGORITHMS = "RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 ES512 EdDSA Ed25519".split(" ");
const MAX_TOKEN_LENGTH = 32 * 1024;
/** For a token that is used the moment it is issued, by an issuer whose clock is ahead. */
const CLOCK_TOLERANCE_SECONDS = 30;
const SUBJECT = /^[^\p{Cc}\p{Cs}]{1,255}$/u;

const refusal = (why: string) => new DispatchError("UNAUTHORIZED", `The token is not valid: ${why}.`);

function explainRefusal(error: unknown, { issuer, audience }: JWTVerifyOptions): DispatchError {
  if (error instanceof DispatchError) return error;
  if (error instanceof errors.JWTExpired) return refusal("it has expired");
  if (error instanceof errors.JOSEAlgNotAllowed) return refusal("it must be signed with a private key");
  if (error instanceof errors.JWKSNoMatchingKey)
    return refusal(`it was signed with a key that ${issuer} does not have`);
  if (!(error instanceof errors.JWTClaimValidationFailed)) return refusal("its signature or its form is wrong");
  const expected = { iss: issuer, aud: audience }[error.claim];
  return refusal(expected ? `its "${error.claim}" must be ${expected}` : `its "${error.claim}" is missing or wrong`);
}

/** Checks the tokens of one issuer. */
export class TokenVerifier {
  readonly #keys: IssuerKeys;

  constructor(
    readonly issuer: string,
    log: Log,
    network: Network,
  ) {
    this.#keys = new IssuerKeys(issuer, log, network);
  }

  async claimsOf(token: string, audience: string): Promise<JsonObject> {
    if (token.length > MAX_TOKEN_LENGTH) throw refusal(`it is over ${MAX_TOKEN_LENGTH} characters`);
    const options = {
      issuer: this.issuer,
      audience,
      algorithms: ALGORITHMS,
      requiredClaims: ["exp", "sub"],
      clockTolerance: CLOCK_TOLERANCE_SECONDS,
    };
    const { exp = 0, sub } = await this.#verify(token, options).catch((error) => {
      throw explainRefusal(error, options);
    });
    if (exp * 1000 <= Date.now()) throw refusal("it has expired");
    if (typeof sub !== "string" || !SUBJECT.test(sub)) throw refusal('its "sub" must be 1 to 255 characters of text');
    // Parsed again, since jose would round an id above 2^53, which could turn it into another tenant's.
    return parseJson(Buffer.from(token.split(".")[1] as string, "base64url").toString()) as JsonObject;
  }

  async #verify(token: string, options: JWTVerifyOptions): Promise<JWTPayload> {
    try {
      return (await jwtVerify(token, this.#keys.find, options)).payload;
    } catch (error) {
      if (!(error instanceof errors.JWKSMultipleMatchingKeys)) throw error;
      // The token names no key, and the issuer has several.
      for await (const key of error) {
        const verified = await jwtVerify(token, key, options).catch(() => undefined);
        if (verified) return verified.payload;
      }
      throw error;
    }
  }
}
