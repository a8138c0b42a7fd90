import type { FastifyInstance } from "fastify";
import type { Service } from "../service/service.ts";
import type { EventStreams } from "./event-streams.ts";
import type { ResponseScheduler } from "./response-scheduler.ts";
import type { SlowReaders } from "./slow-readers.ts";

/** What every group of routes is given. */
export interface RouteContext {
  service: Service;
  /** The part of the app that requires authentication. */
  app: FastifyInstance;
  scheduler: ResponseScheduler;
  streams: EventStreams;
  slowReaders: SlowReaders;
}
