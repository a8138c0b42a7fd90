import type { Json } from "../../util/json.ts";

/** Each name that can be called, with its `args` and its `result`. The file that `skill-dispatcher types` writes fills it in. */
// biome-ignore lint/suspicious/noEmptyInterface: only an interface can be added to
export interface Skills {}

export type SkillName = keyof Skills & string;

/** Without the `internal` ones. */
export type PublicSkillName = keyof {
  [Name in keyof Skills as Skills[Name] extends { internal: true } ? never : Name]: true;
} &
  string;

type ArgsOf<Name extends SkillName> = Skills[Name] extends { args: infer Args } ? Args : never;
export type ResultOf<Name extends SkillName> = Skills[Name] extends { result: infer Result } ? Result : Json;

/** The arguments may be left out if none is required. */
export type ArgsAnd<Name extends SkillName, Rest extends unknown[] = []> =
  Record<never, never> extends ArgsOf<Name>
    ? [args?: ArgsOf<Name>, ...Partial<Rest>]
    : [args: ArgsOf<Name>, ...Partial<Rest>];

/** Any name while there are no types. After that, only one that is not known before the program runs. */
export type Untyped<Name extends string> = Name &
  ([SkillName] extends [never] ? unknown : string extends Name ? unknown : never);
