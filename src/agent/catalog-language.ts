// Keywords do not translate, so a model that searches has to know which language the skills are described in.

import type { View } from "../core/registry/view.ts";
import { require } from "../util/package.ts";

const SAMPLE_SIZE = 200;
const SAMPLE_LENGTH = 300;
const MIN_SHARE = 0.1;

/** Japanese has Chinese characters too, so it comes first. */
const BY_SCRIPT = Object.entries({
  Japanese: /[\p{Script=Hiragana}\p{Script=Katakana}]/u,
  Korean: /\p{Script=Hangul}/u,
  Chinese: /\p{Script=Han}/u,
  Russian: /\p{Script=Cyrillic}/u,
  Arabic: /\p{Script=Arabic}/u,
  Thai: /\p{Script=Thai}/u,
});
const BY_STOP_WORDS = { English: "eng", Spanish: "spa", French: "fra", German: "deu", Portuguese: "por" } as const;

/** English, unless another language has far more of its commonest words in the text. */
function latinLanguageOf(text: string): string {
  const lists = require("stopword") as typeof import("stopword");
  const words = text.toLowerCase().match(/\p{L}{2,}/gu) ?? [];
  const counts = Object.entries(BY_STOP_WORDS).map(([language, code]) => {
    const common = new Set(lists[code]);
    const hits = new Set(words.filter((word) => common.has(word))).size;
    return { language, score: language === "English" ? 2 * hits + 4 : hits };
  });
  return counts.reduce((best, each) => (each.score > best.score ? each : best)).language;
}

function findLanguages({ families }: View): string {
  const step = Math.ceil(families.length / SAMPLE_SIZE);
  const texts = families
    .filter((_, index) => index % step === 0)
    .map(({ stable }) => stable.record.description.slice(0, SAMPLE_LENGTH));
  const scripts = texts.map((text) => BY_SCRIPT.find(([, script]) => script.test(text))?.[0]);
  const latin = latinLanguageOf(texts.filter((_, index) => !scripts[index]).join(" "));
  const counts = new Map<string, number>();
  for (const language of scripts) counts.set(language ?? latin, (counts.get(language ?? latin) ?? 0) + 1);
  const common = [...counts].filter(([, count]) => count >= MIN_SHARE * texts.length).sort((a, b) => b[1] - a[1]);
  return common.map(([language]) => language).join(" or ") || latin;
}

/** As in "English", or "Chinese or English" for a mixed view. */
export const languagesOf = (view: View): string => (view.parts?.shared ?? view).derive(findLanguages, findLanguages);
