import type { JsonSchema } from "../../schema/walk.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { defined, valueAt } from "../../util/json.ts";
import { uniqueName } from "../../util/text.ts";
import { field } from "./styles.ts";

/** The arguments of one skill, wherever in the request each goes. */
export class ArgumentList {
  readonly #properties: JsonObject = {};
  readonly #required: string[] = [];

  /** Returns the expression that reads the argument. A name that is taken gets its location as a suffix. */
  add(name: string, location: string, schema: Json, isRequired: boolean): string {
    const legal = name.replace(/[^\p{L}\p{N}_.-]+/gu, "_").replace(/^_+(?=.)|(?<=.)_+$/g, "");
    const taken = new Set(Object.keys(this.#properties));
    const unique = uniqueName(taken.has(legal) ? `${legal}_${location}` : legal, taken);
    this.#properties[unique] = schema;
    if (isRequired && valueAt(schema, ["default"]) === undefined) this.#required.push(unique);
    return field("args", unique);
  }

  toSchema(definitions: JsonObject): JsonSchema {
    const [required, $defs] = [unlessEmpty(this.#required), unlessEmpty(definitions)];
    return defined({
      type: "object",
      properties: this.#properties,
      required,
      additionalProperties: false,
      $defs,
    }) as JsonSchema;
  }
}

export const unlessEmpty = <T extends object>(value: T) => (Object.keys(value).length > 0 ? value : undefined);
