import type { Scope } from "../registry/scope.ts";
import type { Origin } from "./origin.ts";

/** Someone whom a surface has let in, for one request or one connection. */
export interface Requester {
  origin: Origin;
  scope: Scope;
  /** Aborts when they stop waiting. */
  signal?: AbortSignal;
}
