import { useEffect, useRef, useState } from "preact/hooks";
import { api, stream } from "./api.ts";

export interface Loaded<Data> {
  data?: Data;
  error?: Error;
  reload(): void;
}

export function useWindowEvent(names: string[], listener: () => void): void {
  const latest = useRef(listener);
  latest.current = listener;
  useEffect(() => {
    const call = () => latest.current();
    for (const name of names) addEventListener(name, call);
    return () => {
      for (const name of names) removeEventListener(name, call);
    };
  }, [names.join()]);
}

/** Fetches a path, and again after each of the service's `events`. What was fetched stays until the next arrives. */
export function useApi<Data>(path: string | undefined, events: string[] = [], everyMs?: number): Loaded<Data> {
  const [state, setState] = useState<{ data?: Data; error?: Error }>({});
  const [round, setRound] = useState(0);
  const soon = useRef<ReturnType<typeof setTimeout> | undefined>(undefined);
  const reload = () => setRound((count) => count + 1);
  // Events come in bursts, and one fetch serves a whole burst.
  useWindowEvent(
    ["open", ...events].map((name) => `service:${name}`),
    () => {
      soon.current ??= setTimeout(() => {
        soon.current = undefined;
        reload();
      }, 150);
    },
  );
  useEffect(() => {
    if (!path) return setState({});
    let isWanted = true;
    let timer: ReturnType<typeof setTimeout> | undefined;
    api<Data>(path)
      .then(
        (data) => isWanted && setState({ data }),
        (error) => isWanted && setState(({ data }) => ({ data, error })),
      )
      .then(() => {
        if (everyMs && isWanted) timer = setTimeout(reload, everyMs);
      });
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [path, round]);
  return { ...state, reload };
}

/** Passes the service's events on to the window, and connects again when the stream ends. Gives whether it is up. */
export function useServiceEvents(): boolean {
  const [isLive, setLive] = useState(true);
  useEffect(() => {
    const controller = new AbortController();
    void (async () => {
      while (!controller.signal.aborted) {
        await stream("/events", { signal: controller.signal }, (name) => {
          setLive(true);
          dispatchEvent(new Event(`service:${name}`));
        }).catch(() => {});
        setLive(false);
        await new Promise((resolve) => setTimeout(resolve, 2000));
      }
    })();
    return () => controller.abort();
  }, []);
  return isLive;
}

/** The address is `#/view/id?query`, so that every place survives a refresh. */
export function useRoute() {
  const [hash, setHash] = useState(location.hash);
  useWindowEvent(["hashchange"], () => setHash(location.hash));
  const [path = "", search] = hash.slice(2).split("?");
  const [view, id] = path.split("/");
  return { view: view || "skills", id: id || undefined, query: new URLSearchParams(search) };
}

export function setQuery(name: string, value: string): void {
  const [path, search] = location.hash.split("?");
  const query = new URLSearchParams(search);
  if (value) query.set(name, value);
  else query.delete(name);
  location.replace(`${path || "#/skills"}${query.size > 0 ? `?${query}` : ""}`);
}
