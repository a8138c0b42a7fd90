import type { ThreadSummary } from "../../core/call/thread.ts";
import { knownPages, usePages } from "../queries.ts";

const PAGE = 50;
const PATH = `/threads?limit=${PAGE}`;

type Page = { threads: ThreadSummary[] };

export const useThreads = () =>
  usePages<Page>(PATH, ({ threads }) => (threads.length === PAGE ? `&before=${threads.at(-1)?.id}` : undefined));

export const knownThreadIds = (): string[] =>
  knownPages<Page>(PATH).flatMap(({ threads }) => threads.map(({ id }) => id));
