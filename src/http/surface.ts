import type { FastifyInstance } from "fastify";
import type { Service } from "../service/service.ts";
import type { Answers } from "./answers.ts";
import type { EventStreams } from "./event-streams.ts";
import type { UnreadResponses } from "./unread-responses.ts";

/** What every group of routes is given. */
export interface Surface {
  service: Service;
  /** The guarded part of the app. */
  app: FastifyInstance;
  answers: Answers;
  streams: EventStreams;
  unread: UnreadResponses;
}
