import { isIPv6, type LookupFunction } from "node:net";
import { getProxyForUrl } from "proxy-from-env";
import { SkillError } from "skill-dispatcher";
import { Agent, type Dispatcher, fetch, ProxyAgent } from "undici";
import { addressesFor } from "./address-rule.ts";

const MAX_BYTES = 5 * 1024 * 1024;
const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const READABLE = /^text\/|json|xml|^$/i;
const HEADERS = {
  accept: "text/markdown, text/html;q=0.9, text/*;q=0.8, application/json;q=0.8, */*;q=0.1",
  "user-agent": "Mozilla/5.0 (compatible; skill-dispatcher)",
};

export interface Download {
  url: URL;
  contentType: string;
  bytes: Buffer;
}

/** Connects to the addresses that were checked and to no others. A proxy too is given the address, not the name. */
function dispatcherFor(url: URL, addresses?: string[]): Dispatcher {
  const proxy = getProxyForUrl(url.href);
  if (!addresses) return proxy ? new ProxyAgent({ uri: proxy, proxyTunnel: false }) : new Agent();
  if (!proxy) {
    const found = addresses.map((address) => ({ address, family: isIPv6(address) ? 6 : 4 }));
    const lookup: LookupFunction = (_, __, done) => done(null, found);
    return new Agent({ connect: { lookup, autoSelectFamily: true } });
  }
  const pinned = new URL(url.origin);
  pinned.hostname = addresses.find((address) => !isIPv6(address)) ?? `[${addresses[0]}]`;
  const isName = pinned.hostname !== url.hostname;
  return new ProxyAgent({ uri: proxy, requestTls: isName ? { servername: url.hostname } : {} }).compose(
    (dispatch) => (request, handler) =>
      dispatch({ ...request, origin: pinned.origin, headers: { ...request.headers, host: url.host } }, handler),
  );
}

async function readAll(body: AsyncIterable<Uint8Array> | null): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > MAX_BYTES) throw new SkillError(`The page is over ${MAX_BYTES} bytes, which is too large to read.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Gives the page, or where it redirects to. */
async function request(url: URL, allowed: string[], signal: AbortSignal): Promise<Download | URL> {
  const dispatcher = dispatcherFor(url, await addressesFor(url, allowed));
  try {
    const { status, headers, body } = await fetch(url, { dispatcher, signal, headers: HEADERS, redirect: "manual" });
    const [location, contentType] = [headers.get("location"), headers.get("content-type") ?? ""];
    // Headers come as Latin-1, and servers send an address in Chinese as UTF-8.
    if (location && REDIRECTS.includes(status)) return new URL(Buffer.from(location, "latin1").toString(), url);
    if (status >= 300) throw new SkillError(`The site answered HTTP ${status}.`);
    if (!READABLE.test(contentType) || /officedocument/.test(contentType))
      throw new SkillError(`This is ${contentType.slice(0, 100)}, and only pages and text can be read.`);
    return { url, contentType, bytes: await readAll(body) };
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    const { code } = (error.cause ?? error) as { code?: string };
    throw new SkillError(`"${url.hostname}" gave no page (${code ?? "no valid reply"}).`);
  } finally {
    void dispatcher.destroy();
  }
}

export async function download(first: URL, allowed: string[], signal: AbortSignal): Promise<Download> {
  let next: Download | URL = first;
  for (let hops = 0; next instanceof URL; hops++) {
    if (hops > MAX_REDIRECTS) throw new SkillError(`The site redirected more than ${MAX_REDIRECTS} times.`);
    next = await request(next, allowed, signal);
  }
  return next;
}
