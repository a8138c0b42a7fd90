import { CancelTaskParamsSchema, GetTaskParamsSchema, TASKS_EXTENSION_ID } from "@modelcontextprotocol/core/ext/tasks";
import {
  MissingRequiredClientCapabilityError,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { OwnJobs } from "./own-jobs.ts";
import type { Peer } from "./peer.ts";
import { withSafeErrors } from "./protocol-errors.ts";
import type { Session } from "./session.ts";
import { detailedTaskOf } from "./task.ts";

export const TASKS_CAPABILITY = { [TASKS_EXTENSION_ID]: {} };

/** The Tasks extension. Tasks are our jobs, so the SDK's implementation, which has its own task store, is not used. */
export function serveTasks(session: Session): void {
  const { server, service } = session;

  function peerOf(context: ServerContext): Peer {
    if (!context.mcpReq.envelope) throw new ProtocolError(ProtocolErrorCode.MethodNotFound, "Method not found");
    const peer = session.peerOf(context);
    if (peer.supportsTasks) return peer;
    throw new MissingRequiredClientCapabilityError({ requiredCapabilities: { extensions: TASKS_CAPABILITY } });
  }

  server.setRequestHandler(
    "tasks/get",
    { params: GetTaskParamsSchema },
    withSafeErrors(service.log, async ({ taskId }, context) => {
      const peer = peerOf(context);
      return { ...(await detailedTaskOf(await new OwnJobs(peer).get(taskId), peer)) };
    }),
  );

  server.setRequestHandler(
    "tasks/update",
    { params: GetTaskParamsSchema },
    withSafeErrors(service.log, async ({ taskId }, context) => {
      const jobs = new OwnJobs(peerOf(context));
      await jobs.applyResponses(await jobs.get(taskId), context.mcpReq.inputResponses);
      return {};
    }),
  );

  server.setRequestHandler(
    "tasks/cancel",
    { params: CancelTaskParamsSchema },
    withSafeErrors(service.log, async ({ taskId }, context) => {
      const jobs = new OwnJobs(peerOf(context));
      await jobs.cancel(await jobs.get(taskId));
      return {};
    }),
  );
}
