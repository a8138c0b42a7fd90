import { hash } from "node:crypto";
import type { FastifyReply, FastifyRequest } from "fastify";
import { JSON_TYPE } from "./failures.ts";
import { header } from "./requests.ts";

export function withEtag(value: unknown): { body: Buffer; etag: string } {
  const body = Buffer.from(JSON.stringify(value));
  return { body, etag: `"${hash("sha1", body, "base64url")}"` };
}

export function sendWithEtag(
  request: FastifyRequest,
  reply: FastifyReply,
  { body, etag }: ReturnType<typeof withEtag>,
): void {
  reply.header("etag", etag).header("cache-control", "private, no-cache");
  if (header(request, "if-none-match")?.includes(etag)) reply.code(304).send();
  else reply.type(JSON_TYPE).send(body);
}
