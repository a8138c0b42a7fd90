import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "../util/async.ts";
import type { MockSet } from "./mock-set.ts";

const current = new AsyncLocalStorage<MockSet>();

/** Outside a handler that is under test, `fetch` is unchanged. */
const wrapFetch = once(() => {
  const real = globalThis.fetch;
  globalThis.fetch = async (input, init) => {
    const mocks = current.getStore();
    if (!mocks?.mocksHttp) return real(input, init);
    const request = new Request(input, init);
    const { method, url, headers, body } = request;
    const sent = body ? await request.text() : undefined;
    const reply = mocks.http({ method, url: new URL(url), headers: Object.fromEntries(headers), body: sent });
    const response = new Response(reply?.bytes.length ? new Uint8Array(reply.bytes) : null, reply);
    return Object.defineProperty(response, "url", { value: url });
  };
  return true;
});

/** Must run before any handler is imported, since a client library may capture `fetch` at import time. */
export const prepareFetch = (): void => void wrapFetch();

/** Runs a handler so that its `fetch` is answered by the mocks. */
export const withMockedFetch = <T>(mocks: MockSet | undefined, run: () => T): T =>
  mocks ? current.run(mocks, run) : run();
