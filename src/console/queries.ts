import { QueryClient, useInfiniteQuery, useQuery } from "@tanstack/preact-query";
import type { SkillInfo } from "../core/values/types.ts";
import type { serviceStatus } from "../http/status-routes.ts";
import { api, sleep } from "./api.ts";
import { me } from "./session.ts";

const PAUSE_MS = 300;

export const queryClient = new QueryClient({
  // The service may be on this machine, which needs no network.
  defaultOptions: {
    queries: { retry: false, networkMode: "always", refetchOnWindowFocus: false },
    mutations: { networkMode: "always" },
  },
});

/** A query's key starts with the first segment of its path, such as "jobs". */
const keyOf = (path = "") => [/\w+/.exec(path)?.[0], path];

export const useApi = <Data>(path: string | undefined, everyMs?: number | (() => number)) =>
  useQuery({
    queryKey: keyOf(path),
    queryFn: () => api<Data>(`${path}`),
    enabled: path !== undefined,
    refetchInterval: everyMs,
  });

/** `nextOf` gives what to add to the path for the page after this one. While `isHeld`, the pages are not read again. */
export const usePages = <Page>(
  path: string,
  nextOf: (page: Page) => string | undefined,
  { everyMs, isHeld }: { everyMs?: number; isHeld?: boolean } = {},
) =>
  useInfiniteQuery({
    queryKey: keyOf(path),
    queryFn: ({ pageParam }) => api<Page>(path + pageParam),
    initialPageParam: "",
    enabled: ({ state }) => !isHeld || state.data === undefined,
    getNextPageParam: (page: Page) => nextOf(page) || undefined,
    // Whoever has paged back is reading, and the rows should stay still.
    refetchInterval: ({ state }) => (state.data?.pages.length ?? 1) === 1 && (everyMs ?? false),
  });

export const knownPages = <Page>(path: string): Page[] =>
  queryClient.getQueryData<{ pages: Page[] }>(keyOf(path))?.pages ?? [];

export const cancelFetch = (path: string): void => void queryClient.cancelQueries({ queryKey: keyOf(path) });

export const byCursor = ({ nextCursor }: { nextCursor?: string }) => nextCursor && `&cursor=${nextCursor}`;

export const useSkills = () => useApi<{ skills: SkillInfo[] }>("/skills");
export const knownSkills = () => queryClient.getQueryData<{ skills: SkillInfo[] }>(keyOf("/skills"))?.skills;

export type Status = Awaited<ReturnType<typeof serviceStatus>>;
export const useStatus = (everyMs?: number) => useApi<Status>(me.value.caller.admin ? "/status" : undefined, everyMs);

const refreshing = new Map<string, { again: boolean }>();

/**
 * Refetches the queries under a name. Events can outpace responses, so a request in flight is never cancelled for a
 * newer one.
 */
export async function refresh(name: string): Promise<void> {
  const running = refreshing.get(name);
  if (running) return void Object.assign(running, { again: true });
  const state = { again: true };
  refreshing.set(name, state);
  while (state.again) {
    // An answer that is on its way may be from before the event.
    state.again = queryClient.isFetching({ queryKey: [name] }) > 0;
    await queryClient.invalidateQueries({ queryKey: [name] }, { cancelRefetch: false });
    await sleep(PAUSE_MS);
  }
  refreshing.delete(name);
}
