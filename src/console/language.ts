import { effect, signal } from "@preact/signals";
import { CHINESE } from "./chinese.ts";

/** The English text, which is also its key. So a text with no Chinese does not compile. */
export type Phrase = keyof typeof CHINESE;

const browsers = navigator.languages.find((each) => /^(zh|en)\b/.test(each))?.startsWith("zh") ? "zh-CN" : "en";

export const language = signal(localStorage.getItem("language") ?? browsers);

effect(() => {
  document.documentElement.lang = language.value;
});

export function switchLanguage(): void {
  language.value = language.value === "en" ? "zh-CN" : "en";
  localStorage.setItem("language", language.value);
}

export function t(phrase: Phrase, values: Record<string, string | number> = {}): string {
  const text = language.value === "en" ? phrase : CHINESE[phrase];
  return text.replace(/\{(\w+)\}/g, (whole, name) => values[name]?.toLocaleString(language.value) ?? whole);
}
