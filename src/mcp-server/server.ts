import { Server } from "@modelcontextprotocol/server";
import type { Requester } from "../core/call/requester.ts";
import type { Skill } from "../core/registry/skill.ts";
import type { View } from "../core/registry/view.ts";
import type { OfferedRecord } from "../core/values/types.ts";
import type { Service } from "../service/service.ts";
import { servePrompts } from "./serve-prompts.ts";
import { serveResources } from "./serve-resources.ts";
import { SKILLS_CAPABILITY, serveSkills } from "./serve-skills.ts";
import { serveTasks, TASKS_CAPABILITY } from "./serve-tasks.ts";
import { serveTools } from "./serve-tools.ts";
import { serverInfo } from "./server-info.ts";
import { Session, type TransportOptions } from "./session.ts";

const MAX_QUESTIONS_PER_CALL = 100;

/** One skill of each mounted server that the view has tools of. */
function oneOfEachServer({ families }: View): Skill[] {
  const skills = families.map(({ stable }) => stable).filter(({ code }) => code.instructions);
  return [...new Map(skills.map((skill) => [(skill.record as OfferedRecord).offeredAs?.server, skill])).values()];
}

function instructionsFor({ catalog, secrets }: Service, view: View): string | undefined {
  const mounted = view.derive(oneOfEachServer, oneOfEachServer).flatMap(({ code }) => code.instructions?.() ?? []);
  return [catalog.manifest.instructions, ...mounted.map(secrets.scrubResult)].filter(Boolean).join("\n\n") || undefined;
}

/**
 * The SDK's low-level server over one caller's view. It validates nothing: the pipeline does. It declares resources and
 * prompts even where there are none, since a reload or a server that starts late may bring some.
 */
export function createMcpServer(service: Service, requester: Requester, transport: TransportOptions): Server {
  const list = { listChanged: !transport.isLegacyHttp };
  const extensions = { ...SKILLS_CAPABILITY, ...TASKS_CAPABILITY };
  const server = new Server(serverInfo(), {
    capabilities: { tools: list, resources: list, prompts: list, completions: {}, extensions },
    instructions: instructionsFor(service, requester.scope.shared.view()),
    inputRequired: { maxRounds: MAX_QUESTIONS_PER_CALL },
  });
  const session = new Session(server, service, requester, transport);
  for (const serve of [serveTools, serveResources, servePrompts, serveSkills, serveTasks]) serve(session);
  return server;
}
