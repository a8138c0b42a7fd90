import { Layer } from "../core/layer.ts";
import type { Handler } from "../core/runner.ts";
import { Skill } from "../core/skill.ts";
import type { SkillFields } from "../core/types.ts";
import { View } from "../core/view.ts";

/** A view of one skill of our own, so that its calls are repaired, validated and logged like any other. */
export function builtIn(record: SkillFields, handler: Handler): View {
  const layer = new Layer("(built-in)");
  layer.register(new Skill(record, { pointer: "", load: async () => handler }, ""));
  return new View(layer.families());
}
