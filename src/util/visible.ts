/** Invisible and text-direction characters, except an emoji's own joiner and variation selector. */
const INVISIBLE =
  /(?!(?<=\p{Extended_Pictographic}\ufe0f?)(?:\u200d|\ufe0f))\p{Default_Ignorable_Code_Point}|[^\P{Cc}\n\t]/gu;

/** Escapes invisible characters, for text that a person is asked to approve. */
export const visible = (text: string): string =>
  text.replace(INVISIBLE, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
