import { computed, signal } from "@preact/signals";

const hash = signal(location.hash);
addEventListener("hashchange", () => {
  hash.value = location.hash;
});

/** The URL is `#/view/id?query`, so that every view has a link and survives a refresh. */
export const route = computed(() => {
  const [path = "", search] = hash.value.slice(2).split("?");
  const [view, id] = path.split("/");
  return {
    view: view || "skills",
    id: /^[\w@.+-]+$/.test(id ?? "") ? id : undefined,
    /** As it is in the address, for names that may hold any character. */
    encodedId: id || undefined,
    query: new URLSearchParams(search),
  };
});

export function goTo(address: string, { replaces = false } = {}): void {
  history[replaces ? "replaceState" : "pushState"](null, "", address);
  hash.value = location.hash;
}

/** Setting or clearing a value adds a history entry. Editing it replaces the entry. */
export function setQuery(name: string, value: string): void {
  const query = new URLSearchParams(route.value.query);
  const replaces = query.has(name) && value !== "";
  if (value) query.set(name, value);
  else query.delete(name);
  goTo(`${location.hash.split("?")[0] || "#/skills"}${query.size > 0 ? `?${query}` : ""}`, { replaces });
}
