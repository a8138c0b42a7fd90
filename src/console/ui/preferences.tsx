import { effect, signal } from "@preact/signals";
import { language, switchLanguage, t } from "../language.ts";

const theme = signal(localStorage.getItem("theme") ?? "");

effect(() => {
  document.documentElement.dataset.theme = theme.value;
});

export function ThemeButton() {
  const isDark = theme.value ? theme.value === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const change = () => {
    theme.value = isDark ? "light" : "dark";
    localStorage.setItem("theme", theme.value);
  };
  return (
    <button
      type="button"
      class="quiet"
      aria-label={t(isDark ? "Use the light theme" : "Use the dark theme")}
      onClick={change}
    >
      ◐
    </button>
  );
}

export const LanguageButton = () => (
  <button type="button" class="quiet" lang={language.value === "en" ? "zh-CN" : "en"} onClick={switchLanguage}>
    {language.value === "en" ? "中文" : "English"}
  </button>
);
