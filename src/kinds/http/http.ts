import type { Connected } from "../../core/connection.ts";
import { isBinaryValue } from "../../core/content.ts";
import { SkillError } from "../../core/errors.ts";
import type { Handler, Invocation } from "../../core/runner.ts";
import { replaceAll } from "../../core/secrets.ts";
import type { Network } from "../../net/network.ts";
import { asText } from "../../templates/template.ts";
import { inputsOf, type TemplateCompiler } from "../../templates/template-compiler.ts";
import { Shared } from "../../util/shared.ts";
import { clip } from "../../util/text.ts";
import { filledIn, holdConnection } from "../hold-connection.ts";
import type { Host, Kind } from "../kind.ts";
import { templateRunner } from "../template-runner.ts";
import { HttpConnection } from "./http-connection.ts";
import type { OAuthToken } from "./oauth-token.ts";
import type { Page, Turn } from "./pages.ts";
import { pager } from "./pages.ts";
import { parseBody } from "./reply.ts";
import { requestTemplate } from "./request.ts";
import type { HttpSpec } from "./spec.ts";
import { RESPONSE } from "./spec.ts";
import type { UpstreamRequest } from "./upstream.ts";
import { sendUpstream } from "./upstream.ts";

const MAX_SHOWN_BODY = 1000;
/** A shorter one may be an ordinary word of a reply. */
const MIN_TOKEN_LENGTH = 8;

/** A refused token has not been acted on, so the request is sent once more with a new one, whatever its method. */
async function sendWithToken(network: Network, request: UpstreamRequest, call: Invocation, holder: OAuthToken) {
  const tokens: string[] = [];
  for (;;) {
    const token = await holder.get();
    tokens.push(token);
    const headers = { ...request.headers, authorization: `Bearer ${token}` };
    const reply = await sendUpstream(
      network,
      { ...request, headers, secrets: () => [...request.secrets(), token] },
      call,
    );
    // Whatever redirected it has taken the token, and may have carried the request out.
    if (reply.status !== 401 || reply.wasRedirected || tokens.length > 1) return { reply, tokens };
    holder.forget(token);
  }
}

function httpHandler(spec: HttpSpec, templates: TemplateCompiler, host: Host, connection?: HttpConnection): Handler {
  const { network, settings } = host;
  const requestFor = requestTemplate(spec, templates, connection);
  const followPages = spec.pages && pager(spec.pages, templates);
  const result = templates.value(spec.result, "/http/result", RESPONSE);

  async function send(request: UpstreamRequest, call: Invocation) {
    const mocked = host.standIns?.http(request);
    if (connection?.token && !mocked) return sendWithToken(network, request, call, connection.token);
    return { reply: mocked ?? (await sendUpstream(network, request, call)), tokens: [] };
  }

  async function fetchPage(call: Invocation, inputs: ReturnType<typeof inputsOf>, turn?: Turn): Promise<Page> {
    const request = await requestFor(call, inputs, turn);
    const { reply, tokens } = await send(request, call);
    const { status, headers, bytes } = reply;
    const body = parseBody(
      reply,
      tokens.filter(({ length }) => length >= MIN_TOKEN_LENGTH),
    );
    if (status < 300)
      return { response: { status, headers, body }, url: request.url, sent: request.sent, bytes: bytes.length };
    const text = isBinaryValue(body) ? bytes.toString() : asText(body);
    const said = body === null ? "." : `: ${clip(replaceAll(text, [...request.secrets(), ...tokens]), MAX_SHOWN_BODY)}`;
    throw new SkillError(`The upstream service answered HTTP ${status}${said}`);
  }

  return async (call) => {
    const inputs = inputsOf(call, settings.env);
    const response = followPages
      ? await followPages((turn) => fetchPage(call, inputs, turn), inputs)
      : (await fetchPage(call, inputs)).response;
    return spec.result === undefined ? response.body : result({ ...inputs, response });
  };
}

export const http: Kind<{ http: HttpSpec } & Connected> = {
  open(host) {
    const connections = new Shared<HttpConnection>();
    return (record) => {
      const runnerOver = (connection?: HttpConnection) =>
        templateRunner(record, "/http", (templates) => httpHandler(record.http, templates, host, connection));
      if (!record.connected?.http) return runnerOver();
      const { name } = record.connected;
      const settings = filledIn(record.connected.http, host.settings.env);
      const open = () => new HttpConnection(name, settings, host.network);
      const { connection, holding } = holdConnection(connections, [name, settings], open, host);
      return { ...runnerOver(connection), ...holding, probe: connection.probe, ping: () => connection.ping() };
    };
  },
  connection: ({ http }) => (http.connection ? { name: http.connection, type: "http" } : undefined),
};
