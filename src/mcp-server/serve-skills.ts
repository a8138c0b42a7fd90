import {
  GetSkillRequestParamsSchema,
  ListSkillsRequestParamsSchema,
  ReadResourceDirectoryRequestParamsSchema,
  SKILLS_EXTENSION_ID,
} from "@modelcontextprotocol/core/ext/skills";
import type { ServerContext } from "@modelcontextprotocol/server";
import { SKILL_FILE } from "../skill-md/skill-markdown.ts";
import { invalidParams, withSafeErrors } from "./protocol-errors.ts";
import type { Session } from "./session.ts";
import { childrenOf, locate, publishedSkills, skillEntry } from "./skill-folders.ts";

export const SKILLS_CAPABILITY = { [SKILLS_EXTENSION_ID]: { directoryRead: true } };
/** Each entry names up to 512 files. */
const PAGE_SIZE = 50;

const cacheFields = ({ mcpReq }: ServerContext) => (mcpReq.envelope ? { ttlMs: 0, cacheScope: "private" } : {});

/** The Skills extension. The files themselves are resources. */
export function serveSkills(session: Session): void {
  const { server, service } = session;

  server.setRequestHandler(
    "skills/list",
    { params: ListSkillsRequestParamsSchema },
    withSafeErrors(service.log, async ({ cursor }, context) => {
      const { items, ...more } = session.page(publishedSkills(session.view()), cursor, PAGE_SIZE);
      const skills = (await Promise.all(items.map(skillEntry))).filter(Boolean);
      return { skills, ...more, ...cacheFields(context) };
    }),
  );

  server.setRequestHandler(
    "skills/get",
    { params: GetSkillRequestParamsSchema },
    withSafeErrors(service.log, async ({ uri }, context) => {
      const found = locate(session.view(), uri);
      const skill = found?.path === SKILL_FILE && (await skillEntry(found.skill));
      if (!skill) throw invalidParams("There is no skill at this URI.", { uri });
      return { skill, ...cacheFields(context) };
    }),
  );

  server.setRequestHandler(
    "resources/directory/read",
    { params: ReadResourceDirectoryRequestParamsSchema },
    withSafeErrors(service.log, async ({ uri, cursor }, context) => {
      const found = locate(session.view(), uri);
      const children = found ? await childrenOf(found.skill, found.path.replace(/\/$/, "")) : [];
      if (children.length === 0) throw invalidParams("There is no folder at this URI.", { uri });
      const { items, ...more } = session.page(children, cursor);
      return { resources: items, ...more, ...cacheFields(context) };
    }),
  );
}
