import { DispatchError } from "../../core/call/errors.ts";
import type { Handler, Invocation, Runner } from "../../core/call/runner.ts";
import type { Connected } from "../../core/registry/connection.ts";
import { isBinaryValue } from "../../core/values/content.ts";
import { replaceAll } from "../../core/values/secrets.ts";
import type { Truncation } from "../../core/values/truncation.ts";
import type { SkillFields } from "../../core/values/types.ts";
import { retryAfterMs } from "../../net/retry-after.ts";
import { hasFileParameters } from "../../schema/files.ts";
import { warningAt } from "../../schema/finding.ts";
import { truncationAfter, truncationAt } from "../../templates/partial-results.ts";
import { asText } from "../../templates/template.ts";
import { inputsOf, type TemplateCompiler } from "../../templates/template-compiler.ts";
import { RefCountedMap } from "../../util/ref-counted-map.ts";
import { clip } from "../../util/text.ts";
import { acquireConnection, expandEnv } from "../acquire-connection.ts";
import { filenameTemplate } from "../file-result.ts";
import type { Host, Kind } from "../kind.ts";
import { templateRunner } from "../template-runner.ts";
import { compileErrorIf } from "./error-if.ts";
import { exchanger } from "./exchange.ts";
import { HttpConnection } from "./http-connection.ts";
import type { NextPage, Page } from "./pages.ts";
import { isCutShort, paginator } from "./pages.ts";
import { ReplyFiles } from "./reply-file.ts";
import { requestTemplate } from "./request.ts";
import type { HttpSpec } from "./spec.ts";
import { methodOf, RESPONSE } from "./spec.ts";
import { IN_DOUBT_NOTE, type Reply, type RequestPolicy } from "./upstream.ts";

type HttpRecord = SkillFields & Connected & { http: HttpSpec };

const MAX_SHOWN_BODY = 1000;
const MORE_PAGES: Truncation = { of: "pages", parts: [["items"]], flags: [["more"]] };

/**
 * The method alone is not trusted: many APIs send a message by GET, and a repeated DELETE reports that nothing was
 * found.
 */
function policyFor({ http, readOnly, idempotent, approval }: HttpRecord): RequestPolicy {
  const isPlainGet = ["GET", "HEAD"].includes(methodOf(http)) && !approval && idempotent === undefined;
  const isReadOnly = readOnly ?? isPlainGet;
  return { isReadOnly, isIdempotent: isReadOnly || idempotent === true, accepted: http.accept ?? [] };
}

/** `what` describes the status. */
function failureOf({ status, headers, isInDoubt }: Reply, what: string, bodyExcerpt: string): DispatchError {
  const message = `The upstream service answered ${what}${bodyExcerpt ? `: ${bodyExcerpt}` : "."}`;
  if (isInDoubt) return new DispatchError("INTERRUPTED", `${message} ${IN_DOUBT_NOTE}`);
  if (status !== 429) return new DispatchError("SKILL_ERROR", message);
  const retryAfterSeconds = Math.ceil((retryAfterMs(headers["retry-after"]) || 1000) / 1000);
  return new DispatchError("SKILL_ERROR", message, { retryAfterSeconds });
}

const sendsFiles = ({ multipart, binary, headers = {} }: HttpSpec) =>
  multipart !== undefined || binary !== undefined || JSON.stringify(headers).includes("multipart/");

function httpHandler(
  record: HttpRecord,
  templates: TemplateCompiler,
  host: Host,
  connection?: HttpConnection,
): Handler {
  const { settings } = host;
  const spec = record.http;
  const policy = policyFor(record);
  const requestFor = requestTemplate(spec, templates, connection);
  if (!sendsFiles(spec) && hasFileParameters(record.parameters ?? {}))
    templates.findings.push(warningAt("/http", 'Only "multipart" and "binary" send a file. Elsewhere it is its id.'));
  const exchange = exchanger(host, policy, connection);
  if (connection) templates.requiredInputs.push(...connection.identity.requiredInputs);
  const isError = compileErrorIf(spec, record.connected?.http?.errorIf, templates);
  const followPages = spec.pages && paginator(spec.pages, templates);
  const result = templates.value(spec.result, "/http/result", RESPONSE);
  const filename = filenameTemplate(spec, "/http", templates);
  if (spec.as && spec.pages) templates.error("/http/as", 'A file is one reply. Remove "as" or "pages".');

  async function fetchPage(call: Invocation, inputs: ReturnType<typeof inputsOf>, nextPage?: NextPage): Promise<Page> {
    const plain = await requestFor(call, inputs, nextPage);
    const files = spec.pages ? undefined : new ReplyFiles(call, spec.as ? { name: await filename(inputs) } : undefined);
    const { request, reply, response, isStale, secrets } = await exchange(plain, call, files);
    const { status, bytes, file } = reply;
    const { body } = response;
    const excerpt = () => {
      const text = body === null || file ? "" : isBinaryValue(body) ? bytes.toString() : asText(body);
      return clip(replaceAll(text, request.secrets()), MAX_SHOWN_BODY);
    };
    if (status >= 300 && !policy.accepted.includes(status)) {
      if (status >= 500) call.effects.noteUpstreamFault();
      throw failureOf(reply, `HTTP ${status}`, excerpt());
    }
    if ((isStale && status !== 401) || (isError && (await isError({ ...inputs, response })))) {
      if (file) await call.files.discard(file.fileId);
      throw failureOf(reply, `HTTP ${status} with an error`, excerpt());
    }
    call.effects.confirm();
    if (spec.as && files && !file && status < 300)
      response.body = await files.save(reply, reply.redirectedTo ?? plain.url, secrets, [bytes]);
    return { response, url: plain.url, sent: plain.sent, bytes: bytes.length, excerpt };
  }

  return async (call) => {
    const inputs = inputsOf(call, settings.env);
    const response = followPages
      ? await followPages((nextPage) => fetchPage(call, inputs, nextPage), inputs)
      : (await fetchPage(call, inputs)).response;
    // A plain GET is tried again when it fails. Once it is answered, only `readOnly` says that it changed nothing.
    if (policy.isReadOnly) call.effects.begin();
    if (spec.pages && isCutShort(spec.pages, response.body))
      call.reportTruncation(
        spec.result === undefined
          ? MORE_PAGES
          : truncationAfter(spec.result, truncationAt(MORE_PAGES, ["response", "body"])),
      );
    return spec.result === undefined ? response.body : result({ ...inputs, response });
  };
}

export const http: Kind<{ http: HttpSpec } & Connected> = {
  open(host) {
    const connections = new RefCountedMap<HttpConnection>();
    return (record) => {
      const runnerOver = (connection?: HttpConnection): Runner => ({
        ...templateRunner(record, "/http", (templates) => httpHandler(record, templates, host, connection)),
        onlyReads: policyFor(record).isReadOnly,
        givesFile: record.http.as !== undefined,
      });
      if (!record.connected?.http) return runnerOver();
      const { name, http: written } = record.connected;
      const open = () => new HttpConnection(name, written, host);
      const { connection, handle } = acquireConnection(
        connections,
        [name, expandEnv(written, host.settings.env)],
        open,
        host,
      );
      const { account, probe } = connection;
      return {
        ...runnerOver(connection),
        ...handle,
        account,
        probe,
        ping: () => connection.ping(),
        pingsAsNobody: connection.isPerCaller,
      };
    };
  },
  connection: ({ http }) => (http.connection ? { name: http.connection, type: "http" } : undefined),
};
