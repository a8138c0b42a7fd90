import type { FastifyError, FastifyReply } from "fastify";
import { DispatchError, type ErrorInfo, statusOf } from "../core/call/errors.ts";
import { explain } from "../core/call/outcome.ts";
import type { Service } from "../service/service.ts";
import { clip } from "../util/text.ts";
import { challengeFor } from "./challenge.ts";

export const JSON_TYPE = "application/json; charset=utf-8";

/** Sends a tagged result, or any other body that may hold an error, with the status that the error has. */
export function send(reply: FastifyReply, body: { ok: boolean; error?: ErrorInfo }): void {
  respond(reply, body, body.error);
}

function respond(reply: FastifyReply, body: object, error: ErrorInfo | undefined, status?: number): void {
  if (error?.retryAfterSeconds) reply.header("retry-after", error.retryAfterSeconds);
  reply
    .code(status ?? (error ? statusOf(error.code) : 200))
    .type(JSON_TYPE)
    .send(JSON.stringify(body));
}

/** Converts Fastify's own errors to ours. No other thrown value may set the status or the message. */
function explainThrown({ settings, log }: Service, thrown: unknown): [DispatchError, status?: number] {
  const { code, statusCode = 500, message } = thrown as FastifyError;
  if (code === "FST_ERR_CTP_BODY_TOO_LARGE") {
    const advice = "Send less, or raise SKILLS_MAX_BODY_BYTES.";
    return [new DispatchError("TOO_LARGE", `The body is over ${settings.maxBodyBytes} bytes. ${advice}`)];
  }
  if (code === "FST_ERR_CTP_INVALID_MEDIA_TYPE")
    return [new DispatchError("INVALID_REQUEST", 'Send the body as JSON, with "Content-Type: application/json".'), 415];
  const isClientError = (code?.startsWith?.("FST_ERR_") && statusCode < 500) || code === "ECONNRESET";
  return [isClientError ? new DispatchError("INVALID_REQUEST", clip(message, 200)) : explain(thrown, log)];
}

const tagged = (error: ErrorInfo): object => ({ ok: false, error });

export function sendThrown(service: Service, thrown: unknown, reply: FastifyReply, bodyOf = tagged): void {
  const [error, status] = explainThrown(service, thrown);
  // Fastify would close the connection, and a client that is still sending would then never read why.
  if (error.code === "TOO_LARGE") reply.removeHeader("connection");
  if (error.code === "UNAUTHORIZED")
    reply.header("www-authenticate", challengeFor(reply.request, service.signIn.settings));
  respond(reply, bodyOf(error.toJSON()), error.toJSON(), status);
}
