import fc from "fast-check";

export const made = (...pieces) => fc.string({ unit: fc.constantFrom(...pieces) });
export const junk = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  made("{{", "}}", "..", "/", "\0", "*", "__proto__", "\ud83d", "args.a", "a"),
);
