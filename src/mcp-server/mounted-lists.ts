import { UriTemplate } from "@modelcontextprotocol/server";
import type { Caller } from "../core/call/origin.ts";
import type { Family } from "../core/registry/layer.ts";
import type { Listing } from "../core/registry/published.ts";
import type { View } from "../core/registry/view.ts";
import type { JsonObject } from "../util/json.ts";

/** Items by URI, URI template or name. If several servers list one, the first owns it. */
type Index = Map<string, { item: JsonObject; owner: Family }>;

function indexOf(owners: Family[], list: keyof Listing, key: string): Index {
  const index: Index = new Map();
  for (const owner of owners) {
    for (const item of owner.stable.code.listing?.[list] ?? [])
      if (!index.has(`${item[key]}`)) index.set(`${item[key]}`, { item, owner });
  }
  return index;
}

function fits(uri: string, template: string): boolean {
  try {
    return new UriTemplate(template).match(uri) !== null;
  } catch {
    return false;
  }
}

const schemeOf = (uri: string) => uri.split(":", 1)[0];

/** The resources and prompts of the mounted servers that a view has. */
export class MountedLists {
  readonly resources: Index;
  readonly templates: Index;
  readonly prompts: Index;
  readonly #readers: Family[];

  private constructor({ unlisted }: View, isAdmin: boolean) {
    const owners = unlisted
      .filter(({ stable }) => isAdmin || !stable.record.isForAdmins)
      .filter(({ stable }) => stable.inspect().every(({ severity }) => severity !== "error"));
    this.resources = indexOf(owners, "resources", "uri");
    this.templates = indexOf(owners, "resourceTemplates", "uriTemplate");
    this.prompts = indexOf(owners, "prompts", "name");
    this.#readers = owners.filter(({ stable }) => stable.code.listing?.resources);
  }

  static of(view: View, { admin }: Caller): MountedLists {
    return view.derive(`mounted lists ${admin}`, () => new MountedLists(view, admin));
  }

  /** A tool's result may link to a resource that its server does not list. */
  readerOf(uri: string): Family | undefined {
    const known = [...this.templates, ...this.resources];
    const found =
      this.resources.get(uri) ??
      [...this.templates].find(([template]) => fits(uri, template))?.[1] ??
      known.find(([other]) => schemeOf(other) === schemeOf(uri))?.[1];
    return found?.owner ?? (this.#readers.length === 1 ? this.#readers[0] : undefined);
  }
}

export const itemsIn = (index: Index): JsonObject[] => [...index.values()].map(({ item }) => item);
