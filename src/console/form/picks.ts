import { signal } from "@preact/signals";

/** Its index alone may mean another branch after an edit of the schema. */
export interface PickedBranch {
  index: number;
  kind: string;
  isSecret: boolean;
}

/** The branch that a person has picked for each union of a form, by its JSON Pointer. A value alone may fit several. */
export class Picks {
  readonly #byPath = signal<ReadonlyMap<string, PickedBranch>>(new Map());

  at(path: string): PickedBranch | undefined {
    return this.#byPath.value.get(path);
  }

  /** What was picked inside the earlier branch goes with it. */
  set(path: string, branch: PickedBranch | undefined): void {
    const others = [...this.#byPath.value].filter(([other]) => !`${other}/`.startsWith(`${path}/`));
    this.#byPath.value = new Map(branch === undefined ? others : [...others, [path, branch]]);
  }

  /** The items after it move up. */
  removeItem(list: string, removed: number): void {
    this.set(`${list}/${removed}`, undefined);
    const moved = (path: string) =>
      path.startsWith(`${list}/`)
        ? list + path.slice(list.length).replace(/\d+/, (index) => `${Number(index) - Number(Number(index) > removed)}`)
        : path;
    this.#byPath.value = new Map([...this.#byPath.value].map(([path, branch]) => [moved(path), branch]));
  }

  clear(): void {
    this.#byPath.value = new Map();
  }
}
