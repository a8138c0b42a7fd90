import type { FastifyInstance } from "fastify";
import { DispatchError } from "../core/call/errors.ts";
import { quoteLargeIntegers } from "../util/large-integers.ts";
import { decodeUtf8 } from "../util/text.ts";

function parse(bytes: Buffer): unknown {
  if (bytes.length === 0) return undefined;
  try {
    return JSON.parse(quoteLargeIntegers(decodeUtf8(bytes)));
  } catch (error) {
    // The parser's own message quotes the body, which may hold a secret.
    const position = /at position \d+/.exec(`${error}`)?.[0];
    const fault = error instanceof SyntaxError ? `valid JSON${position ? ` (${position})` : ""}` : "UTF-8";
    throw new DispatchError("INVALID_REQUEST", `The body is not ${fault}. Send JSON in UTF-8.`);
  }
}

/** JSON only: a browser lets any site post a form or plain text without asking first. */
export function acceptJsonOnly(app: FastifyInstance, bodyLimit: number): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("application/json", { parseAs: "buffer", bodyLimit }, (_request, bytes, done) => {
    let body: unknown;
    try {
      body = parse(bytes as Buffer);
    } catch (error) {
      return done(error as Error);
    }
    done(null, body);
  });
}
