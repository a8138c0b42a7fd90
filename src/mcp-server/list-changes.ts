import type { Scope } from "../core/registry/scope.ts";
import type { View } from "../core/registry/view.ts";
import type { Service } from "../service/service.ts";
import { HelperTools } from "./helper-tools.ts";

export interface ListListeners {
  toolsChanged(): void;
  resourcesChanged(): void;
  promptsChanged(): void;
}

const withResources = ({ families, unlisted }: View) =>
  [...families, ...unlisted].filter(({ stable: { code } }) => code.folder || code.listing?.resources);
const withPrompts = ({ unlisted }: View) => unlisted.filter(({ stable }) => stable.code.listing?.prompts);

/** Notifies the listeners of changes to the lists that a scope can see. Returns the undo. */
export function onListChanges(service: Service, scope: Scope, listeners: ListListeners): () => void {
  let seen = scope.view();
  const onChange = () => {
    const [before, now] = [seen, scope.view()];
    seen = now;
    if (now === before) return;
    const differ = (pick: typeof withPrompts) => {
      const [old, fresh] = [pick(before), pick(now)];
      return old.length !== fresh.length || old.some((family, index) => family !== fresh[index]);
    };
    if (now.changesSince(before)) listeners.toolsChanged();
    if (differ(withResources)) listeners.resourcesChanged();
    if (differ(withPrompts)) listeners.promptsChanged();
  };
  const undo = [scope.watch(onChange), HelperTools.of(service, scope).added.add(() => listeners.toolsChanged())];
  return () => {
    for (const stop of undo) stop();
  };
}
