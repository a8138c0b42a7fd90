import type { Handler } from "../core/call/runner.ts";
import { Layer } from "../core/registry/layer.ts";
import { Skill } from "../core/registry/skill.ts";
import { View } from "../core/registry/view.ts";
import type { SkillFields } from "../core/values/types.ts";

/** A view of one skill of our own, so that its calls are repaired, validated and logged like any other. */
export function builtIn(record: SkillFields, handler: Handler): View {
  const layer = new Layer("(built-in)");
  layer.register(new Skill(record, { pointer: "", load: async () => handler }, ""));
  return new View(layer.families());
}
