/** These draw nothing, or turn the text around them backwards. An emoji's own joiner and selector are let be. */
const INVISIBLE =
  /(?!(?<=\p{Extended_Pictographic}\ufe0f?)(?:\u200d|\ufe0f))\p{Default_Ignorable_Code_Point}|[^\P{Cc}\n\t]/gu;

/** For text that a person is asked to approve. */
export const visible = (text: string): string =>
  text.replace(INVISIBLE, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
