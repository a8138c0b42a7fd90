import type { Call } from "../core/call/call.ts";
import { isInternal } from "../core/registry/layer.ts";
import type { Registry } from "../core/registry/registry.ts";
import { View } from "../core/registry/view.ts";

/**
 * What the caller sees. A narrowed view stays as it was. A view that `uses` or `steps` granted is the author's, and not
 * to be handed to a model.
 */
function seenBy({ request: { parent, view, latestView = view.latest } }: Call): View {
  return parent?.relation === "granted" ? seenBy(parent.call) : (latestView?.() ?? view);
}

/** For a view that was derived from the whole of a scope's view, that view. */
const derivedFrom = new WeakMap<View, View>();

function stillIn(scope: View, seen: View, leftOut: string | undefined): View {
  if (leftOut === undefined && derivedFrom.get(seen) === scope) return seen;
  const build = () => {
    const families = seen.families.flatMap(({ name, layer }) => {
      const family = layer.find(name);
      if (family?.layer !== layer || isInternal(family)) return [];
      return layer.parent || scope.find(name) === family ? family : [];
    });
    return new View(families.filter(({ name }) => name !== leftOut));
  };
  // A whole scope is the usual case, and may have thousands of skills.
  if (seen !== scope && derivedFrom.get(seen) !== scope) return build();
  if (leftOut !== undefined && !seen.find(leftOut)) return stillIn(scope, seen, undefined);
  const view = seen.derive(`callers ${leftOut ?? ""}`, build);
  derivedFrom.set(view, scope);
  return view;
}

/** Those skills as they are now, less any that the caller's scope has since lost, and perhaps less the call's own. */
export function callersSkills(call: Call, registry: Registry, withoutOwn: boolean): View {
  const { caller } = call.origin;
  const seen = seenBy(call);
  const leftOut = withoutOwn ? call.skill.record.name : undefined;
  const shared = stillIn(registry.scopeOf(caller).view(), seen.parts?.shared ?? seen, leftOut);
  return registry.saved?.handOn(caller, seen, shared, leftOut) ?? shared;
}
