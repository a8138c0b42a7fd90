import { type Client, isSpecType, METHOD_NOT_FOUND, specTypeSchemas } from "@modelcontextprotocol/client";
import { type JsonObject, objectsIn } from "../../util/json.ts";
import type { ServerLists } from "./server-lists.ts";

export const LIST_TIMEOUT_MS = 15_000;
const MAX_ITEMS = 10_000;
const MAX_PAGES = 1000;

/** Fetches every page without validating items, so that one malformed item does not fail the list. */
async function readList(client: Client, method: string, key: string): Promise<JsonObject[]> {
  let items: JsonObject[] = [];
  let params = {};
  for (let pages = 0; pages < MAX_PAGES && items.length <= MAX_ITEMS; pages++) {
    const request = client.request({ method, params }, specTypeSchemas.Result, { timeout: LIST_TIMEOUT_MS });
    const page = (await request) as JsonObject;
    items = items.concat(objectsIn(page[key]));
    if (!page.nextCursor && items.length <= MAX_ITEMS) return items;
    params = { cursor: page.nextCursor };
  }
  throw new Error(`It lists over ${MAX_ITEMS} ${key}, or over ${MAX_PAGES} pages of them.`);
}

/** Rejects only if the tools cannot be listed. A failure of any other list becomes a warning. */
export async function readLists(client: Client, explain: (error: unknown) => string): Promise<ServerLists> {
  const { tools, resources, prompts, completions } = client.getServerCapabilities() ?? {};
  const warnings: string[] = [];
  const listValid = async (has: unknown, method: string, key: string, isValid: (item: unknown) => boolean) => {
    const items = await (has ? readList(client, method, key) : Promise.resolve([])).catch((error) => {
      if (error.code !== METHOD_NOT_FOUND) warnings.push(`Its ${method} failed: ${explain(error)}`);
      return [];
    });
    if (!items.every(isValid)) warnings.push(`Some of its ${key} are malformed, and are left out.`);
    return items.filter(isValid);
  };
  const listingTools = tools ? readList(client, "tools/list", "tools") : Promise.resolve([]);
  const lists = await Promise.all([
    listingTools.catch((error) => Promise.reject(new Error(explain(error), { cause: error }))),
    listValid(resources, "resources/list", "resources", isSpecType.Resource),
    listValid(resources, "resources/templates/list", "resourceTemplates", isSpecType.ResourceTemplate),
    listValid(prompts, "prompts/list", "prompts", isSpecType.Prompt),
  ]);
  return {
    tools: lists[0],
    resources: resources && { resources: lists[1], resourceTemplates: lists[2] },
    prompts: lists[3],
    instructions: client.getInstructions(),
    supportsCompletion: completions !== undefined,
    warnings: warnings.sort(),
  };
}
