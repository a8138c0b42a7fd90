import type { CompleteResult, GetPromptResult, ListPromptsResult } from "@modelcontextprotocol/server";
import { mayNeedApproval } from "../core/registry/reach.ts";
import { defined, type JsonObject } from "../util/json.ts";
import { clip } from "../util/text.ts";
import { itemsIn } from "./mounted-lists.ts";
import { invalidParams, withSafeErrors } from "./protocol-errors.ts";
import type { Session } from "./session.ts";

/** Mounted servers' prompts, and their suggestions for the arguments of prompts and resource templates. */
export function servePrompts(session: Session): void {
  const { server, service } = session;
  const lists = () => session.mountedLists();

  async function ownerOf(prompt: string) {
    const found = (await lists()).prompts.get(prompt);
    if (!found) throw invalidParams(`There is no prompt named ${JSON.stringify(clip(prompt, 100))}.`);
    return found.owner;
  }

  server.setRequestHandler(
    "prompts/list",
    withSafeErrors(service.log, async ({ params }) => {
      const { items, ...more } = session.page(itemsIn((await lists()).prompts), params?.cursor);
      return { prompts: items, ...more } as ListPromptsResult;
    }),
  );

  server.setRequestHandler(
    "prompts/get",
    withSafeErrors(service.log, async ({ params: { name, arguments: args = {} } }, context) => {
      const owner = await ownerOf(name);
      return (await session.read(owner.name, { name, arguments: args }, context)) as GetPromptResult;
    }),
  );

  server.setRequestHandler(
    "completion/complete",
    withSafeErrors(service.log, async ({ params: { ref, argument, context: given } }, context) => {
      const isPrompt = ref.type === "ref/prompt";
      const owner = isPrompt ? await ownerOf(ref.name) : (await lists()).templates.get(ref.uri)?.owner;
      // No completions if approval may be needed, since every keystroke would create a job.
      if (!owner || mayNeedApproval(owner)) return { completion: { values: [] } };
      const complete = defined({ argument, context: given }) as JsonObject;
      const args: JsonObject = isPrompt ? { name: ref.name, complete } : { uri: ref.uri, complete };
      return (await session.read(owner.name, args, context)) as CompleteResult;
    }),
  );
}
