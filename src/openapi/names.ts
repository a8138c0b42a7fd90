/** `name`, or `name_2` and so on if that is taken, within `length`. */
export function uniqueName(name: string, taken: Set<string>, length = 64): string {
  let unique = name.slice(0, length);
  for (let count = 2; taken.has(unique); count++) unique = `${name.slice(0, length - `_${count}`.length)}_${count}`;
  taken.add(unique);
  return unique;
}

export const snakeCase = (text: string): string =>
  text
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[^a-zA-Z\d]+/g, "_")
    .replace(/^_|_$/g, "")
    .toLowerCase();
