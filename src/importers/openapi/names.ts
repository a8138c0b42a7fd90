import type { SkillFields } from "../../core/values/types.ts";
import type { HttpSpec } from "../../kinds/http/spec.ts";

export const snakeCase = (text: string): string =>
  text
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[^a-zA-Z\d]+/g, "_")
    .replace(/^_|_$/g, "")
    .toLowerCase();

export type HttpRecord = SkillFields & { http: HttpSpec };

export interface MethodAndPath {
  method: string;
  path: string;
}

/** An operation's id, without the suffixes that frameworks add to keep it unique. */
export function chosenName({ method, path }: MethodAndPath, operationId: string): string {
  const fastApiEnding = `${path.replace(/\W/g, "_")}_${method.toLowerCase()}`;
  const id = (operationId.endsWith(fastApiEnding) ? operationId.slice(0, -fastApiEnding.length) : operationId)
    .replace(/Using(GET|POST|PUT|PATCH|DELETE)(_\d+)?$/, "")
    .replace(/Controller_/, "_")
    .replace(/([A-Z])([A-Z][a-z]{2})/g, "$1_$2");
  return snakeCase(id) || snakeCase(`${method} ${path}`);
}

const urlPattern = (url: string) => url.replace(/(;[\w-]+=|\.)?(\{\{.*?\}\}|\{[^}]*\})/g, "*");

/** The names that an earlier import gave these endpoints. Before connections, a skill's URL began with the server's. */
export function earlierNames<Item extends MethodAndPath>(endpoints: Item[], earlier: HttpRecord[]): Map<Item, string> {
  const names = new Map<Item, string>();
  const longestFirst = endpoints
    .map((endpoint) => ({ endpoint, pattern: urlPattern(endpoint.path) }))
    .sort((a, b) => b.pattern.length - a.pattern.length);
  for (const { name, http } of earlier.toSorted(
    (a, b) => urlPattern(a.http.url).length - urlPattern(b.http.url).length,
  )) {
    const url = urlPattern(http.url);
    const match = longestFirst.find(
      ({ endpoint, pattern }) =>
        endpoint.method === http.method &&
        (http.connection ? url === pattern && !names.has(endpoint) : url.endsWith(pattern)),
    );
    if (match && !names.has(match.endpoint)) names.set(match.endpoint, name);
  }
  return names;
}
