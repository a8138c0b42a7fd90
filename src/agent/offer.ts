import type { View } from "../core/view.ts";
import type { Tool } from "../llm/types.ts";
import { portableSchema } from "../schema/portable.ts";

/** The skills as a model sees them. One with a broken schema is left out, or it would fail the request for all. */
export const toolsOf = (view: View): Tool[] =>
  view.families
    .filter(({ stable }) => stable.schemaErrors.length === 0)
    .map(({ name, stable }) => ({
      name,
      description: stable.record.description,
      parameters: portableSchema(stable.parameters).schema,
    }));
